"""`towerwatch-export eyes`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def eyes(
    checkpoint: Annotated[Path, Argument(help="A .safetensors file from `towerwatch-train eyes`.")],
    out: Annotated[Path, Option(help="The model to write; its card and float weights go beside it.")] = Path(
        "eyes.tflite"
    ),
    data: Annotated[
        list[Path] | None,
        Option(help="Labelled crops whose unseen people are scored for the card. Repeatable."),
    ] = None,
) -> None:
    """Convert an eye checkpoint to int8 TFLite, check that it answers alike, and write its model card."""
    from towerwatch_export.eyes.export import export_eyes

    export_eyes(checkpoint, out, data or [])
