"""Makes the samples in `0.1.0/`, all from simulated sources. Run it in a checkout of commit 2039b93.

It uses that commit's code, so it does not run against this one.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.console import record_shift
from tests.support.eye_crops import sorted_names, write_crops
from tests.support.stories import SHUT, Story
from towerwatch.bus.outbox import Outbox
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.simulator.shift import Shift

out = Path(sys.argv[1]).absolute()
script = (("rested", 6.0), ("eyes_shut", 4.0), ("rested", 4.0), ("head_down", 22.0), ("away", 12.0))
commands = [
    (2, {"action": "rating", "scale": "kss", "value": 8}),
    (13.8, {"action": "handover", "controller": "c7"}),
]
record_shift(out / "camera.mcap", Shift(script), commands, camera="sim")
record_shift(out / "signals.mcap", Shift((("rested", 2.0), ("eyes_shut", 4.0))), eeg="sim", gaze="sim")

outbox = Outbox(out / "outbox.sqlite3", 100, QuietLog())
for event in Story(camera="sim").play(4, SHUT).events():
    outbox.add(event)
outbox.close()

with tempfile.TemporaryDirectory() as scratch:
    write_crops(Path(scratch, "crops"), sorted_names(["a", "b"]))
    for line in (
        "train eyes pretrain crops --steps 600 --hold-out 0% --terms drawn --out eyes.safetensors",
        "export eyes eyes.safetensors --out eyes.tflite",
        "train fusion simulate recordings --people 2 --minutes 2",
        "train fusion train recordings --model logistic --out site.pt",
        "train fusion calibrate site.pt recordings --controller sim01",
        "export fusion sim01.pt",
    ):
        program, *arguments = line.split()
        subprocess.run([f"towerwatch-{program}", *arguments], cwd=scratch, check=True)
    for name in ("eyes.tflite", "sim01.onnx", "sim01.pt"):
        (out / name).write_bytes(Path(scratch, name).read_bytes())
