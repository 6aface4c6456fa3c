"""The 47 eye features of a window at 100 Hz, in the order of `names.EYE_GROUPS`.

Sums and sorts stand in for numpy's `mean`, `std` and `percentile`, which cost ten times as much on so
few samples.
"""

import math

import numpy as np

from towerwatch.samples import Floats
from towerwatch.signals.fixations import RATE_HZ, Mask, Movements, find_movements, runs
from towerwatch.signals.names import EYE_GROUPS

_LEAST_SAMPLES = RATE_HZ // 2
# Below this the lid covers part of the pupil, and both its size and the gaze read wrong.
_BLINK_OPENING = 0.3
# Noise carries narrowed or shut lids across that line and back far sooner than anyone blinks again.
_SAME_BLINK_WITHIN_S = 0.2
# Without lids, only a loss of tracking as long as a blink is taken for one.
_SHORTEST_BLINK_S, _LONGEST_BLINK_S = 0.07, 0.5
_PUPIL_UNREST_LAG = RATE_HZ // 4
_ENTROPY_CELL_DEG = 3.0
# The ellipse that holds 68% of a normal scatter.
_ELLIPSE_SCALE = -2 * math.pi * math.log(1 - 0.68)


def eye_features(direction_deg: Floats, pupil_mm: Floats, lid_opening: Floats) -> Floats:
    """Each argument is (2, samples), with NaN for what was not tracked."""
    opening = np.fmax(*lid_opening)
    shut = opening < _BLINK_OPENING
    direction_deg = np.where(shut, np.nan, direction_deg)
    pupil_mm = np.where(shut, np.nan, pupil_mm)
    aimed = np.isfinite(direction_deg[0] + direction_deg[1])
    tracked = aimed | np.isfinite(np.fmax(*pupil_mm))
    return np.array(
        [
            *_pupil(pupil_mm),
            *_looking(direction_deg, aimed),
            *_blinks(shut, tracked, np.isfinite(opening)),
        ]
    )


def _missing(*groups: str) -> list[float]:
    return [math.nan] * sum(len(EYE_GROUPS[group]) for group in groups)


def _mean_and_sd(values: Floats) -> tuple[float, float]:
    mean = float(values.sum()) / values.size
    deviations = values - mean
    return mean, math.sqrt(deviations @ deviations / values.size)


def _finite_mean(values: Floats) -> float:
    finite = values[values == values]
    return float(finite.sum()) / finite.size if finite.size else math.nan


def _quantiles(values: Floats, *fractions: float) -> list[float]:
    ordered = np.sort(values)
    return [ordered.item(round(fraction * (values.size - 1))) for fraction in fractions]


def _pupil(pupil_mm: Floats) -> list[float]:
    left_mm, right_mm = pupil_mm
    difference_mm = _finite_mean(left_mm - right_mm)
    # Pupils differ in size, so losing one eye would otherwise read as a change.
    half_mm = 0.0 if math.isnan(difference_mm) else difference_mm / 2
    left_mm, right_mm = left_mm - half_mm, right_mm + half_mm
    size_mm = (np.fmin(left_mm, right_mm) + np.fmax(left_mm, right_mm)) / 2
    (seen,) = (size_mm > 0).nonzero()
    if seen.size < _LEAST_SAMPLES:
        return _missing("pupil")
    sizes_mm = size_mm[seen]
    mean_mm, sd_mm = _mean_and_sd(sizes_mm)
    p5, p25, median, p75, p95 = _quantiles(sizes_mm, 0.05, 0.25, 0.5, 0.75, 0.95)
    offsets = seen - seen.sum() / seen.size
    slope = offsets @ sizes_mm / (offsets @ offsets) * RATE_HZ
    change_mm = _finite_mean(np.abs(size_mm[_PUPIL_UNREST_LAG:] - size_mm[:-_PUPIL_UNREST_LAG]))
    unrest = change_mm * RATE_HZ / _PUPIL_UNREST_LAG
    return [mean_mm, sd_mm, median, p5, p95, p75 - p25, sd_mm / mean_mm, slope, unrest, abs(difference_mm)]


def _looking(direction_deg: Floats, aimed: Mask) -> list[float]:
    tracked_s = np.count_nonzero(aimed) / RATE_HZ
    if np.count_nonzero(aimed[1:] & aimed[:-1]) < _LEAST_SAMPLES:
        return _missing("gaze", "velocity", "fixation", "transition", "saccade")
    movements = find_movements(direction_deg)
    # Running sums give the mean over any fixation in one subtraction.
    sums = np.zeros((3, aimed.size + 1))
    sums[:2, 1:], sums[2, 1:] = direction_deg, movements.speed_deg_s
    sums[sums != sums] = 0
    sums.cumsum(axis=1, out=sums)
    first, stop = movements.fixations
    totals = sums.take(stop, axis=1) - sums.take(first, axis=1)
    return [
        *_position(direction_deg.compress(aimed, axis=1)),
        *_velocity(movements),
        *_fixations(stop - first, totals[2], tracked_s),
        *_transitions(totals[:2] / (stop - first)),
        *_saccades(direction_deg, movements, tracked_s),
    ]


def _position(direction_deg: Floats) -> list[float]:
    count = direction_deg.shape[1]
    mean_deg = direction_deg.sum(axis=1) / count
    centred_deg = direction_deg - mean_deg[:, None]
    (across, shared), (_, upward) = (centred_deg @ centred_deg.T / count).tolist()
    column, row = np.floor(centred_deg / _ENTROPY_CELL_DEG)
    cells = np.sort(column * 360 + row)
    (last_of_cell,) = (cells[1:] != cells[:-1]).nonzero()
    bounds = np.concatenate(((-1,), last_of_cell, (count - 1,)))
    shares = (bounds[1:] - bounds[:-1]) / count
    return [
        *mean_deg.tolist(),
        math.sqrt(across),
        math.sqrt(upward),
        *(direction_deg.max(axis=1) - direction_deg.min(axis=1)).tolist(),
        math.sqrt(across + upward),
        _ELLIPSE_SCALE * math.sqrt(max(across * upward - shared**2, 0)),
        shared / math.sqrt(across * upward) if across * upward else math.nan,
        abs(shares @ np.log2(shares)),
    ]


def _velocity(movements: Movements) -> list[float]:
    known = np.isfinite(movements.speed_deg_s)
    speeds = movements.speed_deg_s[known]
    by_axis = np.abs(movements.velocity_deg_s.compress(known, axis=1)).sum(axis=1) / speeds.size
    return [*_mean_and_sd(speeds), *_quantiles(speeds, 0.5, 0.9, 1), *by_axis.tolist()]


def _fixations(lengths: np.ndarray, speed_sums: Floats, tracked_s: float) -> list[float]:
    if not lengths.size:
        return [0, 0, 0, *_missing("fixation")[3:]]
    durations_s = lengths / RATE_HZ
    mean_s, sd_s = _mean_and_sd(durations_s)
    total_s = mean_s * lengths.size
    drift = float(speed_sums.sum()) / (total_s * RATE_HZ)
    return [
        lengths.size,
        lengths.size / tracked_s,
        total_s,
        mean_s,
        sd_s,
        *_quantiles(durations_s, 0.5, 1),
        drift,
    ]


def _transitions(centres_deg: Floats) -> list[float]:
    distances_deg = np.hypot(*(centres_deg[:, 1:] - centres_deg[:, :-1]))
    if not distances_deg.size:
        return [*_missing("transition")[:-1], 0]
    mean_deg, sd_deg = _mean_and_sd(distances_deg)
    return [mean_deg, sd_deg, distances_deg.max(), mean_deg * distances_deg.size]


def _saccades(direction_deg: Floats, movements: Movements, tracked_s: float) -> list[float]:
    first, stop = movements.saccades
    if not first.size:
        return [0, *_missing("saccade")[1:]]
    jumps_deg = direction_deg.take(stop - 1, axis=1) - direction_deg.take(first - 1, axis=1)
    sums = (np.hypot(*jumps_deg).sum(), movements.peaks_deg_s.sum(), (stop - first).sum() / RATE_HZ)
    return [first.size / tracked_s, *(total / first.size for total in sums)]


def _blinks(shut: Mask, tracked: Mask, lids_seen: Mask) -> list[float]:
    count = shut.size
    if lids_seen.any():
        first, stop = runs(shut)
        apart = first[1:] - stop[:-1] > _SAME_BLINK_WITHIN_S * RATE_HZ
        first, stop = np.append(first[:1], first[1:][apart]), np.append(stop[:-1][apart], stop[-1:])
        lost = count - np.count_nonzero(tracked | shut)
    else:
        first, stop = runs(~tracked)
        lengths_s = (stop - first) / RATE_HZ
        kept = (
            (first > 0) & (stop < count) & (lengths_s >= _SHORTEST_BLINK_S) & (lengths_s <= _LONGEST_BLINK_S)
        )
        first, stop = first[kept], stop[kept]
        lost = count - np.count_nonzero(tracked) - (stop - first).sum()
    # A blink that the window cuts belongs to the one in which it began, and its length is known to neither.
    lengths, whole = stop - first, (first > 0) & (stop < count)
    timed = lengths[whole] if whole.any() else lengths
    duration_s = timed.sum() / timed.size / RATE_HZ if timed.size else math.nan
    return [np.count_nonzero(first) * RATE_HZ / count, duration_s, lengths.sum() / count, lost / count]
