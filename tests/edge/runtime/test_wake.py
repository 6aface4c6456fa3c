import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.commands import assert_refused, command_line, run, wait_until
from tests.support.console import running_console, write_clip
from tests.support.feed import state
from towerwatch.runtime.wake import WakeOutput
from towerwatch.simulator.shift import Shift

SLEEP = Shift((("rested", 1.0), ("eyes_shut", 40.0)))


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def wake_setting(path):
    return "--set", f"wake.command={json.dumps([str(path), 'two words; $HOME'])}"


@pytest.mark.parametrize("broker", [(), ("--broker", "mqtt://127.0.0.1:1")], ids=["no broker", "broker down"])
def test_a_sleep_is_nudged_and_then_alarmed_and_a_stop_ends_it(tmp_path, broker):
    log = tmp_path / "log"
    command = script(tmp_path / "wake", f'echo "$1|$2" >> {log}')
    with running_console(
        "--camera", write_clip(tmp_path / "a.avi", SLEEP), *broker, *wake_setting(command)
    ) as console:
        wait_until(lambda: log.exists() and "alarm" in log.read_text(), 60)
        assert console.end(signal.SIGTERM) == 0
    arguments, signals = zip(*(line.split("|") for line in log.read_text().splitlines()), strict=True)
    assert (signals[:3], set(signals[3:]), set(arguments)) == (
        ("off", "nudge", "alarm"),
        {"off"},
        {"two words; $HOME"},
    )


@pytest.mark.parametrize("body", ["exit 3", "sleep 600", None], ids=["fails", "hangs", "missing"])
def test_a_broken_command_is_an_equipment_alarm_and_holds_nothing_up(tmp_path, body):
    command = script(tmp_path / "wake", body) if body else tmp_path / "wake"
    with running_console(
        "--camera", write_clip(tmp_path / "a.avi", SLEEP), *wake_setting(command)
    ) as console:
        assert console.wait_for("state", lambda state: state["state"] == "asleep")["uptime_s"] < 10
        fault = console.wait_for("event", lambda event: "wake_failed" in event["reasons"])
        console.end(signal.SIGTERM)
    assert (fault["category"], fault["subject"]) == ("equipment", "monitoring")


def test_an_output_that_works_again_gets_the_current_signal(tmp_path, monkeypatch):
    monkeypatch.setattr("towerwatch.runtime.wake._RETRY_S", 0.05)
    with WakeOutput([str(tmp_path / "wake")]) as output:
        output.publish(state(name="asleep"))
        wait_until(lambda: output.problem)
        script(tmp_path / "draft", f"echo $1 > {tmp_path}/log").rename(tmp_path / "wake")
        wait_until(lambda: not output.problem)
        assert (tmp_path / "log").read_text() == "alarm\n"


def test_check_tries_it_and_a_shell_line_is_refused(tmp_path):
    for body, status in ((f"echo $2 >> {tmp_path}/log", "pass"), ("exit 1", "fail")):
        checks = json.loads(
            run("check", "--camera", "sim", "--json", *wake_setting(script(tmp_path / "w", body))).stdout
        )
        assert [check["status"] for check in checks["checks"] if check["check"] == "wake output"] == [status]
    assert (tmp_path / "log").read_text().split() == ["nudge", "alarm", "off"]
    assert_refused(run("run", "--camera", "sim", "--set", "wake.command=beep -f 880"), "no shell")


def test_a_terminal_rings(tmp_path):
    screen, terminal = pty.openpty()
    line = command_line("run", "--camera", write_clip(tmp_path / "a.avi", SLEEP))
    with subprocess.Popen(line, stdout=terminal, env=os.environ | {"TERM": "xterm"}) as console:
        shown = b""
        while b"ASLEEP" not in shown:
            shown += os.read(screen, 65_536)
        console.kill()
    assert shown.index(b"NORMAL") < shown.index(b"\a")
    for descriptor in (screen, terminal):
        os.close(descriptor)


@pytest.mark.parametrize(("recipe", "program"), [(0, "speaker-test"), (1, "gpioset")])
def test_the_manuals_recipes_hold_a_signal_until_the_next(tmp_path, monkeypatch, recipe, program):
    manual = (Path(__file__).parents[3] / "docs/waking.md").read_text()
    command = script(tmp_path / "wake", re.findall(r"```sh\n#!/bin/sh\n(.*?)```", manual, re.DOTALL)[recipe])
    log = tmp_path / "log"
    log.touch()
    script(tmp_path / program, f'echo "$$ $*" >> {log}\ncase "$*" in *=0) ;; *) exec sleep 600 ;; esac')
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))

    def running():
        pids = (int(line.split()[0]) for line in log.read_text().splitlines() if not line.endswith("=0"))
        return [pid for pid in pids if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"]

    with WakeOutput([str(command)]) as output:
        output.publish(state(nudge=True))
        nudging = wait_until(running)
        output.publish(state(name="asleep"))
        wait_until(lambda: len(now := running()) == 1 and now != nudging)
    wait_until(lambda: not running())
    assert output.problem is None
