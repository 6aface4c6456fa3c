"""The procedures of docs/installing.md, with the real installer below a scratch root and a real broker."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bundle import checksum_line
from tests.support.broker import Collector, Mosquitto
from tests.support.certificates import Authority
from tests.support.commands import run, wait_until
from tests.support.console import running_console
from tests.support.fake_serial import FakeSerialTracker
from tests.support.feed import publisher, state
from tests.systemd.test_bundle import install, make_bundle
from towerwatch.bus import uplink
from towerwatch.check.broker import probe_broker
from towerwatch.cli.site import site as site_commands
from towerwatch.config import load_console

SHIPPED = Path(__file__).parents[2] / "systemd"
RELEASED = Path(__file__).parents[1] / "released/0.1.0"
SITE = """{top}
[broker]
url = "mqtts://127.0.0.1:{port}"
ca_file = "credentials/ca.pem"
cert_file = "credentials/{{console}}.pem"
key_file = "credentials/{{console}}.key"
[consoles.c1]
[consoles.c2]
"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return make_bundle(tmp_path_factory.mktemp("bundle") / "towerwatch-2", "2")


class Desk:
    """The folder from which a site is looked after."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.config, self.credentials = folder, folder / "site.toml", folder / "credentials"
        self.port = 8883
        self.write()

    def write(self, top='gaze = "sim"'):
        self.config.write_text(SITE.format(top=top, port=self.port))

    def site(self, *arguments):
        result = CliRunner().invoke(site_commands, [*map(str, arguments), "--config", str(self.config)])
        return result.exit_code, f"{result.output}{result.exception or ''}"

    @contextmanager
    def broker(self):
        assert self.site("issue")[0] == 0
        conf = (SHIPPED / "mosquitto.conf").read_text().replace("listener 8883\n", "")
        conf = conf.replace("/etc/mosquitto/towerwatch.acl", str(SHIPPED / "mosquitto.acl"))
        conf = conf.replace("/etc/mosquitto/certs", str(self.credentials)).replace("#crlfile", "crlfile")
        with Mosquitto(self.folder, f"{conf}persistence_location {self.folder}/") as broker:
            self.port, self.url = broker.port, broker.url.replace("mqtt:", "mqtts:")
            self.write()
            yield broker

    def login(self, name):
        paths = (self.credentials / file for file in ("ca.pem", f"{name}.pem", f"{name}.key"))
        return dict(zip(("ca_file", "cert_file", "key_file"), paths, strict=True))

    def alarm_system(self):
        files = map(str, self.login("alarm-system").values())
        return Collector(self.url, session="alarms", prepare=lambda client: client.tls_set(*files))

    def probe(self, console):
        return probe_broker(load_console(self.config, console).broker, "local", console)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path / "desk")


def change(root, *arguments):
    line = [root / "usr/local/sbin/towerwatch-install", "--root", root, *arguments]
    return subprocess.run(line, capture_output=True, text=True)


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_a_sleep_arrives_after_a_renewal_under_a_running_console_and_a_restart_of_the_broker(
    desk, bundle, tmp_path
):
    root, given = tmp_path / "box", ("--credentials", desk.credentials)
    with desk.broker() as broker, FakeSerialTracker(tmp_path) as glasses, desk.alarm_system() as alarms:
        desk.write(f'gaze = "serial:{glasses.port}"')
        glasses.rest_of_line = "10.5,-2,3.4,3.6,0.9,0.8,1"
        assert install(bundle, root, "--config", desk.config, "--console", "c1", *given).returncode == 0
        held = {
            path.name: path.stat().st_mode & 0o777 for path in contents(root / "etc/towerwatch/credentials")
        }
        assert held == dict.fromkeys(("ca.pem", "c1.pem", "c1.key"), 0o640)

        with running_console("--config", root / "etc/towerwatch/site.toml", "--console", "c1"):
            boot_id = alarms.wait_for("state", lambda state: state["state"] == "normal")["boot_id"]
            # With the old certificate revoked, only the new one can bring the sleep.
            assert desk.site("revoke", "c1")[0] == 0
            assert desk.site("issue")[1].count("is valid until") == 1
            assert change(root, *given).returncode == 0
            broker.kill()
            broker.start()
            glasses.rest_of_line = "10.5,-2,3.4,3.6,0.02,0.02,1"
            assert alarms.wait_for("event", lambda event: event["state"] == "asleep")["boot_id"] == boot_id

            sent = subprocess.run(
                [root / "usr/local/bin/towerwatch", "send", "ack"],
                capture_output=True,
                env=os.environ | {"STATE_DIRECTORY": str(tmp_path / "state/towerwatch")},
            )
            assert sent.stdout.startswith(b"c1 took"), sent.stderr
            alarms.wait_for("health", lambda health: health["certificate_expiry"])
            code, table = desk.site("status")
    first, second = table.splitlines()[1:3]
    assert (code, "site file" in first, first.split()[0], second.split()) == (1, False, "c1", ["c2", "stale"])


@pytest.mark.parametrize("slip", ["the key was forgotten", "another authority signed it"])
def test_a_renewal_that_went_wrong_is_an_alarm_and_costs_no_feed(desk, tmp_path, slip, monkeypatch):
    monkeypatch.setattr(uplink, "_REVIEW_LOGIN_EVERY_S", 0.2)
    with desk.broker() as broker, publisher(desk.url, tmp_path, **desk.login("c1")) as console:
        wait_until(lambda: console.connected)
        certificate, key = Authority(tmp_path).issue("c1")
        for path in (certificate,) if "key" in slip else (certificate, key):
            shutil.copy(path, desk.credentials)
        wait_until(lambda: console.publish(state()) or console.faults["login_unusable"])
        broker.kill()
        wait_until(lambda: not console.connected)
        broker.start()
        wait_until(lambda: console.connected)
        desk.site("issue", "--renew")
        wait_until(lambda: console.publish(state()) or not console.faults["login_unusable"])


def test_revoking_shuts_out_each_certificate_of_that_holder_even_under_an_authority_from_openssl(
    desk, tmp_path
):
    desk.credentials.mkdir()
    Authority(desk.credentials).issue("c2")
    earlier = shutil.copytree(desk.credentials, tmp_path / "earlier")
    with desk.broker() as broker:
        first = shutil.copytree(desk.credentials, tmp_path / "first")
        assert desk.site("issue")[1] == "No certificate is due\n"
        assert desk.site("issue", "--renew")[1].count("is valid until") == 5
        assert desk.site("revoke", "c1")[0] == 0
        broker.kill()
        broker.start()
        assert desk.probe("c1")
        for name, source in (("c1.*", first), ("c[a2].*", earlier)):
            for path in source.glob(name):
                shutil.copy(path, desk.credentials)
        assert desk.probe("c1") and not desk.probe("c2")


def test_a_retired_console_leaves_nothing_on_the_broker_and_cannot_return(desk, tmp_path):
    with desk.broker() as broker:
        with publisher(desk.url, tmp_path, **desk.login("c1")) as console, desk.alarm_system() as alarms:
            wait_until(lambda: console.connected and alarms.payloads("availability"))
            assert "still online" in desk.site("retire", "c1")[1]
        assert desk.site("retire", "c1")[0] == 0
        desk.config.write_text(desk.config.read_text().replace("[consoles.c1]", ""))
        assert "c1" not in desk.site("status")[1]
        desk.write()
        broker.kill()
        broker.start()
        assert desk.probe("c1")


def test_one_command_changes_every_box_and_rollback_undoes_the_last_change(
    desk, bundle, tmp_path, monkeypatch
):
    boxes, programs = tmp_path / "boxes", tmp_path / "bin"
    programs.mkdir()
    (programs / "python{}.{}".format(*sys.version_info)).symlink_to(Path(sys.executable).resolve())
    (programs / "sudo").write_text('#!/bin/sh\nshift\nexec "$@"')
    (programs / "ssh").write_text(
        f'#!/bin/sh\nexport DESTDIR={boxes}/$4\n[ -d "$DESTDIR" ] || exit 255\n'
        'PATH=$DESTDIR/usr/local/sbin:$PATH exec sh -c "$5"'
    )
    for program in ("sudo", "ssh"):
        (programs / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    with tarfile.open(tmp_path / "bundle.tar", "w") as archive:
        archive.add(bundle, bundle.name)
    (box := boxes / "c2").mkdir(parents=True)
    installed, first = box / "etc/towerwatch/site.toml", desk.config.read_text()

    desk.site("issue")
    code, told = desk.site("push", "--bundle", tmp_path / "bundle.tar")
    assert (code, told.splitlines()[-3:-1]) == (1, ["In order: c2", "Not reached: c1"])
    assert {path.name for path in contents(installed.with_name("credentials"))} == {
        "ca.pem",
        "c2.pem",
        "c2.key",
    }

    desk.write('gaze = "sim"\npolicy.sleep_s = 4')
    assert desk.site("push", "--console", "c2")[0] == 0
    second = installed.read_text()
    assert "sleep_s = 4" in second

    desk.write('gaze = "sim"\nwake.command = ["/absent"]')
    assert "c2 did not take it" in desk.site("push", "--console", "c2")[1]
    desk.config.write_text(first.replace("[consoles.c2]", ""))
    refusal = change(box, "--config", desk.config)
    assert (refusal.returncode, "has no console 'c2'" in refusal.stderr) == (2, True)
    assert installed.read_text() == second

    installed.write_text(second.replace("= 4", "= 5"))
    assert (change(box, "--rollback").returncode, installed.read_text()) == (0, second)
    desk.write()
    assert desk.site("issue", "--renew")[0] == 0
    old = contents(installed.with_name("credentials"))
    assert change(box, "--credentials", desk.credentials).returncode == 0
    assert contents(installed.with_name("credentials")) != old
    assert change(box, "--rollback").returncode == 0
    assert (contents(installed.with_name("credentials")), installed.read_text()) == (old, second)


def released_bundle(folder):
    """0.1.0's own installer and service files, around the stand-in wheel."""
    make_bundle(folder, "1")
    shutil.rmtree(folder / "service")
    shutil.copytree(RELEASED / "systemd", folder / "service")
    (folder / "service/install.sh").rename(folder / "install.sh")
    (folder / "lib").mkdir(exist_ok=True)
    (folder / "SHA256SUMS").unlink()
    sums = "".join(checksum_line(path, folder) for path in sorted(contents(folder)))
    (folder / "SHA256SUMS").write_text(sums)
    return folder


def test_a_box_from_0_1_0_upgrades_rolls_back_and_uninstalls_with_its_data_whole(bundle, tmp_path):
    root, site = tmp_path / "box", tmp_path / "site.toml"
    settings, state = root / "etc/towerwatch", root / "var/lib/towerwatch"
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as feed:
        first = (
            f'eeg = "sim"\ngaze = "sim"\nbroker = "{broker.url}"\nstate_dir = "{state}"\n[consoles.test]\n'
        )
        site.write_text(first)
        assert install(released_bundle(tmp_path / "old"), root, "--config", site).returncode == 0
        (state / "local/test").mkdir(parents=True)
        shutil.copy(RELEASED / "outbox.sqlite3", state / "local/test")
        shutil.copy(RELEASED / "signals.mcap", state)
        shutil.copy(RELEASED / "sim01.onnx", settings / "calibrations")
        stored = contents(state, settings / "calibrations")

        site.write_text(f'models.calibrations = "calibrations"\nrecording.path = "{state}"\n{first}')
        upgrade = install(bundle, root, "--config", site, "--console", "test")
        assert upgrade.returncode == 0, upgrade.stdout + upgrade.stderr
        assert contents(state, settings / "calibrations") == stored
        with running_console("--config", settings / "site.toml") as console:
            feed.wait_for("event", lambda event: event["phase"] == "cleared")
            assert run("send", "handover", "sim01", "--config", settings / "site.toml").returncode == 0
            assert "sim01 is in use" in console.process.stderr.readline()
    assert [event["phase"] for event in feed.payloads("event")[:3]] == ["raised", "escalated", "cleared"]
    assert run("replay", state / "signals.mcap").returncode == 0
    with closing(sqlite3.connect(state / "local/test/outbox.sqlite3")) as outbox:
        assert outbox.execute("PRAGMA user_version").fetchone() == (1,)

    assert change(root, "--rollback").returncode == 0
    assert (root / "opt/towerwatch/current").readlink().name.startswith("1-")
    assert (settings / "site.toml").read_text() == first
    assert "LoadCredential" in (root / "etc/systemd/system/towerwatch@.service").read_text()

    kept = contents(state, settings)
    assert change(root, "--uninstall").returncode == 0
    assert contents(root) == kept
    assert install(bundle, root, "--uninstall", "--purge").returncode == 0
    assert contents(root) == {}
