"""Removes each of the camera's and the core's rules in turn, and shows which figures and tests miss it.

`python -m benchmarks.rules [WORD]` runs those whose name holds WORD. Each takes about a minute.
"""

import contextlib
import io
import math
import multiprocessing
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest

from benchmarks.camera_accuracy import COUNTS, Outcome
from benchmarks.camera_clips import ALARMS, SPOILERS, blink_labels, clips, decode, judge, measure
from benchmarks.camera_scenes import PEOPLE_SET_ASIDE, looking_down, poses
from towerwatch.judgement.mouth import YAWN_OPENING
from towerwatch.measures import Measures

INF = math.inf
# What to put in each rule's place so that it does nothing.
RULES: dict[str, Any] = {
    "vision.eyes._looked_at_again": lambda eye, classifier: eye,
    "vision.eyes._BLURRED_NOISE_SHARE": 0,
    "vision.eyes._GLARE_LEVEL": INF,
    "vision.eyes._DARK_LEVEL": 0,
    "vision.eyes._ONE_EYE_YAW_DEG": INF,
    "vision.tracker._RIVAL_EVERY_S": INF,
    "vision.health._BLINDED_FRACTION": INF,
    "vision.health._UNLIT_SHARE": 0,
    "judgement.camera_lids._MOST_RAISED": 0,
    "judgement.camera_lids._BLINK_RISE": INF,
    "judgement.lids.GLANCE_S": INF,
    "judgement.head._DOWN_DEG": INF,
    "judgement.head._STEEP_DEG": INF,
    "judgement.head._TURNED_DEG": INF,
    "judgement.head._PROFILE_DEG": INF,
    "judgement.head._PLAIN_FACE_LOG_ODDS": 0,
    "judgement.head._UPRIGHT_LIKENESS": INF,
    "judgement.mouth.YAWN_OPENING": INF,
    "judgement.mouth._STILL_YAWNING_OPENING": YAWN_OPENING,
    "judgement.mouth._SPEECH_MOVEMENT": INF,
    "judgement.mouth._COVERED_LIKENESS": -INF,
    "judgement.seat._PRESENT_AFTER_S": 0,
    "judgement.seat._LIFELESS_AFTER_S": INF,
    "judgement.closures._WATCHING_AFTER_S": 0,
    "judgement.closures._MOSTLY_SHUT_SHARE": INF,
    "judgement.glasses._MEDIAN_OF": 1,
    "judgement.glasses._WIDEST_SHUT": 0,
}
_SPOILED = ("lit every other frame", "overexposed by 1.8", "noise of 20 levels", "mirrored", "third size")
_TESTS = (
    "test_stories.py",
    "test_monitor.py",
    "judgement",
    "vision/test_eye_scenes.py",
    "vision/test_seat_scenes.py",
)


def _measured() -> Iterator[tuple[str, str, list[Measures]]]:
    for path in clips("zju") + clips("nir") + clips("acted") + clips("yawdd"):
        frames = decode(path)
        yield "as recorded" if path.parent.name in ("zju", "nir") else "acted", path.stem, measure(frames)
        for spoiled in _SPOILED * (path.parent.name == "nir"):
            yield "spoiled", f"{path.stem} {spoiled}", measure(SPOILERS[spoiled](frames))
    set_aside = sorted({sitting[:2] for sitting, _, _ in poses()})[-PEOPLE_SET_ASIDE:]
    for pose, frames in islice(looking_down(), 0, None, 2):
        if pose[0][:2] not in set_aside:
            yield "looking down", str(pose), measure(frames)


_with_every_rule = cache(lambda: list(_measured()))


def figures(measured: list[tuple[str, str, list[Measures]]]) -> Counter[str]:
    outcomes, labels, counts = (
        {"as recorded": Outcome(), "spoiled": Outcome()},
        blink_labels(),
        Counter[str](),
    )
    for group, name, measures in measured:
        judged = judge(measures)
        if group in outcomes:
            outcomes[group].clips[name] = judged
            if name in labels:
                outcomes[group].blinks.add(judged.sights, labels[name])
        else:
            counts[f"{group}, {'sleeps' if name.startswith('eyes_shut') else 'alarms'}"] += (
                judged.worst in ALARMS
            )
    blinks = outcomes["as recorded"].blinks
    counts["blink errors"] = blinks.missed + blinks.spurious
    for group, outcome in outcomes.items():
        counts.update({f"{group}, {what.lower()}": outcome.count(what)[0] for what in COUNTS})
    return counts


def _without(rule: str) -> str:
    with_it = figures(_with_every_rule())
    with patch(f"towerwatch.{rule}", RULES[rule]):
        changes = figures(list(_measured()) if rule.startswith("vision") else _with_every_rule())
        changes.subtract(with_it)
        with contextlib.redirect_stdout(io.StringIO()) as output:
            pytest.main(
                ["-qx", "--tb=no", *(str(Path(__file__).parents[1] / "tests/edge" / name) for name in _TESTS)]
            )
    failed = [
        line.split("::")[1].split()[0] for line in output.getvalue().splitlines() if line.startswith("FAILED")
    ]
    return (
        f"{rule}: {'; '.join([f'{what} {n:+}' for what, n in changes.items() if n] + failed) or 'NOT MISSED'}"
    )


if __name__ == "__main__":
    print(dict(figures(_with_every_rule())), flush=True)
    chosen = [rule for rule in RULES if any(word in rule for word in sys.argv[1:] or [""])]
    # A process for each rule, since pytest runs only once in one.
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for line in pool.imap(_without, chosen):
            print(line, flush=True)
