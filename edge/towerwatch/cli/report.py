"""`towerwatch report`."""

from pathlib import Path
from typing import Annotated

import typer

from towerwatch.errors import refuse_overwriting
from towerwatch.progress import progress_bar


def report(
    recording: Annotated[Path, typer.Argument(help="A file made with --record.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="By default the recording's name, as .html."),
    ] = None,
) -> None:
    """Write a recording as one self-contained HTML page."""
    from towerwatch.private import private
    from towerwatch.recording.reader import Recording
    from towerwatch.report.chronicle import read_chronicle
    from towerwatch.report.page import render

    source = Recording(recording)
    out = out or recording.with_suffix(".html")
    refuse_overwriting(out, [recording])
    with progress_bar("Reading", source.size_bytes) as on_progress:
        page = render(source, read_chronicle(source, on_progress))
    private(out).write_text(page, encoding="utf-8")
    print(out)
