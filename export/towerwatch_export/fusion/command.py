"""`towerwatch-export fusion`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def fusion(
    checkpoint: Annotated[Path, Argument(help="From `towerwatch-train fusion train` or `calibrate`.")],
    out: Annotated[
        Path, Option(help="An .onnx file, or a folder, in which a calibration is named CONTROLLER.onnx.")
    ] = Path(),
) -> None:
    """Write GEEF-Net as one ONNX file, check it against PyTorch, and put its card beside it."""
    from towerwatch_export.fusion.export import export

    written, difference = export(checkpoint, out)
    print(f"Wrote {written} and {written.with_suffix('.md')}; it agrees with PyTorch within {difference:.1e}")
