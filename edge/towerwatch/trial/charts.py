"""The trial's pictures, as inline SVG."""

import math
from collections.abc import Sequence

import numpy as np

from towerwatch.judgement.mouth import YAWN_OPENING
from towerwatch.report.lanes import Canvas, Series
from towerwatch.report.markup import Html, html, picture, tag
from towerwatch.trial.tally import Rate
from towerwatch.trial.traces import AFTER_S, BEFORE_S, STEP_S, Trace

_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 600, 24, 270
_POSE_DEG = 60


def interval_bar(rate: Rate, widest: float) -> Html:
    if rate.per_hour is None:
        return Html()
    point, low, high = (
        4 + 102 * min((end or 0) / widest, 1.1) for end in (rate.per_hour, rate.low, rate.high)
    )
    shapes = tag("path", d=f"M{low:.1f} 6H{high:.1f}"), tag("path", d=f"M{point:.1f} 6h0", class_="point")
    return tag("svg", *shapes, class_="interval")


def trade_off(
    points: Sequence[tuple[str, float, float]],
    titles: tuple[str, str],
    bars: tuple[float | None, float | None],
) -> Html:
    """Labelled points joined in order. `bars` are the limits to draw across each axis."""
    x_ticks = _ticks(max(bars[0] or 0, *(x for _, x, _ in points)))
    y_ticks = _ticks(max(bars[1] or 0, *(y for _, _, y in points)))

    def x_px(x: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * x / x_ticks[-1])

    def y_px(y: float) -> int:
        return round(_BOTTOM + (_TOP - _BOTTOM) * y / y_ticks[-1])

    shapes = [tag("text", titles[0], x=(_LEFT + _RIGHT) // 2, y=_BOTTOM + 36, text_anchor="middle")]
    shapes.append(tag("text", titles[1], transform=f"translate(16 {_BOTTOM}) rotate(-90)"))
    for x in x_ticks:
        shapes.append(tag("text", f"{x:g}", x=x_px(x), y=_BOTTOM + 18, text_anchor="middle"))
    for y in y_ticks:
        shapes.append(tag("path", d=f"M{_LEFT} {y_px(y)}H{_RIGHT}", class_="rule"))
        shapes.append(tag("text", f"{y:g}", x=_LEFT - 10, y=y_px(y) + 4, text_anchor="end"))
    if bars[0]:
        shapes.append(tag("path", d=f"M{x_px(bars[0])} {_TOP}V{_BOTTOM}", class_="bar"))
    if bars[1]:
        shapes.append(tag("path", d=f"M{_LEFT} {y_px(bars[1])}H{_RIGHT}", class_="bar"))
    labels: dict[tuple[int, int], list[str]] = {}
    for label, x, y in points:
        # Values that come out alike share a label, which would otherwise be unreadable.
        near = (at for at in labels if abs(at[0] - x_px(x)) < 30 and abs(at[1] - y_px(y)) < 12)
        labels.setdefault(next(near, (x_px(x), y_px(y))), []).append(label)
        shapes.append(tag("circle", cx=x_px(x), cy=y_px(y), r=4))
    shapes.append(
        tag("path", d="M" + "L".join(f"{x_px(x)} {y_px(y)}" for _, x, y in points), class_="line c0")
    )
    shapes += [
        tag("text", ", ".join(names), x=x + 7, y=y - 7, font_weight=700) for (x, y), names in labels.items()
    ]
    return tag("svg", *shapes, viewBox=f"0 0 {_RIGHT + 50} {_BOTTOM + 44}", class_="chart")


def _ticks(highest: float) -> list[float]:
    highest = highest or 1
    decade = 10 ** math.floor(math.log10(highest / 5))
    step = next(decade * factor for factor in (1, 2, 5, 10) if highest / (decade * factor) <= 5)
    return [round(step * index, 10) for index in range(math.ceil(highest / step) + 1)]


def draw_trace(trace: Trace, closed_fraction: float) -> Html:
    canvas = Canvas(BEFORE_S + AFTER_S, joined_s=3.5 * STEP_S)

    def series(low: float, high: float, **names: str) -> Series:
        return {
            label: (np.arange(len(values), dtype=float) * STEP_S, values.clip(low, high))
            for name, label in names.items()
            if (values := trace.series.get(name)) is not None
        }

    lids = series(0, 1, camera="camera", glasses="glasses")
    pose = series(-_POSE_DEG, _POSE_DEG, pitch_deg="down", yaw_deg="sideways")
    lanes = (
        canvas.lines("Lids (1 is shut)", lids, (0, 1), limit=closed_fraction),
        canvas.lines("Head (°)", pose, (-_POSE_DEG, _POSE_DEG), limit=0),
        canvas.lines("Mouth opening", series(0, 0.5, mouth_opening=""), (0, 0.5), limit=YAWN_OPENING),
    )
    ticks = (
        tag("span", f"{s:+} s" if s else trace.what) for s in range(-int(BEFORE_S), int(AFTER_S) + 1, 10)
    )
    faces = (
        tag("figure", picture(face.jpeg, "The face"), tag("figcaption", f"{face.time_s:+.1f} s"))
        for face in trace.pictures
    )
    parts = html(*map(Html, lanes), tag("div", *ticks, class_="ticks"), tag("div", *faces, class_="faces"))
    return tag("div", parts, class_="trace")
