"""A recording's EEG as EDF+, with its alarms, ratings and gaps as annotations."""

import logging
import math
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from towerwatch.private import private
from towerwatch.recording.format import Header
from towerwatch.samples import EegBlock

log = logging.getLogger(__name__)

# edfio builds a file in memory. This is over an hour of 32 channels at 250 Hz.
_MOST_VALUES = 32_000_000
_LONGEST_FILLED_S = 600.0
# A coarser step would show in the weakest band's power.
_COARSEST_STEP_UV = 0.5
_FORMATS: dict[str, Any] = {"edf": (edfio.Edf, edfio.EdfSignal), "bdf": (edfio.Bdf, edfio.BdfSignal)}


class EdfWriter:
    """Writes `eeg.edf`, and goes on in `eeg-2.edf` when that is full, or after a long gap or a change."""

    def __init__(self, folder: Path, header: Header) -> None:
        self._folder, self._header = folder, header
        self._blocks: list[EegBlock] = []
        self._notes: list[tuple[float, str]] = []
        self._values = self._parts = 0
        self.paths: list[Path] = []

    def note(self, time_s: float, text: str) -> None:
        self._notes.append((time_s, text))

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
        steps = np.maximum(np.rint(np.diff(times_s, prepend=times_s[0]) * rate_hz), 1)
        places, per_record = steps.cumsum().astype(int) - 1, round(rate_hz)
        length = math.ceil((places[-1] + 1) / per_record) * per_record
        held = np.searchsorted(places, np.arange(length), "right") - 1
        lost = np.diff(places, append=length) - 1
        # The box's clock and the amplifier's drift apart, so a note is placed by its sample.
        notes = [
            edfio.EdfAnnotation(float(np.interp(time_s, times_s, places)) / rate_hz, None, text)
            for time_s, text in self._notes
            if time_s < until_s
        ]
        self._notes = [note for note in self._notes if note[0] >= until_s]
        for at in np.flatnonzero(lost):
            notes.append(edfio.EdfAnnotation((places[at] + 1) / rate_hz, lost[at] / rate_hz, "BAD_no_data"))
        channels = {
            name: np.concatenate([block.samples_uv[index] for block in blocks])
            for index, name in enumerate(blocks[0].channels)
        }
        del blocks, steps

        header, record_s = self._header, round(per_record / rate_hz, 6)
        began = datetime.fromtimestamp(header.wall_start_s + times_s[0] - header.start_s, UTC)
        stated_hz = per_record / record_s
        step_uv = max(np.ptp(values) for values in channels.values()) / 2**16
        self._parts += 1
        stem = f"eeg-{self._parts}" if self._parts > 1 else "eeg"
        for suffix in _FORMATS if step_uv > _COARSEST_STEP_UV else ["edf"]:
            file_type, signal_type = _FORMATS[suffix]
            self.paths.append(self._folder / f"{stem}.{suffix}")
            file_type(
                [
                    signal_type(values[held].astype(float), stated_hz, label=name, physical_dimension="uV")
                    for name, values in channels.items()
                ],
                recording=edfio.Recording(startdate=began.date() if header.dated else None),
                starttime=began.time() if header.dated else None,
                data_record_duration=record_s,
                annotations=notes,
            ).write(private(self.paths[-1]))
        if step_uv > _COARSEST_STEP_UV:
            log.warning("EDF's 16 bits hold this EEG only to %.1f µV; %s has 24", step_uv, self.paths[-1])
