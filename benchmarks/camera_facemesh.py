"""The peer, run by benchmarks.camera_peer in MediaPipe's own environment.

For each video named on stdin it prints a line of JSON: each frame's eye aspect ratio, and the CPU seconds
of OpenCV's decoding and of FaceMesh.
"""

import json
import math
import sys
import time
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh

# For each eye: the two corners, then two pairs of points on the upper and lower lid.
EYES = ((33, 133, 160, 144, 158, 153), (362, 263, 385, 380, 387, 373))


def aspect_ratio(marks: Any, eye: tuple[int, ...], width: int, height: int) -> float:
    points = [(marks[index].x * width, marks[index].y * height) for index in eye]
    return (math.dist(*points[2:4]) + math.dist(*points[4:6])) / (2 * math.dist(*points[:2]))


def eye_state(mesh: FaceMesh, image: Any) -> float | None:
    faces = mesh.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_face_landmarks
    height, width, _ = image.shape
    return sum(aspect_ratio(faces[0].landmark, eye, width, height) for eye in EYES) / 2 if faces else None


def pictures(path: str) -> Iterator[Any]:
    video = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    # As OpenCV treats a USB camera's frames, which is quicker than FFmpeg.
    jpeg = int(video.get(cv2.CAP_PROP_FOURCC)) == cv2.VideoWriter.fourcc(*"MJPG")
    if jpeg:
        video.set(cv2.CAP_PROP_FORMAT, -1)
    # The infrared clips begin with frames that do not decode.
    while any(video.grab() for _ in range(100)):
        data = video.retrieve()[1]
        yield cv2.imdecode(data, cv2.IMREAD_COLOR) if jpeg else data


def main() -> None:
    cv2.setNumThreads(1)
    for line in sys.stdin:
        with FaceMesh(max_num_faces=1) as mesh:
            # The graph loads its models in the background, and a blank frame waits for that.
            eye_state(mesh, np.zeros((240, 320, 3), np.uint8))
            ratios, mesh_s, start_s = [], 0.0, time.process_time()
            for image in pictures(line.strip()):
                decoded_s = time.process_time()
                ratios.append(eye_state(mesh, image))
                mesh_s += time.process_time() - decoded_s
            total_s = time.process_time() - start_s
        print(json.dumps({"ratios": ratios, "mesh_s": mesh_s, "total_s": total_s}), flush=True)


if __name__ == "__main__":
    main()
