"""EEG samples to windows: filter, Welch spectra, channel checks, features."""

from collections import deque

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import EegBlock, Floats
from towerwatch.signals.analyser import Analyser
from towerwatch.signals.eeg_features import channel_groups, eeg_features
from towerwatch.signals.eeg_quality import GOOD, judge_channels, stuck_channels, summarise
from towerwatch.signals.filters import CausalFilter
from towerwatch.signals.ring import RingBuffer
from towerwatch.signals.spectra import BAND_SUMS, HIGHEST_HZ, MAINS_HZ, SEGMENT_S, Spectra

# A few lost samples do not show in a spectrum, and wireless headsets lose some all the time.
_LONGEST_LOSS_S = 0.05
# No brain swings this far. After a jump of that size the high-pass would take many seconds to settle.
_JUMP_UV = 5000.0
# Beyond any amplifier's range, and treated like NaN.
_GARBAGE_UV = 1e8


class EegAnalyser(Analyser[EegBlock]):
    """Each second adds one Welch segment, which every window that overlaps it then shares."""

    def __init__(self, first: EegBlock, start_s: float, window_s: int, mains_hz: float | None) -> None:
        if first.rate_hz < 2 * HIGHEST_HZ:
            raise InputError(
                f"EEG at {first.rate_hz:g} Hz is too coarse for spectra up to {HIGHEST_HZ} Hz; "
                "record at 125 Hz or more"
            )
        self.channels, self.rate_hz = first.channels, first.rate_hz
        self._rail_uv = first.rail_uv
        count = len(first.channels)
        mains = tuple(hz for hz in ((mains_hz,) if mains_hz else MAINS_HZ) if hz < first.rate_hz / 2)
        self._filter = CausalFilter(count, first.rate_hz, mains)
        self._spectra = Spectra(first.rate_hz)
        self._groups = channel_groups(first.channels)

        self.verdicts = np.full(count, GOOD)
        length = self._spectra.length
        self._filtered = RingBuffer(count, length, np.float32)
        self._unbroken_samples = 0
        self._segments: deque[Floats] = deque(maxlen=window_s - SEGMENT_S + 1)
        self._hum_uv2 = np.zeros(count)
        self._stuck = np.full((window_s, count), GOOD)
        super().__init__(
            start_s,
            window_s,
            RingBuffer(1 + count, length),
            lead_s=1.5 / first.rate_hz,
            longest_step_s=1 / first.rate_hz + _LONGEST_LOSS_S,
        )

    def _store(self, block: EegBlock, part: slice, columns: Floats) -> None:
        columns[0] = block.times_s[part]
        columns[1:] = block.samples_uv[:, part]

    def _restart(self, time_s: float) -> None:
        self._filter.restarting[:] = True
        self._unbroken_samples = 0
        self._segments.clear()
        self._stuck[:] = GOOD
        self._hum_uv2[:] = 0

    def _analyse(self, fresh: Floats, end_s: float, ends_window: bool) -> Floats | None:
        self._take_in(fresh[1:])
        length = self._spectra.length
        if self._unbroken_samples < length:
            return None

        self._segments.append(self._spectra.power(self._filtered.newest(length)))
        count = len(self._segments)
        whole = count == self._segments.maxlen
        if whole and not ends_window:
            return None

        power = np.sum(self._segments, axis=0, dtype=float) / count
        bands = power @ BAND_SUMS
        # This segment and the one measured before it cover nearly all of the window.
        earlier_hum_uv2, self._hum_uv2 = self._hum_uv2, self._spectra.hum(self._ring.newest(length)[1:])
        hum_uv2 = (earlier_hum_uv2 + self._hum_uv2) / min(count, 2)
        self.verdicts, brainlike = judge_channels(power, bands, hum_uv2, self._stuck.max(axis=0))
        self.quality = summarise(self.verdicts, brainlike)
        good = (self.verdicts == GOOD) & (self.quality.problem is None)
        return eeg_features(power, bands, self._groups * good) if whole else None

    def _take_in(self, samples_uv: Floats) -> None:
        highest_uv, lowest_uv = samples_uv.max(axis=1), samples_uv.min(axis=1)
        missing = ~(np.maximum(highest_uv, -lowest_uv) < _GARBAGE_UV)
        if missing.any():
            samples_uv[missing] = highest_uv[missing] = lowest_uv[missing] = 0
        count = samples_uv.shape[1]
        self._filter.apply(samples_uv, self._filtered.claim(count))
        self._unbroken_samples += count

        stuck = stuck_channels(samples_uv, highest_uv, lowest_uv, self._rail_uv)
        # The few samples that follow a gap would pass for a flat line.
        self._stuck[self.second % self._window_s] = stuck if count > self.rate_hz / 2 else GOOD
        self._filter.restarting |= (stuck != GOOD) | (highest_uv - lowest_uv > _JUMP_UV)
