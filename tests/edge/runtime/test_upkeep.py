"""What will soon fail is an equipment alarm, and none of it keeps a console from watching."""

import json
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest

from tests.support.broker import free_port
from tests.support.certificates import Authority
from tests.support.commands import assert_refused, run, wait_until
from tests.support.console import running_console, write_clip
from tests.support.feed import publisher
from tests.support.stories import COVERED, OPEN, Story
from towerwatch.config import load_console
from towerwatch.inputs import BoxTrouble
from towerwatch.runtime import health
from towerwatch.runtime.models import Models
from towerwatch.runtime.pipeline import Pipeline


@pytest.fixture
def meter():
    return health.HealthMeter(Pipeline(load_console(None, None, {"camera": "0"}), Models(), 0.0), None)


def standing(meter, now_s, wall_time_s=1.8e9, console=None):
    meter.measure(now_s, wall_time_s, {}, console)
    return [fault for fault, stands in meter.faults.items() if stands]


def test_a_missing_certificate_stops_neither_sensing_nor_waking(tmp_path):
    site = tmp_path / "site.toml"
    wake = ["sh", "-c", f'echo "$0" >> {tmp_path}/woken']
    site.write_text(
        f'camera = "{write_clip(tmp_path / "sleep.avi")}"\nwake.command = {json.dumps(wake)}\n'
        f'[broker]\nurl = "mqtts://127.0.0.1:{free_port()}"\ncert_file = "absent.pem"'
    )
    with running_console("--config", site) as console:
        console.wait_for("event", lambda event: "login_unusable" in event["reasons"])
        told = console.wait_for("health")
        wait_until(lambda: "alarm" in (tmp_path / "woken").read_text())
        report = json.loads(run("check", "--config", site, "--running", "--json").stdout)
    assert told["site_sha256"] == sha256(site.read_bytes()).hexdigest()
    assert told["outbox_depth"] >= 1 and told["disk_free_mb"] > 0
    statuses = {finding["check"]: finding["status"] for finding in report["checks"]}
    assert (statuses["service"], statuses["camera"], statuses["broker"]) == ("pass", "pass", "fail")


@pytest.mark.parametrize("records", [False, True])
def test_a_rating_that_nothing_would_keep_is_refused(tmp_path, records):
    full = ["--record", tmp_path, "--set", "recording.max_mb=0.001"] * records
    with running_console("--camera", "sim", *full) as console:
        console.wait_for("state", lambda state: state["equipment_alarms"] or not records)
        refusal = run("send", "rating", "4", "--scale", "kss")
    assert_refused(refusal, "would be lost", "max_mb" if records else "--record")


def test_a_certificate_is_an_alarm_in_its_last_30_days(meter, tmp_path):
    certificate, key = Authority(tmp_path).issue("c1", days=40)
    now = datetime.now(UTC)
    with publisher(
        f"mqtts://127.0.0.1:{free_port()}", tmp_path, cert_file=certificate, key_file=key
    ) as console:
        wait_until(lambda: console.problem)
        assert (meter.measure(1, now.timestamp(), {}, console).certificate_expiry - now).days == 39
        for days, faults in ((9, []), (11, ["certificate_expiring"])):
            assert standing(meter, days, (now + timedelta(days)).timestamp(), console) == faults


def test_a_low_disk_and_a_day_without_time_are_alarms(meter, monkeypatch):
    monkeypatch.setattr(health, "clock_is_synchronised", lambda: False)
    assert standing(meter, 80_000) == []
    assert standing(meter, 90_000) == ["clock_unsynchronised"]
    monkeypatch.setattr(health, "clock_is_synchronised", lambda: True)
    monkeypatch.setattr(health, "LEAST_FREE_MB", 1e12)
    assert standing(meter, 91_000) == ["disk_low"]


def test_a_fault_that_stands_for_weeks_hides_no_other():
    story = Story(5).play(5, OPEN)
    story.take(BoxTrouble(story.now_s, ("certificate_expiring",)))
    for _ in range(2):
        story.play(45, COVERED).play(100, OPEN)
    assert story.phases("monitoring") == ["raised", "escalated", "escalated"]
    assert [alarm.reasons for alarm in story.last.equipment_alarms] == [("certificate_expiring",)]
