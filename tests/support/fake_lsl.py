"""A real LSL outlet on loopback. It is another process, since liblsl can crash when an outlet is closed."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

from tests.support.fake_device import QUICK_BATCHES, FakeDevice
from towerwatch.sensors.settings import EegSettings, GazeSettings

os.environ["LSLAPICFG"] = str(Path(__file__).with_suffix(".cfg"))


class FakeOutlet(FakeDevice):
    def __init__(self, kind, channels, rows=None, rate_hz=250, **more):
        """`channels` are dicts of label, unit, type and eye. `rows` repeat; without them a channel counts."""
        super().__init__()
        stream = {"kind": kind, "channels": channels, "rows": rows, "rate_hz": rate_hz, "stated_hz": rate_hz}
        stream |= {"name": "fake", "source_id": uuid.uuid4().hex, "lost": (0, 0), **more}
        self.source_id, self._settings = stream["source_id"], GazeSettings if kind == "Gaze" else EegSettings
        command = [sys.executable, Path(__file__).with_name("fake_lsl_sender.py")]
        self._program = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps(stream), file=self._program.stdin)
        self.online = False
        self.restore()

    def settings(self, **more):
        quick = {**QUICK_BATCHES, "silence_s": 0.6}
        return self._settings(source=f"lsl:{self.source_id}", **{**quick, **more})

    def restore(self):
        self._switch(True)

    def drop(self):
        self._switch(False)

    def _switch(self, online):
        if online != self.online:
            print(file=self._program.stdin, flush=True)
            assert self._program.stdout.readline()
            self.online = online

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self._program.communicate()
