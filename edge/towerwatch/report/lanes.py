"""The strips of the chart, as SVG whose x unit is the second and whose height is 100."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from towerwatch.judgement.settings import PolicySettings
from towerwatch.messages import Command, Handover, Rating, Shelve
from towerwatch.ratings import SCALES
from towerwatch.report.chronicle import Chronicle
from towerwatch.samples import Floats
from towerwatch.signals.names import BANDS_HZ

_MARGIN = 3

Series = dict[str, tuple[Floats, Floats]]


@dataclass(frozen=True)
class Canvas:
    duration_s: float
    joined_s: float = 5.0
    """A line is broken at a longer gap. States and windows come every 2 s."""

    def lane(
        self, title: str, shapes: str, legend: str = "", scale: tuple[str, str] = ("", ""), kind: str = ""
    ) -> str:
        svg = f'<svg viewBox="0 0 {self.duration_s:.1f} 100" preserveAspectRatio="none"><desc>{title}</desc>'
        return (
            f'<section class="lane {kind}"><header><h3>{title}</h3>{legend}</header>'
            f'<div class="scale"><span>{scale[1]}</span><span>{scale[0]}</span></div>'
            f'<div class="plot">{svg}{shapes}</svg></div></section>'
        )

    def lines(
        self,
        title: str,
        series: Series,
        span: tuple[float, float] | None = None,
        limit: float | None = None,
        log: bool = False,
    ) -> str:
        series = {name: line for name, line in series.items() if np.isfinite(line[1]).any()}
        if not series:
            return self.lane(title, "", kind="empty")
        known = np.concatenate([values[np.isfinite(values)] for _, values in series.values()])
        low, high = span or (float(known.min()), float(known.max()))

        def warp(values: Any) -> Any:
            return np.log10(np.maximum(values, 1e-3)) if log else values

        bottom, height = warp(low), max(float(warp(high) - warp(low)), 1e-6)

        def y_of(values: Any) -> Any:
            return 100 - _MARGIN - (100 - 2 * _MARGIN) * (warp(values) - bottom) / height

        shapes = "" if limit is None else self.rule(y_of(limit))
        for index, (times_s, values) in enumerate(series.values()):
            shapes += f'<path class="line c{index}" d="{_path(times_s, y_of(values), self.joined_s)}"/>'
        legend = "".join(
            f'<span class="key c{index}">{name}</span>' for index, name in enumerate(series) if name
        )
        return self.lane(title, shapes, legend, (_short(low), _short(high)))

    def rule(self, y: float) -> str:
        return f'<path class="rule" d="M0 {y:.1f}H{self.duration_s:.1f}"/>'


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"


def _path(times_s: Floats, heights: Floats, joined_s: float) -> str:
    known = np.isfinite(heights)
    times_s, heights = times_s[known], heights[known]
    joined = np.diff(times_s, prepend=-np.inf) <= joined_s
    # A stroke of no length still shows as a dot, so a lone value is not lost.
    return "".join(
        f"L{time_s:.1f} {y:.0f}" if follows else f"M{time_s:.1f} {y:.0f}h0"
        for time_s, y, follows in zip(times_s.tolist(), heights.tolist(), joined.tolist(), strict=True)
    )


def draw_lanes(chronicle: Chronicle, policy: PolicySettings) -> str:
    canvas, perclos = Canvas(chronicle.duration_s), chronicle.state_field("perclos")
    highest_perclos = float(np.fmax.reduce(perclos[1], initial=2 * policy.perclos_threshold))
    drowsiness = chronicle.state_field("drowsiness")
    bands = {band: chronicle.feature(f"eeg_abs_{band}") for band in BANDS_HZ}
    gates = {name: chronicle.state_field("gate", name) for name in ("eeg", "gaze")}
    quality: Series = {kind: chronicle.state_field("sensors", kind, "quality") for kind in (*gates, "camera")}
    return "".join(
        (
            _states(canvas, chronicle),
            _commands(canvas, chronicle),
            _closures(canvas, chronicle, policy),
            canvas.lines("PERCLOS", {"": perclos}, (0, highest_perclos), limit=policy.perclos_threshold),
            canvas.lines("Drowsiness", {"": drowsiness}, (0, 1), limit=policy.drowsiness_threshold),
            canvas.lines("Band powers (µV², log scale)", bands, log=True),
            canvas.lines("Pupil (mm)", {"": chronicle.feature("eye_pupil_mean_mm")}),
            canvas.lines("GEEF-Net probability", {"": chronicle.state_field("fatigue_probability")}, (0, 1)),
            canvas.lines("Gate weights", gates, (0, 1)),
            canvas.lines("Quality", quality, (0, 1)),
        )
    )


def _states(canvas: Canvas, chronicle: Chronicle) -> str:
    # Drawn last and outlined, so that three seconds of sleep still show across eight hours.
    on_top = {"fatigued": 1, "asleep": 2}
    runs = sorted(chronicle.state_runs(), key=lambda run: on_top.get(run[2], 0))
    shapes = "".join(
        f'<rect class="{escape(name)}" x="{start_s:.2f}" width="{end_s - start_s:.2f}" height="100"/>'
        for start_s, end_s, name in runs
    )
    return canvas.lane("State", shapes, kind="thin")


def _closures(canvas: Canvas, chronicle: Chronicle, policy: PolicySettings) -> str:
    top_s = 1.5 * policy.sleep_s
    strokes = {"unknown": "", "c0": "", "fatigued": "", "asleep": ""}
    limits_s = (policy.blink_s, policy.microsleep_s, policy.sleep_s)
    for start_s, duration_s in chronicle.closures_s.items():
        style = list(strokes)[sum(duration_s >= limit_s for limit_s in limits_s)]
        strokes[style] += f"M{start_s:.1f} 100v-{100 * min(duration_s / top_s, 1):.0f}h{duration_s:.2f}V100"
    shapes = "".join(canvas.rule(100 - 100 * limit_s / top_s) for limit_s in limits_s[1:])
    shapes += "".join(f'<path class="bars {style}" d="{path}"/>' for style, path in strokes.items())
    names = zip(strokes, ("blink", "long", "microsleep", "sleep"), strict=True)
    legend = "".join(f'<span class="key {style}">{name}</span>' for style, name in names)
    return canvas.lane("Closures (s)", shapes, legend, ("0", f"{top_s:g}+"))


def _commands(canvas: Canvas, chronicle: Chronicle) -> str:
    marks = "".join(
        f'<span class="mark" data-time="{time_s:.1f}">{escape(describe_command(command, brief=True))}</span>'
        for time_s, command in chronicle.commands
    )
    lane = canvas.lane("Commands", "", kind="marks" if marks else "empty")
    return lane.replace("</svg>", f"</svg>{marks}")


def describe_command(command: Command, brief: bool = False) -> str:
    if isinstance(command, Rating):
        scale = SCALES[command.scale]
        return f"{scale.name} {'' if brief else 'rating '}{command.value} of {scale.highest}"
    if isinstance(command, Handover):
        who = command.controller
        return f"⇄ {who or ''}" if brief else f"Hand-over to {who or 'an unnamed controller'}"
    if brief:
        return command.action
    if isinstance(command, Shelve):
        return f"Shelved for {command.duration_s:g} s"
    done = {"ack": "Acknowledged", "close": "Position closed", "open": "Position opened"}[command.action]
    return f"{done} by {command.by}" if command.by else done
