"""EEG samples to windows: filter, Welch spectra, channel checks, features."""

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import EegBlock, Floats
from towerwatch.signals.analyser import Analyser
from towerwatch.signals.eeg_features import EegFeatures
from towerwatch.signals.eeg_quality import GOOD, judge_channels, stuck_channels, summarise
from towerwatch.signals.filters import CausalFilter
from towerwatch.signals.ring import RingBuffer
from towerwatch.signals.spectra import HIGHEST_HZ, SEGMENT_S, Spectra

_MAINS_HZ = (50.0, 60.0)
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
        mains = tuple(hz for hz in ((mains_hz,) if mains_hz else _MAINS_HZ) if hz < first.rate_hz / 2)
        self._filter = CausalFilter(count, first.rate_hz, mains)
        # Hum is sought at both frequencies, so that a wrong setting cannot pass a headset on the desk.
        self._spectra = Spectra(first.rate_hz, _MAINS_HZ)
        self._features = EegFeatures(first.channels, self._spectra)

        self.verdicts = np.full(count, GOOD)
        length = self._spectra.length
        self._filtered = RingBuffer(count, length, np.float32)
        self._unbroken_samples = 0
        self._segments = 0
        self._power = np.zeros((window_s - SEGMENT_S + 1, count, self._spectra.bins_hz.size))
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
        self._filter.restart(np.ones(len(self.channels), dtype=bool))
        self._unbroken_samples = self._segments = 0
        self._stuck[:] = GOOD
        self._hum_uv2[:] = 0

    def _analyse(self, fresh: Floats, end_s: float, ends_window: bool) -> Floats | None:
        self._take_in(fresh[1:])
        length = self._spectra.length
        if self._unbroken_samples < length:
            return None

        slot = self._segments % len(self._power)
        self._power[slot] = self._spectra.power(self._filtered.newest(length))
        self._segments += 1
        whole = self._segments >= len(self._power)
        if whole and not ends_window:
            return None

        count = min(self._segments, len(self._power))
        power = self._power[:count].sum(axis=0) / count
        bands = power @ self._spectra.band_sums
        # This segment and the one measured before it cover nearly all of the window.
        earlier_hum_uv2, self._hum_uv2 = self._hum_uv2, self._spectra.hum(self._ring.newest(length)[1:])
        verdicts, brainlike = judge_channels(
            bands,
            self._spectra.broadband_gamma(power),
            (earlier_hum_uv2 + self._hum_uv2) / min(count, 2),
            self._stuck.max(axis=0),
        )
        self.verdicts = verdicts
        self.quality = summarise(verdicts, brainlike)
        if not whole:
            return None
        return self._features.of(power, bands, (verdicts == GOOD) & (self.quality.problem is None))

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
        unsettled = (stuck != GOOD) | (highest_uv - lowest_uv > _JUMP_UV)
        if unsettled.any():
            self._filter.restart(unsettled)
