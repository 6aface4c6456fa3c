"""One pass over a recording, into tables and EDF+."""

from collections.abc import Callable
from pathlib import Path

from towerwatch.errors import InputError
from towerwatch.extract import tables
from towerwatch.extract.edf import EdfWriter
from towerwatch.inputs import TimedCommand
from towerwatch.messages import Activity
from towerwatch.recording.reader import Published, Recording
from towerwatch.report.lanes import describe_command
from towerwatch.samples import EegBlock


def extract(recording: Recording, folder: Path, on_progress: Callable[[float], None]) -> list[Path]:
    earlier = [*(folder / f"{name}.csv" for name in tables.NAMES), *folder.glob("eeg*.[eb]df")]
    if taken := next((path for path in earlier if path.exists()), None):
        raise InputError(f"{taken} exists already; give --out a new folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    header = recording.header
    edf = EdfWriter(folder, header)
    with tables.Tables(folder, header) as rows:
        try:
            for entry in recording.read((*tables.KINDS, EegBlock), messages=True):
                rows.add(entry)
                if isinstance(entry, EegBlock):
                    edf.add(entry)
                elif isinstance(entry, TimedCommand) and not isinstance(entry.command, Activity):
                    edf.note(entry.time_s, describe_command(entry.command))
                elif isinstance(entry, Published):
                    on_progress(recording.read_bytes)
                    if entry.name == "event":
                        said = entry.payload
                        text = f"{said['category']} {said['phase']}: {' '.join(said['reasons'])}"
                        edf.note(header.clock_s(said["uptime_s"]), text)
        finally:
            # What came before any damage is still worth having.
            rows.end_closure()
            edf.write()
    return sorted(rows.paths) + edf.paths
