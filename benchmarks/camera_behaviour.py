"""Looking down, slumps, presence, yawns and groups of faces, on scenes staged from real pictures."""

from collections import Counter, defaultdict

import cv2
import numpy as np
from rich.console import Console

from benchmarks.camera_clips import ALARMS, judge, measure
from benchmarks.camera_scenes import (
    FPS,
    PEOPLE_SET_ASIDE,
    hard_faces,
    head_drops,
    held,
    looking_down,
    poses,
    stills,
)
from towerwatch.judgement.mouth import YAWN_OPENING

_SLUMP_S = 30


def look_down() -> list[str]:
    set_aside = sorted({sitting[:2] for sitting, _, _ in poses()})[-PEOPLE_SET_ASIDE:]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (sitting, _, _), frames in looking_down():
        judged = judge(measure(frames))
        count = counts["people set aside" if sitting[:2] in set_aside else "development people"]
        count.update(scenes=1, alarms=judged.worst in ALARMS, nudged=judged.nudges > 0)
    return [f"Looking down, {who}: {dict(count)}" for who, count in counts.items()]


def pose_errors() -> list[str]:
    set_aside = sorted({sitting[:2] for sitting, _, _ in poses()})[-PEOPLE_SET_ASIDE:]
    errors = [
        (seen.pitch_deg + tilt, seen.yaw_deg + pan)
        for (sitting, tilt, pan), image in poses().items()
        if sitting[:2] in set_aside and abs(tilt) <= 60 and abs(pan) <= 45
        for seen in measure(held(image, 1 / FPS))
        if seen.pitch_deg is not None and seen.yaw_deg is not None
    ]
    pitch, yaw = np.abs(errors).mean(axis=0)
    return [
        f"Pose, {len(errors)} pictures of people set aside: mean error {pitch:.1f}° pitch, {yaw:.1f}° yaw"
    ]


def slumps() -> list[str]:
    lines = []
    for name, frames, lowest in head_drops():
        start_s = frames[-1].time_s + 1 / FPS
        for how, film in (
            ("held", [*frames, *held(lowest, _SLUMP_S, start_s)]),
            ("cold", held(lowest, _SLUMP_S)),
        ):
            states = judge(measure(film)).states
            alarm_s = next(
                (state.uptime_s - start_s * (how == "held") for state in states if state.state in ALARMS),
                np.inf,
            )
            lines.append(f"{name}, {how}: alarm after {alarm_s:.0f} s, ends {states[-1].state}")
    return lines


def presence() -> list[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, image in hard_faces():
        states = judge(measure(held(image, 15))).states
        vacant = any(state.state == "vacant" for state in states)
        counts[name.split()[0]]["vacant" if vacant else states[-1].state] += 1
    for image in stills("empty_offices").values():
        counts["empty offices"][judge(measure(held(image, 15))).states[-1].state] += 1
    return [f"Cold start, {what}: {dict(count)}" for what, count in counts.items()]


def yawn_stills() -> list[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, image in stills("yawdd").items():
        opening = measure(held(image, 1))[-1].mouth_opening
        counts[name.split("/")[0]][
            "no mouth" if opening is None else "wide" if opening > YAWN_OPENING else "not"
        ] += 1
    return [f"YawDD stills, {label}: {dict(count)}" for label, count in counts.items()]


def groups() -> list[str]:
    """The pictures are tight crops, so each is given a margin, as a camera would."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, image in stills("fairface").items():
        margin = len(image) // 2
        framed = cv2.copyMakeBorder(
            image, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=int(image.mean())
        )
        last = judge(measure(held(framed, 1.3))).sights[-1]
        counts[name.split("/")[0]].update(
            faces=1, found=last.measures.face, open=last.closed is False, shut=bool(last.closed)
        )
    return [f"FairFace, {group}: {dict(count)}" for group, count in counts.items()]


if __name__ == "__main__":
    for part in (look_down, pose_errors, slumps, presence, yawn_stills, groups):
        Console(markup=False, highlight=False, width=140).print("\n".join(part()))
