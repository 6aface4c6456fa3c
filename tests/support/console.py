"""Simulated clips and recordings, and a console running as a process of its own."""

import json
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from itertools import islice

import cv2

from tests.support.commands import command_line, wait_until
from towerwatch.config import load_console
from towerwatch.inputs import TimedCommand
from towerwatch.messages import COMMAND
from towerwatch.runtime.replay import FileReplay
from towerwatch.simulator.camera import frames
from towerwatch.simulator.shift import Shift

SLEEPS = Shift((("rested", 1.0), ("eyes_shut", 5.0)))


def write_clip(path, shift=SLEEPS, fps=10, change=lambda image: image):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, (320, 240))
    for frame in islice(frames(shift, fps), round(shift.duration_s * fps)):
        writer.write(cv2.cvtColor(change(frame.image), cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


class Messages(list):
    publish = list.append


def record_shift(path, shift, commands=(), **settings):
    """Record simulated sensors at full speed, obeying (time_s, command) pairs. Returns the messages."""
    recording = {"path": path, **settings.pop("recording", {})}
    player = FileReplay(load_console(None, "test", {"recording": recording, **settings}), shift)
    pipeline, messages, waiting = player.pipeline, Messages(), list(commands)
    pipeline.outputs.append(messages)

    def obey_when_due(now_s):
        if waiting and now_s >= waiting[0][0]:
            pipeline.obey(TimedCommand(now_s, COMMAND.validate_python({"time": 0, **waiting.pop(0)[1]})))

    with ExitStack() as stack:
        pipeline.start_recording(stack, player.wall_start_s, patient=True)
        for _ in player.play(obey_when_due):
            pass
    return messages


def payloads(lines, name):
    parsed = (json.loads(line) for line in lines)
    return [message["payload"] for message in parsed if message["topic"].endswith(f"/{name}")]


class RunningConsole:
    def __init__(self, process):
        self.process = process
        self.lines = []
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def wait_for(self, name, matches=lambda payload: True):
        def found():
            assert self.process.poll() is None, self.process.stderr.read()
            return next(filter(matches, payloads(list(self.lines), name)), None)

        return wait_until(found, timeout_s=60)

    def end(self, signal_number):
        self.process.send_signal(signal_number)
        self._reader.join(30)
        return self.process.wait(30)

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line)


@contextmanager
def running_console(*arguments, **options):
    line = command_line("run", "--json", *arguments)
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    ) as process:
        console = RunningConsole(process)
        try:
            yield console
        finally:
            console.end(9)
