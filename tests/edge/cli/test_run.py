import os
import pty
import re
import shutil
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.support.broker import BROKER_KINDS, Collector, Mosquitto, retained, running_broker
from tests.support.commands import assert_refused, command_line, run
from tests.support.console import payloads, running_console, write_clip
from towerwatch.simulator.shift import Shift

LONG_SLEEP = Shift((("rested", 2.0), ("eyes_shut", 15.0)))


def is_state(name):
    return lambda state: state["state"] == name


def test_the_demo_goes_from_normal_through_fatigued_to_asleep():
    result = run("demo", "--seconds", 18, "--json")
    assert result.returncode == 0, result.stderr
    states = payloads(result.stdout.splitlines(), "state")
    seen = list(dict.fromkeys(state["state"] for state in states))
    assert seen == ["unknown", "normal", "fatigued", "asleep"]
    assert all(state["simulated"] for state in states)
    assert any(state["fatigue_probability"] is not None for state in states)
    assert payloads(result.stdout.splitlines(), "availability") == ["online", "stopped"]


@pytest.mark.parametrize("kind", BROKER_KINDS)
def test_a_sleep_in_a_file_reaches_a_subscriber_and_sigterm_says_stopped(kind, tmp_path):
    clip = write_clip(tmp_path / "sleep.avi", LONG_SLEEP)
    with running_broker(kind, tmp_path) as url, Collector(url) as subscriber:
        with running_console("--camera", clip, "--broker", url, "--console", "t1") as console:
            asleep = subscriber.wait_for("state", is_state("asleep"), timeout_s=60)
            health = subscriber.wait_for("health")
            assert console.end(signal.SIGTERM) == 0
        subscriber.wait_for("availability", lambda word: word == "stopped")
        left = retained(url)
    assert (asleep["console"], asleep["simulated"], asleep["fatigue_probability"]) == ("t1", False, None)
    assert len(health["model_sha256"]["eyes"]) == 64
    assert left["towerwatch/v1/local/t1/state"]["state"] == "unknown"
    assert left["towerwatch/v1/local/t1/availability"] == "stopped"


def test_an_alarm_open_at_a_crash_is_closed_after_the_restart(tmp_path):
    clip = write_clip(tmp_path / "sleep.avi", LONG_SLEEP)
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as subscriber:
        with running_console("--camera", clip, "--broker", broker.url):
            raised = subscriber.wait_for("event", lambda event: event["state"] == "asleep", timeout_s=60)
        subscriber.wait_for("availability", lambda word: word == "offline")
        with running_console("--camera", "sim", "--broker", broker.url):
            cleared = subscriber.wait_for("event", lambda event: event["phase"] == "cleared", timeout_s=60)
    assert (cleared["id"], cleared["reasons"]) == (raised["id"], ["restart"])


def test_an_absent_sensor_is_a_fault_with_a_fix_and_the_others_carry_on(tmp_path):
    clip = write_clip(tmp_path / "sleep.avi", LONG_SLEEP)
    with running_console("--camera", clip, "--gaze", f"serial:{tmp_path}/absent") as console:
        gaze = console.wait_for("state", is_state("asleep"))["sensors"]["gaze"]
        assert console.wait_for("event", lambda event: event["subject"] == "gaze")["category"] == "equipment"
    assert gaze["status"] == "lost"
    assert "absent" in gaze["detail"]


def test_a_killed_recording_loses_at_most_two_seconds_and_replays_the_same(tmp_path):
    path = tmp_path / "shift.mcap"
    with running_console("--camera", "sim", "--eeg", "sim", "--gaze", "sim", "--record", path) as console:
        console.wait_for("state")
        assert run("send", "rating", "3", "--scale", "kss").returncode == 0
        console.wait_for("state", lambda state: state["uptime_s"] > 10)
    live = payloads(console.lines, "state")
    result = run("replay", path, "--json")
    replayed = payloads(result.stdout.splitlines(), "state")
    assert "cut short" in result.stderr
    assert len(replayed) >= len([state for state in live if state["uptime_s"] < live[-1]["uptime_s"] - 2])
    for state in live + replayed:
        del state["fatigue_probability"], state["gate"], state["indices"]
    assert replayed == live[: len(replayed)]
    assert run("report", path).returncode == 0
    assert "KSS rating 3" in path.with_suffix(".html").read_text()


def test_systemd_hears_ready_then_the_watchdog_then_stopping():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0towerwatch-test-{os.getpid()}")
        manager.settimeout(60)
        environment = os.environ | {
            "NOTIFY_SOCKET": f"@towerwatch-test-{os.getpid()}",
            "WATCHDOG_USEC": "400000",
        }
        with running_console("--gaze", "sim", env=environment) as console:
            assert [manager.recv(64) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            console.process.terminate()
            while (news := manager.recv(64)) == b"WATCHDOG=1":
                pass
    assert news == b"STOPPING=1"


def test_a_terminal_shows_a_live_status_with_advice(tmp_path):
    clip = write_clip(tmp_path / "empty.avi", Shift((("away", 20.0),)))
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command_line("run", "--camera", clip), stdout=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while not all(
            words in shown for words in (b"UNKNOWN", b"PERCLOS", b"10 Hz", b"No face in the picture")
        ):
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert process.returncode == 0


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_run_contacts_nothing_but_its_broker(tmp_path):
    trace, environment = tmp_path / "trace", os.environ | {"HOME": str(tmp_path)}
    del environment["ORT_DISABLE_TELEMETRY"]
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as subscriber:
        line = command_line("run", "--camera", "sim", "--eeg", "sim", "--gaze", "sim", "--broker", broker.url)
        tracer = ["strace", "-f", "--seccomp-bpf", "-o", trace, "-e", "trace=connect,sendto,sendmsg,bind"]
        options = {"stdout": subprocess.DEVNULL, "env": environment, "start_new_session": True}
        with subprocess.Popen([*tracer, *line], **options) as process:
            try:
                subscriber.wait_for(
                    "state", lambda state: state["fatigue_probability"] is not None, timeout_s=90
                )
            finally:
                os.killpg(process.pid, signal.SIGTERM)
    addresses = set(re.findall(r"sa_family=AF_INET6?, ([^}]*)", trace.read_text()))
    # paho binds its outgoing socket to any free port.
    addresses.discard('sin_port=htons(0), sin_addr=inet_addr("0.0.0.0")')
    assert addresses == {f'sin_port=htons({urlsplit(broker.url).port}), sin_addr=inet_addr("127.0.0.1")'}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no sensor"),
        (["--camera", "absent.avi"], "absent.avi"),
        (["--gaze", "sim", "--set", "policy.slep_s=2"], "policy.sleep_s"),
        (["--gaze", "sim", "--broker", "localhost"], "mqtt://HOST:PORT"),
        (["--gaze", "sim", "--record", __file__], "exists already"),
        (["--gaze", "sim", "--record", "absent/shift.mcap"], "cannot be written"),
        (["--camra", "0"], "--camera"),
    ],
)
def test_bad_input_is_one_line(arguments, words):
    result = run("run", "--json", *arguments, timeout=60)
    assert_refused(result, words)
    assert result.stdout == ""
