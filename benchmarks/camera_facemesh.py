"""The peer, run by benchmarks.camera_speed in MediaPipe's own environment.

For each line on stdin, the path of a .npy file of BGR frames, it prints the CPU seconds that FaceMesh
took from decoded frame to eye aspect ratio.
"""

import math
import sys
import time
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
    return max(aspect_ratio(faces[0].landmark, eye, width, height) for eye in EYES) if faces else None


def main() -> None:
    cv2.setNumThreads(1)
    for line in sys.stdin:
        images = np.load(line.strip())
        with FaceMesh(max_num_faces=1) as mesh:
            # The graph loads its models in the background, and a blank frame waits for that.
            eye_state(mesh, np.zeros_like(images[0]))
            start_s = time.process_time()
            for image in images:
                eye_state(mesh, image)
            print(time.process_time() - start_s, flush=True)


if __name__ == "__main__":
    main()
