"""Small sets of eye crops on disk, drawn as the simulator draws its faces."""

import cv2
import numpy as np

from towerwatch.simulator.face import Look, Place, Pose, draw_person

SIDE_PX = 40


def eye_picture(closed, look=None, side_px=SIDE_PX):
    """The simulator's left eye, framed as the camera path frames it."""
    face = np.full((300, 300), 90, np.uint8)
    lid = 0.0 if closed else 1.0
    draw_person(face, look or Look(), Pose(lid, lid), Place(x=0.5, y=0.5, eye_spacing=0.2))
    return cv2.resize(face[122:162, 100:140], (side_px, side_px), interpolation=cv2.INTER_AREA)


def write_picture(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), picture)[1].tobytes())


def write_crops(folder, names, closed_if=lambda name: "closed" in name.lower()):
    pictures = {closed: eye_picture(closed) for closed in (False, True)}
    for name in names:
        write_picture(folder / name, pictures[closed_if(name)])
    return folder


def sorted_names(people):
    return [
        f"{state}/{person}_{side}.png" for state in ("open", "closed") for person in people for side in "LR"
    ]


def mrl_name(person, index, closed, glasses=False, sensor=1):
    return f"s{person:04}/s{person:04}_{index:05}_0_{glasses:d}_{not closed:d}_0_0_{sensor:02}.png"
