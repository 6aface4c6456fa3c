"""Runs in place of gst-launch-1.0, swaps the Jetson's two elements for others, and starts the real one.

As in NVIDIA's sources, both elements scale to whatever size is asked, and Argus prints the mode that it took.
"""

import json
import os
import sys

folder, words = os.path.dirname(sys.argv[0]), sys.argv[1:]  # noqa: PTH120 (pathlib would slow every start)
with open(f"{folder}/sensor.json") as file:  # noqa: PTH123
    sensor = json.load(file)
if not sensor["online"]:
    sys.exit(
        "Error generated. /dvs/git/nvgstreamer/gstnvarguscamerasrc.cpp, execute:751 No cameras available"
    )

width, height = sensor["size_px"]
print("GST_ARGUS: Running with following settings:\n   Camera index = 0 \n   Camera mode  = 2 ")
print(f"   Output Stream W = {width} H = {height} ", flush=True)
mode = f"video/x-raw,format=NV12,width={width},height={height}"
scale = "videoscale add-borders=false method=bilinear2"
stand_ins = {
    "nvarguscamerasrc": f"{sensor['source']} ! {mode} ! {scale}",
    "nvvidconv": f"{scale} ! videoconvert",
}
words = [stand_ins.get(word, word) for word in words if not word.startswith(("sensor-id=", "sensor-mode="))]
os.execv(sensor["launcher"], [sensor["launcher"], *" ".join(words).replace("(memory:NVMM)", "").split()])
