import re
import shutil
import subprocess
from pathlib import Path

import pytest

UNIT = Path(__file__).parents[2] / "systemd/towerwatch@.service"

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments, UNIT], capture_output=True, text=True, check=True)


@needs_systemd
def test_the_unit_verifies():
    assert "towerwatch" not in analyze("verify").stderr


@needs_systemd
def test_its_exposure_is_under_3():
    assert (
        float(re.search(r"exposure level for \S+ ([\d.]+)", analyze("security", "--offline=true").stdout)[1])
        < 3
    )


def test_hardening_lets_cameras_serial_ports_and_the_gpu_through():
    lines = UNIT.read_text().splitlines()
    assert not [line for line in lines if line.startswith(("PrivateDevices", "PrivateTmp"))]
    assert {"DeviceAllow=char-* rw", "SupplementaryGroups=video dialout render"} <= set(lines)
    assert any(line.startswith("RestrictAddressFamilies") and "AF_BLUETOOTH" in line for line in lines)


def test_it_reads_keys_and_the_clocks_state_as_they_are_now():
    lines = UNIT.read_text().splitlines()
    assert not [line for line in lines if line.startswith(("LoadCredential", "ProtectClock"))]
    assert "SystemCallFilter=adjtimex clock_adjtime" in lines
