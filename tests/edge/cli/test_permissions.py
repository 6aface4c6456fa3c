"""What lies in a folder that may not be entered is not called missing."""

import os
import subprocess

import pytest

from tests.support.commands import assert_refused, command_line

# Root could enter any folder.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


@pytest.mark.parametrize(
    "line",
    [
        "check --config credentials/site.toml",
        "replay --camera credentials/clip.avi",
        "replay --gaze credentials/gaze.csv",
        "replay --camera sim --set models.eyes=credentials/eyes.tflite",
        "replay --eeg sim --set models.calibrations=credentials",
        "replay --eeg sim --set models.calibrations=credentials/models",
        "report credentials/shift.mcap",
        "trial credentials/weeks",
        "send ack --set state_dir=credentials",
        "site push --config site.toml --host 127.0.0.1",
    ],
)
def test_the_refusal_names_the_permission(tmp_path, line):
    (tmp_path / "site.toml").write_text("camera = 'sim'\n[consoles.c1]")
    (shut := tmp_path / "credentials").mkdir(0)
    # With nothing on the PATH, no ssh could be started.
    command = [*UNPRIVILEGED, "env", f"PATH={shut}", *command_line(*line.split())]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    shut.rmdir()
    assert_refused(result, "credentials", "Permission denied")
