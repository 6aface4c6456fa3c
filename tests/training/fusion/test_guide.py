"""The guide's own commands, from simulated recordings to an alarm."""

import json
import re
import shlex
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.support import commands
from towerwatch_export.cli import main as export
from towerwatch_training.cli import main as train
from towerwatch_training.fusion import loading

GUIDE = Path(__file__).parents[3] / "docs/training-fusion.md"
PROGRAMS = {"towerwatch-train": train, "towerwatch-export": export}


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Trains and exports in this process, which saves importing torch again and again."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")

    def run(line, status=0):
        program, *arguments = shlex.split(line)
        # `towerwatch` needs its own: it ends the whole process if any other thread is alive.
        if program not in PROGRAMS:
            return commands.run(*arguments, program=program, check=True).stdout
        monkeypatch.setattr(sys, "argv", [program, *arguments])
        with pytest.raises(SystemExit) as ending:
            PROGRAMS[program]()
        output = capsys.readouterr()
        assert ending.value.code == status, output.err
        return output.err if status else output.out

    return run


def test_the_guide_leads_to_an_alarm_for_the_calibrated_controller(shell, monkeypatch):
    # Four commands load the same recordings; once is enough.
    load = loading.load_dataset
    once = cache(lambda path, baseline_s: load([path], baseline_s))
    monkeypatch.setattr(loading, "load_dataset", lambda inputs, baseline_s, _: once(*inputs, baseline_s))
    *steps, replay = "".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)).splitlines()
    printed = "".join(shell(step) for step in steps)
    assert "It may raise an alarm while sim01 is in the seat" in printed
    report = Path("fusion-report.html").read_text()
    for part in ("This data is simulated", "calibration 40%", "Gate weights", "eeg_abs_alpha", "<img"):
        assert part in report

    # The simulated lids alone would raise the alarm, so their threshold is put out of reach.
    messages = map(json.loads, shell(f"{replay} --json --set policy.perclos_threshold=0.9").splitlines())
    states = [message["payload"] for message in messages if message["topic"].endswith("/state")]
    assert {state["state"] for state in states if state["uptime_s"] < 300} <= {"unknown", "normal"}
    assert (states[-1]["state"], states[-1]["reasons"]) == ("fatigued", ["fusion"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("towerwatch-train fusion train missing.csv", "missing.csv does not exist"),
        ("towerwatch-train fusion train .", "holds no .mcap"),
        ("towerwatch-train fusion evaluate . --report nowhere/report.html", "cannot be written"),
        ("towerwatch-train fusion calibrate site.pt . --controller 'Ann Lee'", "is not an id"),
        ("towerwatch-export fusion site.pt", "site.pt does not exist"),
    ],
)
def test_bad_input_gets_one_line(shell, line, cause):
    (message,) = shell(line, status=2).splitlines()
    assert cause in message
