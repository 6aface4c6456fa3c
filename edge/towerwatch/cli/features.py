"""`towerwatch features`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerwatch.cli import options
from towerwatch.errors import InputError
from towerwatch.progress import progress_bar

if TYPE_CHECKING:
    from towerwatch.signals.windows import Window


def features(
    recording: Annotated[Path | None, typer.Argument(help="A file made with --record.")] = None,
    eeg: options.EegFileOption = None,
    gaze: options.GazeFileOption = None,
    settings: options.SettingsOption = None,
) -> None:
    """Print the 100 features of every 5 s window as CSV. What could not be measured is left empty."""
    if bool(recording) == bool(eeg or gaze):
        raise InputError("give either a recording, or a file with --eeg, --gaze or both")
    if recording and settings:
        raise InputError("a recording holds the features that its console worked out; leave out --set")
    from towerwatch.signals.windows import FILE_BLOCK_S, WINDOW_S, Window, windows_of

    if recording:
        from towerwatch.recording.reader import Recording

        source = Recording(recording)
        windows = (entry for entry in source.read([Window]) if isinstance(entry, Window))
        count = _print(windows, source.header.start_s, source.size_bytes, lambda _: source.read_bytes)
    else:
        from towerwatch.files.recorded import open_recorded

        config = options.console_config(settings=settings, eeg=eeg, gaze=gaze)
        files = [open_recorded(each, block_s=FILE_BLOCK_S) for each in (config.eeg, config.gaze) if each]
        total_s = max(file.duration_s or 0 for file in files) or None
        count = _print(
            windows_of(files, config.mains_hz), 0, total_s, lambda window: window.start_s + WINDOW_S
        )
    if not count:
        names = " or ".join(str(name) for name in (recording, eeg, gaze) if name)
        raise InputError(
            f"there is no unbroken stretch of {WINDOW_S} s of EEG or gaze in {names}; give a longer recording"
        )


def _print(
    windows: Iterable[Window], start_s: float, total: float | None, done: Callable[[Window], float]
) -> int:
    from towerwatch.signals.windows import FEATURE_NAMES

    row_format, count = "%.10g" + ",%.6g" * len(FEATURE_NAMES), 0
    with progress_bar("Features", total) as on_progress:
        for count, window in enumerate(windows, start=1):
            if count == 1:
                print(",".join(("start_s", *FEATURE_NAMES)))
            row = row_format % (round(window.start_s - start_s, 6), *window.features.tolist())
            print(row.replace("nan", ""))
            on_progress(done(window))
    return count
