"""Bringing EEG to microvolts, and refusing what is too coarse for spectra."""

from collections.abc import Sequence

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import Floats
from towerwatch.sensors.settings import MAX_RATE_HZ

# The gamma band ends at 45 Hz, and an anti-aliasing filter needs some room above it.
MIN_RATE_HZ = 100.0
# Rounding to steps this large adds as much power as the gamma band holds.
MAX_STEP_UV = 8.0

_MICROVOLTS = {
    **dict.fromkeys(("nv", "nanovolt"), 1e-3),
    **dict.fromkeys(("uv", "µv", "μv", "microvolt", "-6"), 1.0),
    **dict.fromkeys(("mv", "millivolt", "-3"), 1e3),
    **dict.fromkeys(("v", "volt"), 1e6),
}
# Scalp EEG's standard deviation. The range is narrower than the factor between units, so at most one fits.
_SCALP_UV = (2.0, 200.0)


def microvolts_per(unit: str) -> float | None:
    return _MICROVOLTS.get(unit.strip().lower().removesuffix("s"))


def microvolt_scales(
    units: Sequence[str], override: str | None, first_values: Floats, rate_hz: float, source: str
) -> Floats:
    """A factor for each channel, as a column. Without a stated unit the signal's size decides."""
    stated = [microvolts_per(override or unit) for unit in units]
    unstated = [scale is None for scale in stated]
    inferred = _inferred_scale(first_values[unstated], rate_hz, source) if any(unstated) else None
    return np.array([[scale or inferred] for scale in stated], dtype=np.float64)


def _inferred_scale(values: Floats, rate_hz: float, source: str) -> float:
    # Second by second, so that neither drift nor a few artefacts count.
    seconds = np.array_split(values, max(1, int(values.shape[1] / rate_hz)), axis=1)
    spreads = np.array([second.std(axis=1) for second in seconds])
    spread = float(np.median(spreads[spreads > 0])) if (spreads > 0).any() else 0.0
    for scale in (1.0, 1e3, 1e6):
        if _SCALP_UV[0] <= spread * scale <= _SCALP_UV[1]:
            return scale
    raise InputError(
        f"{source} states no unit, and values that vary by {spread:.2g} do not show it; "
        "give --set eeg.unit=uV, mV or V"
    )


def require_fast_enough(rate_hz: float, source: str) -> None:
    if not rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"{source} has {rate_hz:.4g} samples a second, over the limit of {MAX_RATE_HZ:g}; "
            "resample it, or correct the rate with --set eeg.rate_hz=RATE"
        )
    if rate_hz < MIN_RATE_HZ:
        raise InputError(
            f"{source} has {rate_hz:.4g} samples a second, too coarse for spectra; "
            f"record raw EEG at {MIN_RATE_HZ:g} Hz or more, or correct the rate with --set eeg.rate_hz=RATE"
        )


def require_fine_enough(step_uv: float, source: str) -> None:
    if step_uv > MAX_STEP_UV:
        raise InputError(
            f"{source} is rounded to steps of {step_uv:.4g} uV, too coarse for spectra; export it with more "
            "digits or bits, or correct the unit with --set eeg.unit=uV, mV or V"
        )
