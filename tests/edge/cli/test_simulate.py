import subprocess

import pytest

from tests.support.broker import Collector
from tests.support.commands import command_line
from towerwatch.cli.simulate import simulate
from towerwatch.errors import InputError


def test_it_brings_its_own_broker_and_stops_cleanly():
    arguments = command_line("simulate", "--consoles", 2)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as fleet:
        try:
            with Collector(fleet.stdout.readline().split()[-1]) as feed:
                for console in ("sim-0001", "sim-0002"):
                    assert feed.wait_for("state", lambda state, console=console: state["console"] == console)[
                        "simulated"
                    ]
        finally:
            fleet.terminate()
        assert fleet.stderr.read() == ""
    assert fleet.returncode == 0


@pytest.mark.parametrize(("consoles", "words"), [(0, "from 1"), (10**6, "from 1"), (500, "--broker")])
def test_sizes_that_cannot_work_are_refused(consoles, words):
    with pytest.raises(InputError, match=words):
        simulate(consoles)
