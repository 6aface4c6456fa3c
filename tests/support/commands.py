"""Running the installed commands as a user would."""

import subprocess
import sys
import time
from pathlib import Path


def command_line(*arguments, program="towerwatch"):
    return [str(Path(sys.executable).with_name(program)), *map(str, arguments)]


def run(*arguments, program="towerwatch", **options):
    return subprocess.run(
        command_line(*arguments, program=program), capture_output=True, text=True, **options
    )


def assert_refused(result, *words):
    assert result.returncode == 2, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


def wait_until(condition, timeout_s=30):
    """Return the condition's first true value. The timeout is generous: it only bounds a failure."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.01)
    return value
