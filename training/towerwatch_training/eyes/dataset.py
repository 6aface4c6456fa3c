"""Labelled eye crops, and whose they are."""

import math
import os
import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from towerwatch.errors import InputError
from towerwatch.samples import Image
from towerwatch.vision.classifier import to_crop
from towerwatch.vision.crop_files import read_pictures

SOURCE_PX = 40
"""Augmentation works from this size, so that zooming in keeps some detail."""

MRL_TEST_PEOPLE = frozenset({"s0002", "s0017", "s0024", "s0029", "s0034", "s0036"})

_MRL_NAME = re.compile(r"(?P<person>s\d{4})_\d+_\d_(?P<glasses>[01])_(?P<open>[01])_\d_\d_(?P<sensor>\d\d)")
_STATE_FOLDER = re.compile(r"(open|closed)[ _-]?(left|right)?[ _-]?(eyes?)?", re.IGNORECASE)
_CUT_NAME = re.compile(r"(?P<person>.+)_frame\d+-[0-9a-f]+_(left|right)")
# What follows the face's name in sets such as CEW.
_AFTER_PERSON = re.compile(r"_(l|r|left|right)$", re.IGNORECASE)

Flags = NDArray[np.bool_]
Texts = NDArray[np.str_]


@dataclass(frozen=True)
class EyeSet:
    names: Texts
    people: Texts
    closed: Flags
    sensors: Texts
    """Such as "sensor 01"; empty where the names do not say."""
    glasses: Texts
    """Either "glasses" or "no glasses"; empty where the names do not say."""
    crops: Image
    """As the edge would scale them."""
    sources: Image

    def __len__(self) -> int:
        return len(self.names)

    def where(self, keep: Flags) -> EyeSet:
        return EyeSet(*(getattr(self, field.name)[keep] for field in fields(self)))

    def of(self, people: Collection[str]) -> EyeSet:
        return self.where(np.isin(self.people, list(people)))

    @property
    def everyone(self) -> set[str]:
        return set(self.people.tolist())

    def __str__(self) -> str:
        count = len(self.everyone)
        return f"{len(self)} crops of {count} {'person' if count == 1 else 'people'}"


def load_eyes(source: Path) -> EyeSet:
    """Read a folder or zip whose files have MRL's names, or lie in `open` and `closed` folders."""
    names, crops, sources = [], [], []
    for name, picture in read_pictures(source):
        names.append(name)
        crops.append(to_crop(picture))
        sources.append(to_crop(picture, SOURCE_PX))
    shared_folders = len(PurePosixPath(os.path.commonpath(names)).parts)
    labels = [_label(PurePosixPath(name), shared_folders, source.resolve().stem) for name in names]
    kept = [index for index, label in enumerate(labels) if label]
    if not kept:
        raise InputError(f"{source} has no labelled crops; sort them into folders named open and closed")
    people, closed, sensors, glasses = map(np.array, zip(*filter(None, labels), strict=True))
    return EyeSet(
        np.array(names)[kept],
        people,
        closed,
        sensors,
        glasses,
        np.stack(crops)[kept],
        np.stack(sources)[kept],
    )


def _label(path: PurePosixPath, shared_folders: int, set_name: str) -> tuple[str, bool, str, str] | None:
    """Person, closed, sensor and glasses. A state's folder outranks a name: someone has sorted it there."""
    folders = path.parent.parts
    states = [match[1].lower() for folder in folders if (match := _STATE_FOLDER.fullmatch(folder))]
    if mrl := _MRL_NAME.fullmatch(path.stem):
        closed = states[-1] == "closed" if states else mrl["open"] == "0"
        return (
            mrl["person"],
            closed,
            f"sensor {mrl['sensor']}",
            "glasses" if mrl["glasses"] == "1" else "no glasses",
        )
    if not states:
        return None
    # `cut` was told whose they are, so the folders that they are dragged about in do not matter.
    if cut := _CUT_NAME.match(path.stem):
        return cut["person"], states[-1] == "closed", "", ""
    own_folders = [folder for folder in folders[shared_folders:] if not _STATE_FOLDER.fullmatch(folder)]
    named, says_who = _AFTER_PERSON.subn("", path.stem)
    # Crops that do not say whose they are count as one person's: split apart, they would flatter the score.
    person = own_folders[0] if own_folders else named if says_who else set_name
    return person, states[-1] == "closed", "", ""


def choose_people(eyes: EyeSet, choice: str) -> set[str]:
    """`choice` is a share of the people, such as `30%`, or their names with commas between."""
    if share := re.fullmatch(r"(\d\d?) ?%", choice.strip()):
        return _last_share(eyes.everyone, int(share[1]))
    people = {name.strip() for name in choice.split(",")}
    if unknown := people - eyes.everyone:
        raise InputError(
            f"the data has no person {min(unknown)!r}; "
            f"give a share from 0% to 99%, or names like {min(eyes.everyone)!r}"
        )
    return people


def _last_share(people: Collection[str], percent: int) -> set[str]:
    """The same choice on every machine. It never takes everyone."""
    ranked = sorted(people, key=lambda person: (zlib.crc32(person.encode()) % 100, person))
    count = min(math.ceil(percent * len(ranked) / 100), len(ranked) - 1)
    return set(ranked[len(ranked) - count :])
