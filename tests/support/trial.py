"""A simulated two-week trial of six controllers, through the real core and recorder, with known answers."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from tests.support.blinks import DROWSY, RESTED, face_with_lids, lid_depths
from towerwatch.config import load_console
from towerwatch.inputs import Step, TimedCommand
from towerwatch.measures import EyeMeasures, Measures
from towerwatch.messages import COMMAND
from towerwatch.recording.entries import FacePicture
from towerwatch.runtime.models import load_models
from towerwatch.runtime.pipeline import Pipeline
from towerwatch.simulator.measures import LOOKS

FIRST_DAY = datetime(2027, 3, 1, tzinfo=UTC)
DROWSY_MIN, BLIND_S, SLEEP_S = 11, 65, 3.6


@dataclass(frozen=True)
class Plan:
    """One turn in the seat."""

    controller: str
    console: str
    start: datetime
    minutes: float
    drowsy: bool = False
    """For its last minutes."""
    sleeps: bool = False
    """While drowsy."""
    false_sleep: bool = False
    blind: bool = False
    on_paper: bool = False
    """Its name and ratings are in the tables, and were not sent to the console."""

    @property
    def rested_min(self):
        return self.minutes - DROWSY_MIN * self.drowsy

    @property
    def ratings(self):
        rested = [(minute, 3) for minute in np.linspace(5, self.rested_min, int(self.rested_min // 30) + 2)]
        return rested + [(self.minutes, 8)] * self.drowsy

    def at(self, minute):
        return self.start + timedelta(minutes=float(minute))


def two_weeks(minutes):
    """Each works daily, at an hour that rotates. Nights are drowsy, and only c1 to c4 then fall asleep."""
    plans = []
    for day in range(14):
        for person in range(6):
            hour, number = 4 * ((day + person) % 6) + 1, 6 * day + person
            plans.append(
                Plan(
                    f"c{person + 1}",
                    ("north", "south")[person % 2],
                    FIRST_DAY + timedelta(days=day, hours=hour),
                    minutes,
                    drowsy=hour < 6,
                    sleeps=hour < 6 and person < 4,
                    false_sleep=number % 35 == 14,
                    blind=number % 21 == 0,
                    on_paper=person >= 3,
                )
            )
    return plans


def known_answers(plans):
    spells = {}
    for plan in plans:
        if plan.drowsy:
            spells.setdefault(plan.controller, []).append(plan.sleeps)
    # The state lingers for 5 s after the eyes are lost.
    blind_hours = sum(plan.blind for plan in plans) * (BLIND_S - 5) / 3600
    return {
        "monitored_hours": sum(plan.minutes for plan in plans) / 60 - blind_hours,
        "blind_hours": blind_hours,
        "fatigue_alarms": sum(plan.sleeps + plan.false_sleep for plan in plans),
        "false_alarms": sum(plan.false_sleep for plan in plans),
        "rested_hours": sum(plan.rested_min for plan in plans) / 60 - blind_hours,
        "spells": sum(map(len, spells.values())),
        "sensitivity": float(np.mean([np.mean(each) for each in spells.values()])),
    }


def answers_found(result):
    alarms = result["against_ratings"]["alarms"]
    return {
        **{name: result[name] for name in ("monitored_hours", "blind_hours", "fatigue_alarms")},
        "false_alarms": alarms["false_per_rested_hour"]["count"],
        "rested_hours": alarms["false_per_rested_hour"]["hours"],
        **{name: alarms[name] for name in ("spells", "sensitivity")},
    }


def record(path, start, happenings, console="north", **settings):
    """`happenings` are measures, pictures and (time, command's fields), in seconds from 0."""
    config = load_console(None, console, {"camera": "sim", "recording": {"path": path}, **settings})
    pipeline, wall_start_s = Pipeline(config, load_models(config, reads_frames=False), 0.0), start.timestamp()
    with ExitStack() as stack:
        pipeline.start_recording(stack, wall_start_s, patient=True)
        for happened in happenings:
            if isinstance(happened, tuple):
                command = COMMAND.validate_python({"time": start, **happened[1]})
                pipeline.obey(TimedCommand(time_s := happened[0], command))
            elif isinstance(happened, FacePicture):
                pipeline.recorder.add(happened)
            else:
                pipeline.take(happened)
                pipeline.step(time_s := happened.time_s, wall_start_s + time_s)
        pipeline.take(Step(time_s, wall_start_s + time_s, last=True))


def record_turn(folder, plan, fps):
    (folder / plan.console).mkdir(parents=True, exist_ok=True)
    record(folder / plan.console, plan.start, _happenings(plan, fps), plan.console)


def _happenings(plan, fps):
    seed = int(plan.start.timestamp())
    parts = [(plan.rested_min, RESTED), *[(DROWSY_MIN, DROWSY)] * plan.drowsy]
    depths = np.concatenate([lid_depths(60 * length, fps, **manner, seed=seed) for length, manner in parts])
    for minute, happens in ((3, plan.false_sleep), (plan.minutes - 6.5, plan.sleeps)):
        if happens:
            depths[round(60 * minute * fps) - fps :][: 6 * fps] = 0
            depths[round(60 * minute * fps) :][: round(SLEEP_S * fps)] = 0.85
    # Real measures never repeat, and so do not compress.
    noise = np.random.default_rng(seed).normal(0, 1, (len(depths), 8)).tolist()
    if not plan.on_paper:
        yield 0.0, {"action": "handover", "controller": plan.controller}
    ratings = [] if plan.on_paper else plan.ratings
    for index, depth in enumerate(depths.tolist()):
        time_s = index / fps
        if plan.blind and 80 <= time_s < 80 + BLIND_S:
            yield Measures(time_s, **LOOKS["covered"])
        else:
            yield _noisy(Measures(time_s, **face_with_lids(depth)), noise[index], noise[index - index % 10])
        if ratings and (index + 1) / fps >= 60 * ratings[0][0]:
            yield time_s, {"action": "rating", "scale": "kss", "value": ratings.pop(0)[1]}


def _noisy(seen, each_frame, slow):
    eyes = (
        EyeMeasures(*eye[:3], *each_frame[at : at + 3]) for eye, at in zip(seen.eyes, (0, 3), strict=True)
    )
    return replace(
        seen,
        eyes=tuple(eyes),
        face_box_px=tuple(edge + each_frame[6 + i % 2] for i, edge in enumerate(seen.face_box_px)),
        pitch_deg=slow[0],
        yaw_deg=2 * slow[1],
        mouth_opening=0.02 + 0.005 * slow[2],
        movement=abs(0.01 * slow[3]),
    )


def write_tables(folder, plans):
    """As a European spreadsheet saves them."""

    def write(name, header, rows):
        lines = ("Simulated trial", "", header, *(";".join(map(str, row)) for row in rows))
        (folder / name).write_text("\r\n".join(lines), encoding="utf-8-sig")

    write(
        "roster.csv",
        "Date;Controller;Position;From (UTC);To (UTC)",
        (
            (f"{p.start:%d.%m.%Y}", p.controller, p.console, f"{p.start:%H:%M}", f"{p.at(p.minutes):%H:%M}")
            for p in plans
        ),
    )
    write(
        "ratings.csv",
        "Time (UTC);Controller;KSS (1-9)",
        (
            (f"{plan.at(minute):%d.%m.%Y %H:%M:%S}", plan.controller.upper(), value)
            for plan in plans
            for minute, value in plan.ratings * plan.on_paper
        ),
    )
    write(
        "verdicts.csv",
        "Time (UTC);Console;Verdict;Note",
        [(f"{p.at(4):%Y-%m-%d %H:%M}", p.console, "FALSE", "Reading a strip") for p in plans if p.false_sleep]
        + [(f"{p.at(p.minutes - 6):%Y-%m-%d %H:%M}", p.console, "true", "") for p in plans if p.sleeps],
    )
