"""Wakes the controller through the site's own command, which never holds up the loop."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from towerwatch.messages import Message, State

log = logging.getLogger(__name__)

Signal = Literal["nudge", "alarm", "off"]

TIMEOUT_S = 2.0
# A command that is slower than this does not get to delay the next signal.
_GIVES_WAY_AFTER_S = 0.4
_RETRY_S = 5.0
_POLL_S = 0.01


def signal_for(state: State) -> Signal:
    return "alarm" if state.state == "asleep" else "nudge" if state.nudge else "off"


def give_signal(
    command: Sequence[str], wanted: Signal, superseded: Callable[[], bool] = lambda: False
) -> str | None:
    """Run the command to its end, and say what went wrong. What it starts in the background lives on."""
    try:
        quiet = subprocess.DEVNULL
        child = subprocess.Popen([*command, wanted], stdin=quiet, stdout=quiet, start_new_session=True)
    except (OSError, ValueError) as error:
        return f"{command[0]} cannot be run ({getattr(error, 'strerror', error)}); check its path and mode"
    started_s = time.monotonic()
    while (status := child.poll()) is None:
        ran_s = time.monotonic() - started_s
        if ran_s >= TIMEOUT_S or (ran_s > _GIVES_WAY_AFTER_S and superseded()):
            with suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(child.pid, signal.SIGKILL)
                child.wait(_GIVES_WAY_AFTER_S)
            hung = f"{command[0]} {wanted} did not end within {TIMEOUT_S:g} s; have it play in the background"
            return hung if ran_s >= TIMEOUT_S else None
        time.sleep(_POLL_S)
    return f"{command[0]} {wanted} exited with {status}; run it by hand as this user" if status else None


class WakeOutput:
    """Gives `off` on entering and on leaving. Only the newest signal waits."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._changed = threading.Condition()
        self._wanted: Signal = "off"
        self._given: Signal = "off"
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="wake", daemon=True)
        self.problem: str | None = None

    def __enter__(self) -> WakeOutput:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(TIMEOUT_S + 2 * _GIVES_WAY_AFTER_S)

    def publish(self, message: Message) -> None:
        if isinstance(message, State) and (wanted := signal_for(message)) != self._wanted:
            with self._changed:
                self._wanted = wanted
                self._changed.notify()

    def _run(self) -> None:
        while not self._stopping:
            self._give(self._given, self._is_outdated)
            with self._changed:
                # A failed output is tried again, so that its alarm can clear before the next sleep.
                self._changed.wait_for(self._is_outdated, _RETRY_S if self.problem else None)
                self._given = self._wanted
        self._give("off", lambda: False)

    def _is_outdated(self) -> bool:
        return self._stopping or self._wanted != self._given

    def _give(self, wanted: Signal, superseded: Callable[[], bool]) -> None:
        problem = give_signal(self._command, wanted, superseded)
        if problem and problem != self.problem:
            log.warning("The wake output has failed: %s", problem)
        if problem or not superseded():
            self.problem = problem
