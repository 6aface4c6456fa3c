"""From what a user names (recordings, folders of them, manifests) to a data set."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from towerwatch.cli.options import console_config
from towerwatch.errors import InputError
from towerwatch.files.recorded import open_recorded
from towerwatch.progress import progress_bar
from towerwatch.recording.reader import Recording
from towerwatch.signals.windows import FILE_BLOCK_S, WINDOW_S, windows_of
from towerwatch_training.fusion.dataset import Dataset, Record, Session, build_dataset
from towerwatch_training.fusion.epochs import epoch_records
from towerwatch_training.fusion.manifest import Row, read_manifest
from towerwatch_training.fusion.recordings import recorded_sessions

_RECORDING_SUFFIX = ".mcap"


def load_dataset(inputs: Sequence[Path], baseline_s: float, settings: list[str] | None = None) -> Dataset:
    """`settings` are `--set` assignments for the files of a manifest, such as `eeg.rate_hz=250`."""
    paths = list({file.resolve(): file for path in inputs for file in _files(path)}.values())
    recordings = [Recording(path) for path in paths if path.suffix.lower() == _RECORDING_SUFFIX]
    recordings.sort(key=lambda recording: recording.header.wall_start_s)
    manifests = [read_manifest(path) for path in paths if path.suffix.lower() != _RECORDING_SUFFIX]
    if baseline_s and (row := next((r for rows in manifests for r in rows if r.holds_epochs), None)):
        raise InputError(
            f"{row.place}: separate epochs have no start to take a baseline from; add --baseline-s 0"
        )

    with progress_bar("Computing features", len(recordings) + sum(map(len, manifests))) as on_progress:
        done = 0

        def on_file() -> None:
            nonlocal done
            on_progress(done := done + 1)

        def sessions() -> Iterator[Session]:
            for recording in recordings:
                yield from recorded_sessions(recording)
                on_file()
            for rows in manifests:
                yield from _listed_sessions(rows, settings, on_file)

        return build_dataset(sessions(), baseline_s)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(path.rglob(f"*{_RECORDING_SUFFIX}")):
        return files
    raise InputError(f"folder {path} holds no {_RECORDING_SUFFIX} recording; name recordings or a manifest")


def _listed_sessions(
    rows: Sequence[Row], settings: list[str] | None, on_file: Callable[[], None]
) -> list[Session]:
    sessions: list[Session] = []
    joined: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
    for row in rows:
        try:
            if "recording" in row.files:
                sessions += recorded_sessions(Recording(row.files["recording"]), row.person, row.condition)
            else:
                if (row.person, row.session) not in joined:
                    sessions.append(joined[row.person, row.session])
                joined[row.person, row.session] += _records(row, settings)
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from None
        on_file()
    return sessions


def _records(row: Row, settings: list[str] | None) -> list[Record]:
    # A row without one of the sensors has no use for that sensor's settings.
    absent = tuple(f"{kind}." for kind in ("eeg", "gaze") if kind not in row.files)
    config = console_config(
        settings=[setting for setting in settings or () if not setting.strip().startswith(absent)],
        eeg=str(row.files["eeg"].absolute()) if "eeg" in row.files else None,
        gaze=str(row.files["gaze"].absolute()) if "gaze" in row.files else None,
    )
    if row.holds_epochs:
        return epoch_records(row.files["eeg"], row.person, row.condition, config.mains_hz)
    files = [open_recorded(source, block_s=FILE_BLOCK_S) for source in (config.eeg, config.gaze) if source]
    windows = list(windows_of(files, config.mains_hz))
    if not windows:
        raise InputError(f"its files have no unbroken stretch of {WINDOW_S} s; leave the row out")
    return [Record(row.person, row.condition, windows, [row.state] * len(windows))]
