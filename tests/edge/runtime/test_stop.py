import subprocess
import sys

# `timeout` signals the process and then its group, so one signal can come at any line of a handler.
SIGNALLED_TWICE = """
import signal, sys
from towerwatch.runtime.live import stop_on_signals

def signal_again(*_):
    signal.raise_signal(signal.SIGTERM)
    return signal_again

with stop_on_signals() as stop:
    handler = signal.getsignal(signal.SIGTERM)
    sys.settrace(signal_again)
    handler(signal.SIGTERM, None)
    sys.settrace(None)
    print(stop.is_set())
"""


def test_a_second_signal_during_the_first_does_not_hang_the_stop():
    result = subprocess.run(
        [sys.executable, "-c", SIGNALLED_TWICE], capture_output=True, text=True, timeout=20
    )
    assert result.stdout == "True\n"
