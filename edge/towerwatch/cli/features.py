"""`towerwatch features`."""

from towerwatch.cli import options
from towerwatch.errors import InputError
from towerwatch.progress import progress_bar


def features(
    eeg: options.EegFileOption = None,
    gaze: options.GazeFileOption = None,
    settings: options.SettingsOption = None,
) -> None:
    """Print the 100 features of every 5 s window as CSV. What could not be measured is left empty."""
    if eeg is None and gaze is None:
        raise InputError("give a file with --eeg, --gaze or both")
    from towerwatch.files.recorded import open_recorded
    from towerwatch.signals.windows import FEATURE_NAMES, FILE_BLOCK_S, WINDOW_S, windows_of

    config = options.console_config(settings=settings, eeg=eeg, gaze=gaze)
    files = [open_recorded(source, block_s=FILE_BLOCK_S) for source in (config.eeg, config.gaze) if source]
    row_format = "%.10g" + ",%.6g" * len(FEATURE_NAMES)
    count = 0
    with progress_bar("Features", max(file.duration_s or 0 for file in files) or None) as on_progress:
        for count, window in enumerate(windows_of(files, config.mains_hz), start=1):
            if count == 1:
                print(",".join(("start_s", *FEATURE_NAMES)))
            print((row_format % (window.start_s, *window.features.tolist())).replace("nan", ""))
            on_progress(window.start_s + WINDOW_S)
    if not count:
        names = " or ".join(name for name in (eeg, gaze) if name)
        raise InputError(f"there is no unbroken stretch of {WINDOW_S} s in {names}; give a longer recording")
