"""Reading a folder or a zip of eye crops."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from towerwatch.errors import InputError, printable, require_file
from towerwatch.progress import progress_bar
from towerwatch.quiet import muted_stderr
from towerwatch.samples import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp")
LARGEST_FILE_BYTES = 64 * 2**20
_PIECE_BYTES = 4096


def read_pictures(source: Path) -> Iterator[tuple[str, Image]]:
    """Yield each picture at any depth, in grey, with its path inside `source`, sorted by that path."""
    if source.is_dir():
        names = [
            Path(folder, name).relative_to(source).as_posix()
            for folder, _, files in os.walk(source)
            for name in files
        ]
        yield from _decode(
            source,
            names,
            lambda name: (source / name).stat().st_size,
            lambda name: (source / name).read_bytes(),
        )
        return
    require_file(source, "folder or zip of eye crops")
    try:
        with zipfile.ZipFile(source) as archive:
            if any(entry.compress_type == zipfile.ZIP_BZIP2 for entry in archive.infolist()):
                raise InputError(f"{source} is packed with bzip2, which has no bound on memory; unpack it")
            yield from _decode(
                source,
                archive.namelist(),
                lambda name: archive.getinfo(name).file_size,
                partial(_unpacked, archive),
            )
    except zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError, ValueError, OSError:
        raise InputError(
            f"{source} is neither a folder nor a whole, unencrypted zip; name one that holds eye crops"
        ) from None


def _unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    # In small pieces, since an entry may unpack to far more than it states.
    with archive.open(name) as entry:
        return b"".join(iter(partial(entry.read, _PIECE_BYTES), b""))


def _is_picture(name: str) -> bool:
    path = PurePosixPath(name)
    # Hidden files include the `._name.png` that macOS leaves beside each picture.
    return path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in path.parts)


def _decode(
    source: Path, names: list[str], size_of: Callable[[str], int], read: Callable[[str], bytes]
) -> Iterator[tuple[str, Image]]:
    names = sorted(filter(_is_picture, names))
    if not names:
        raise InputError(f"{source} holds no pictures; give it eye crops as {', '.join(SUFFIXES)}")
    with progress_bar(printable(f"Reading {source.name}"), len(names)) as done:
        for count, name in enumerate(names, start=1):
            usable = 0 < size_of(name) <= LARGEST_FILE_BYTES
            picture = _grey(read(name)) if usable else None
            if picture is None:
                raise InputError(
                    f"{name} in {source} is empty, damaged, or over 64 MB or 33 megapixels; remove it"
                )
            yield name, picture
            done(count)


def _grey(encoded: bytes) -> Image | None:
    try:
        with muted_stderr():
            picture = cv2.imdecode(
                np.frombuffer(encoded, np.uint8), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
            )
    except cv2.error:
        return None
    if picture is None:
        return None
    if picture.dtype != np.uint8:
        # Infrared cameras put 10 or 12 bits in a 16-bit file, which a plain shift would turn black.
        picture = cv2.normalize(picture, picture.copy(), 255, 0, cv2.NORM_INF, cv2.CV_8U)
    return np.asarray(picture, np.uint8)
