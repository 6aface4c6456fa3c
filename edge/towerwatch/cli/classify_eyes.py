"""`towerwatch classify-eyes`"""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from towerwatch.errors import printable


def classify_eyes(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder or zip of eye crops, of any size.")],
    model: Annotated[
        Path | None, typer.Option(help="A .tflite model to use instead of the bundled one.")
    ] = None,
) -> None:
    """Print, as CSV, the probability that each eye crop is closed."""
    from towerwatch.tables.text import as_text
    from towerwatch.vision.classifier import EyeClassifier, to_crop
    from towerwatch.vision.crop_files import read_pictures

    classifier = EyeClassifier(model)
    # Printed only at the end, so that a damaged picture cannot leave a table that looks complete.
    rows = [("file", "closed_probability")]
    for name, picture in read_pictures(folder):
        closed, _ = classifier.classify_with_mirror(to_crop(picture)[None])
        rows.append((as_text(name if name.isprintable() else printable(name)), f"{closed[0]:.4f}"))
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
