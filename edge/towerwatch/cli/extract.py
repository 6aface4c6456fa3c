"""`towerwatch extract`."""

from pathlib import Path
from typing import Annotated

import typer

from towerwatch.progress import progress_bar


def extract(
    recording: Annotated[Path, typer.Argument(help="A file made with --record.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="By default the recording's name.")
    ] = None,
) -> None:
    """Write a recording as CSV tables, and its EEG as EDF+."""
    from towerwatch.extract.recording import extract
    from towerwatch.recording.reader import Recording

    source = Recording(recording)
    with progress_bar("Extracting", source.size_bytes) as on_progress:
        paths = extract(source, out or recording.with_suffix(""), on_progress)
    print(*paths, sep="\n")
