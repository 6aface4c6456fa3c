"""A recording's EEG as EDF+, with its alarms, ratings and gaps as annotations."""

import logging
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import edfio
import numpy as np
from numpy.typing import NDArray

from towerwatch.private import private
from towerwatch.recording.format import Header
from towerwatch.samples import EegBlock, Floats

log = logging.getLogger(__name__)

# edfio builds a file in memory. This is over an hour of 32 channels at 250 Hz.
_MOST_VALUES = 32_000_000
_LONGEST_FILLED_S = 600.0
# A coarser step would show in the weakest band's power.
_COARSEST_STEP_UV = 0.5


class EdfWriter:
    """Writes `eeg.edf`, and goes on in `eeg-2.edf` when that is full, or after a long gap or a change."""

    def __init__(self, folder: Path, header: Header) -> None:
        self._folder, self._header = folder, header
        self._blocks: list[EegBlock] = []
        self._notes: list[tuple[float, float | None, str]] = []
        self._values = self._parts = 0
        self.paths: list[Path] = []

    def note(self, time_s: float, text: str) -> None:
        self._notes.append((time_s, None, text))

    def add(self, block: EegBlock) -> None:
        if self._blocks:
            last = self._blocks[-1]
            gap_s = block.times_s[0] - last.time_s
            self._values += round(max(gap_s, 0) * block.rate_hz) * len(block.channels)
            changed = (block.channels, block.rate_hz) != (last.channels, last.rate_hz)
            if changed or gap_s > _LONGEST_FILLED_S or self._values > _MOST_VALUES:
                self.write(until_s=block.times_s[0])
        self._values += block.samples_uv.size
        self._blocks.append(replace(block, samples_uv=block.samples_uv.astype(np.float32)))

    def write(self, until_s: float = np.inf) -> None:
        if not self._blocks:
            return
        blocks, self._blocks, self._values = self._blocks, [], 0
        rate_hz, times_s = blocks[0].rate_hz, np.concatenate([block.times_s for block in blocks])
        # Each sample's place in the file. Lost ones leave theirs empty, so that nothing after them shifts.
        places = (
            np.maximum(np.rint(np.diff(times_s, prepend=times_s[0]) * rate_hz), 1).cumsum().astype(int) - 1
        )
        per_record = round(rate_hz)
        length = -(-(places[-1] + 1) // per_record) * per_record
        held = np.searchsorted(places, np.arange(length), "right") - 1
        # The box's clock and the amplifier's drift apart, so a note is placed by its sample.
        notes = [
            (float(np.interp(time_s, times_s, places)) / rate_hz, duration_s, text)
            for time_s, duration_s, text in self._notes
            if time_s < until_s
        ]
        self._notes = [note for note in self._notes if note[0] >= until_s]
        lost = np.diff(places, append=length) - 1
        notes += [
            ((at + 1) / rate_hz, n / rate_hz, "BAD_no_data")
            for at, n in zip(places[lost > 0], lost[lost > 0], strict=True)
        ]
        channels = {
            name: np.concatenate([block.samples_uv[index] for block in blocks])
            for index, name in enumerate(blocks[0].channels)
        }
        del blocks
        self._parts += 1
        step_uv = max(np.ptp(values) for values in channels.values()) / 2**16
        for suffix in ("edf", "bdf")[: 1 + int(step_uv > _COARSEST_STEP_UV)]:
            self._write_file(suffix, channels, held, rate_hz, times_s[0], notes)
        if step_uv > _COARSEST_STEP_UV:
            log.warning("EDF's 16 bits hold this EEG only to %.1f µV; %s has 24", step_uv, self.paths[-1])

    def _write_file(
        self,
        suffix: str,
        channels: dict[str, Floats],
        held: NDArray[np.intp],
        rate_hz: float,
        start_s: float,
        notes: list[tuple[float, float | None, str]],
    ) -> None:
        file_type, signal_type = (
            (edfio.Edf, edfio.EdfSignal) if suffix == "edf" else (edfio.Bdf, edfio.BdfSignal)
        )
        record_s = round(round(rate_hz) / rate_hz, 6)
        header = self._header
        began = datetime.fromtimestamp(header.wall_start_s + start_s - header.start_s, timezone.utc)
        signals: list[Any] = [
            signal_type(
                values[held].astype(float), round(rate_hz) / record_s, label=name, physical_dimension="uV"
            )
            for name, values in channels.items()
        ]
        file = file_type(
            signals,
            recording=edfio.Recording(startdate=began.date() if header.dated else None),
            starttime=began.time() if header.dated else None,
            data_record_duration=record_s,
            annotations=[edfio.EdfAnnotation(*note) for note in notes],
        )
        self.paths.append(
            path := private(self._folder / f"eeg{f'-{self._parts}' * (self._parts > 1)}.{suffix}")
        )
        file.write(path)
