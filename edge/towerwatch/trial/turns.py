"""Who sat where and when, from hand-overs, breaks and the roster; and whose each rating is."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from towerwatch.messages import Close, Handover, Rating
from towerwatch.ratings import RATED_S, TimedRating
from towerwatch.trial.digest import Digest
from towerwatch.trial.log import VACANT, Log, Moments
from towerwatch.trial.sheets import Duty, SheetRating

# A roster is planned or rounded, so a hand-over this near to one of its times is the true one.
_ROSTER_SLACK_S = 900.0


@dataclass
class Turn:
    """One person's unbroken time in one seat, with any vacancy around it."""

    console: str
    dated: bool
    controller: str | None
    logs: list[Log]
    """As in a digest."""
    seated_s: float
    left_s: float
    ratings: list[TimedRating] = field(default_factory=list)

    def away_s(self, time_s: float) -> float:
        return max(self.seated_s - time_s, time_s - self.left_s, 0)


def turns_of(console: str, digests: Iterable[Digest], roster: Sequence[Duty]) -> list[Turn]:
    return [turn for watch in _unbroken(digests) for turn in _turns(console, watch, roster)]


def place_rating(given: SheetRating, turns: Iterable[Turn]) -> bool:
    """With the nearest turn that fits, since people often rate just after they have left the seat."""
    rating, controller, console = given
    fitting = [
        (turn.away_s(rating.time_s), turn.controller is None, turn)
        for turn in turns
        if turn.away_s(rating.time_s) <= RATED_S
        and console.casefold() in ("", turn.console.casefold())
        and (controller.casefold() in ("", turn.controller.casefold()) if turn.controller else True)
    ]
    if not console:
        # An unnamed seat is this person's only if nothing says otherwise and there is no other.
        named = [each for each in fitting if controller and not each[1]]
        fitting = named or (fitting if len({turn.console for *_, turn in fitting}) == 1 else [])
    if not fitting:
        return False
    # At a hand-over, a rating is of the turn that ends.
    *_, turn = min(fitting, key=lambda each: each[:2])
    turn.controller = turn.controller or controller or None
    turn.ratings.append(rating)
    return True


def _unbroken(digests: Iterable[Digest]) -> Iterator[list[Digest]]:
    """Recordings that follow each other so closely that the same person is still in the seat."""
    watch: list[Digest] = []
    for digest in sorted(digests, key=lambda each: each.logs[0].moments.time_s[0]):
        if watch:
            gap_s = digest.logs[0].moments.time_s[0] - watch[-1].logs[0].moments.time_s[-1]
            dated = digest.header.dated and watch[-1].header.dated
            if not (dated and 0 <= gap_s < digest.config.policy.handover_s):
                yield watch
                watch = []
        watch.append(digest)
    yield watch


def _turns(console: str, watch: list[Digest], roster: Sequence[Duty]) -> list[Turn]:
    logs = [Log.joined(variant) for variant in zip(*(digest.logs for digest in watch), strict=True)]
    times_s = logs[0].moments.time_s
    roster = [duty for duty in roster if duty.start_s < times_s[-1] and duty.end_s > times_s[0]]
    changes = _changes(watch, logs[0].moments, roster)
    starts_s = [start_s for start_s, _ in changes]
    turns: list[Turn] = []
    for (start_s, controller), end_s in zip(changes, [*starts_s[1:], math.inf], strict=True):
        parts = [_between(log, start_s, end_s) for log in logs]
        present_s = parts[0].moments.time_s[parts[0].moments.state != VACANT]
        seated_s, left_s = present_s[[0, -1]] if len(present_s) else (math.inf, -math.inf)
        rostered = (duty.controller for duty in reversed(roster) if duty.start_s <= seated_s < duty.end_s)
        controller = controller or next(rostered, None)
        turns.append(Turn(console, watch[0].header.dated, controller, parts, float(seated_s), float(left_s)))
    for time_s, command in (each for digest in watch for each in digest.commands):
        if isinstance(command, Rating):
            rating = TimedRating(time_s, command.scale, command.value)
            turn = turns[bisect_right(starts_s, time_s) - 1]
            if not place_rating(SheetRating(rating, turn.controller or "", console), turns):
                turn.ratings.append(rating)
    return [turn for turn in turns if len(turn.logs[0].moments)]


def _changes(watch: list[Digest], moments: Moments, roster: Sequence[Duty]) -> list[tuple[float, str | None]]:
    """When a turn begins, and whose it is if that is said."""
    policy = watch[0].config.policy
    said = [
        (time_s, command.controller if isinstance(command, Handover) else None)
        for digest in watch
        for time_s, command in digest.commands
        if isinstance(command, Handover | Close)
    ]
    changes = list(said)
    edges = np.flatnonzero(np.diff(moments.state == VACANT, prepend=False, append=False))
    for vacant_s, back_s in moments.time_s[edges.clip(max=len(moments) - 1)].reshape(-1, 2).tolist():
        # As on the box: a long break ends a turn, unless whoever was named has yet to sit down.
        left_s = vacant_s - policy.vacant_s
        if back_s - left_s >= policy.handover_s and not any(left_s - 1 <= s <= back_s for s, _ in said):
            changes.append((vacant_s, None))
    for duty in roster:
        relieved = any(other.start_s <= duty.end_s < other.end_s for other in roster)
        for time_s, controller in ((duty.start_s, duty.controller), *[(duty.end_s, None)] * (not relieved)):
            if not any(abs(time_s - said_s) <= _ROSTER_SLACK_S for said_s, _ in said):
                changes.append((time_s, controller))
    return [(-math.inf, None), *sorted(changes, key=lambda change: change[0])]


def _between(log: Log, start_s: float, end_s: float) -> Log:
    first, last = np.searchsorted(log.moments.time_s, (start_s, end_s))
    alarms = [alarm for alarm in log.alarms if start_s <= alarm.start_s < end_s]
    return Log(log.moments[first:last], alarms)  # type: ignore[arg-type]
