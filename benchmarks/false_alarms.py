"""False fatigue episodes and missed sleeps under the default policy: `python -m benchmarks.false_alarms`.

The long figure is simulated and is not accuracy. The real recordings beside it are short.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from benchmarks.false_alarms_real import CLOSED, Errors, Measured, fatigue_events, measure_recordings
from benchmarks.false_alarms_shift import FPS, RestedShift
from benchmarks.table import Row, print_rows
from towerwatch.config import load_console
from towerwatch.messages import State
from towerwatch.monitor import Monitor
from towerwatch.progress import progress_bar

_SHIFT_S = 7200.0
_SLEEP_TRIAL_S = 120.0


@dataclass
class _Tally:
    rested_hours: float = 0.0
    """Time in a sleep or its episode is left out, since no false episode can begin then."""
    false_episodes: Counter[str] = field(default_factory=Counter)
    false_sleeps: int = 0
    sleeps: int = 0
    delays_s: list[float] = field(default_factory=list)
    """From the eyes' closing to `asleep`, for each sleep that was caught before they reopened."""
    only_fatigued: int = 0

    def play(self, shift: RestedShift) -> None:
        monitor = Monitor(load_console(None, "benchmark", {"camera": "sim"}), 0.0, "benchmark")
        (start_s, end_s), in_true_episode, rested_frames = shift.sleep_s, False, 0
        states_in_sleep: dict[str, float] = {}
        for reading in shift.readings():
            now_s = reading.time_s
            monitor.feed(reading)
            sleeping = start_s <= now_s < end_s
            if messages := monitor.step(now_s, now_s):
                for event in fatigue_events(messages):
                    in_true_episode = event.phase != "cleared" and (sleeping or in_true_episode)
                    if event.phase == "raised" and not in_true_episode:
                        self.false_episodes[event.reasons[0]] += 1
                    self.false_sleeps += event.state == "asleep" and not in_true_episode
                if sleeping and isinstance(messages[-1], State):
                    states_in_sleep.setdefault(messages[-1].state, now_s)
            rested_frames += not (sleeping or in_true_episode)
        self.rested_hours += rested_frames / FPS / 3600
        self.sleeps += 1
        if "asleep" in states_in_sleep:
            self.delays_s.append(states_in_sleep["asleep"] - start_s)
        else:
            self.only_fatigued += "fatigued" in states_in_sleep


def _describe(errors: list[Errors]) -> str:
    runs = [run for each in errors for run in each.runs]
    longest_s = max((len(run.verdicts) * run.frame_s for run in runs), default=0)
    closed = sum(CLOSED in run.verdicts for run in runs)
    seconds = sum(each.seconds for each in errors)
    return f"{len(runs)} error runs in {seconds:.0f} s ({closed} partly closed), longest {longest_s:.2f} s"


def _sleeps_row(tally: _Tally, source: str, errors: Errors, target: str) -> Row:
    median_s, slowest_s = np.percentile(tally.delays_s or [np.nan], [50, 100])
    return Row(
        f"SIMULATED: sleeps, with {source} errors",
        f"asleep after {median_s:.1f} s, at worst {slowest_s:.1f} s",
        f"on closed eyes: {_describe([errors])}",
        f"{len(tally.delays_s)} of {tally.sleeps} asleep, {tally.only_fatigued} only fatigued",
        target,
    )


def _simulate(measured: Measured, hours: float, error_gain: float) -> list[Row]:
    tally, infrared = _Tally(), _Tally()
    with progress_bar("Simulating", hours) as show:
        while tally.rested_hours < hours:
            seed = tally.sleeps
            tally.play(RestedShift(seed, _SHIFT_S, measured, measured.closed_errors, error_gain))
            infrared.play(RestedShift(seed, _SLEEP_TRIAL_S, measured, measured.infrared_errors, error_gain))
            show(tally.rested_hours)
    false = tally.false_episodes
    return [
        Row(
            "SIMULATED: false episodes",
            f"{false.total()} in {tally.rested_hours:.0f} h {dict(false)}; {tally.false_sleeps} asleep",
            f"on open eyes: {_describe(list(measured.open_errors.values()))}",
            f"{24 * false.total() / tally.rested_hours:.2f} per 24 h",
            "at most 1 per 24 h",
        ),
        _sleeps_row(tally, "ZJU", measured.closed_errors, "all"),
        _sleeps_row(infrared, "infrared", measured.infrared_errors, ""),
    ]


def run(hours: float, error_gain: float) -> list[Row]:
    measured = measure_recordings()
    real = [
        Row(
            f"Real: {name}",
            ", ".join(count.episodes),
            "",
            f"{len(count.episodes)} in {count.hours:.3f} h",
            "",
        )
        for name, count in measured.counts.items()
    ]
    return _simulate(measured, hours, error_gain) + real


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=1000)
    parser.add_argument("--error-gain", type=float, default=1, help="multiplies the rate of runs of error")
    print_rows(run(**vars(parser.parse_args())))
