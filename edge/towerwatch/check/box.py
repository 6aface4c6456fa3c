"""Checks the box itself: user, clock, disk, libraries, models and the wake output."""

import base64
import os
import pwd
import re
import shutil
import time
from contextlib import suppress
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path
from typing import get_args

import towerwatch
from towerwatch.check.finding import Finding, failed, judged
from towerwatch.config import ConsoleConfig
from towerwatch.errors import InputError, is_there
from towerwatch.recording.shelf import Shelf
from towerwatch.runtime.health import LEAST_FREE_MB, clock_is_synchronised, free_mb, nearest_existing
from towerwatch.runtime.models import file_sha256
from towerwatch.runtime.sources import LiveSensors
from towerwatch.runtime.wake import Signal, give_signal
from towerwatch.sensors.driver import load_library
from towerwatch.simulator.shift import Shift

# No box runs this code before it was written; one with a flat clock battery claims to.
_EARLIEST_YEAR = 2026
_SIGNAL_S = 1.0
_DRAWN_FRAMES = 8


def check_user() -> list[Finding]:
    """Root may read and open what the service may not."""
    with suppress(KeyError):
        if os.geteuid() == 0 and pwd.getpwnam("towerwatch"):
            fix = "check the installed site file with `sudo towerwatch check --console ID`"
            return [Finding("user", "warn", "this ran as root, and not as the service", fix)]
    return []


def check_clock() -> Finding:
    now = time.gmtime()
    shown, fix = time.strftime("%Y-%m-%d %H:%M:%S UTC", now), "point the box at the centre's time server"
    if now.tm_year < _EARLIEST_YEAR:
        return Finding("clock", "fail", f"it reads {shown}", fix)
    synchronised = bool(clock_is_synchronised())
    detail = f"{shown}, {'synchronised' if synchronised else 'not synchronised'}"
    return judged("clock", synchronised, detail, f"{fix}: commands over 30 s off are refused", "warn")


def check_folders(config: ConsoleConfig) -> list[Finding]:
    folders = {"disk": nearest_existing(config.folder)}
    if path := config.recording.path:
        folders["recording disk"] = path if os.path.isdir(path) else path.parent  # noqa: PTH112 (never raises)
    fix = "name a folder that this user may write; for the service, one under /var/lib/towerwatch"
    return [
        Finding(check, "fail", f"{folder} cannot be written", fix)
        for check, folder in folders.items()
        if not os.access(f"{folder}/.", os.W_OK)
    ]


def check_disk(config: ConsoleConfig) -> list[Finding]:
    if unwritable := check_folders(config):
        return unwritable
    disk_mb = free_mb(config.folder) or 0
    detail = f"{disk_mb:,.0f} MB free in {nearest_existing(config.folder)}"
    findings = [judged("disk", disk_mb >= LEAST_FREE_MB, detail, f"free up to {LEAST_FREE_MB} MB")]
    if path := config.recording.path:
        shelf, most_mb = Shelf(path, config.console, config.recording.max_mb), config.recording.max_mb
        shelf.survey(None, retention_days=None)
        room = shelf.room(0)
        fits = room.left_bytes + room.used_bytes > 0.99 * most_mb * 1e6 and not room.nearly_full
        detail = (
            f"{room.used_bytes / 1e6:,.0f} MB recorded, and room for {max(room.left_bytes, 0) / 1e6:,.0f} MB"
        )
        fix = f"move recordings away, and let the disk hold recording.max_mb ({most_mb:,.0f})"
        findings.append(judged("recording disk", fits, detail, fix))
    return findings


def check_drivers(config: ConsoleConfig) -> list[Finding]:
    """That each source could be opened, without opening any."""
    findings = []
    for kind, source in config.sources.items():
        try:
            LiveSensors({kind: source})
            load_library(source)
        except InputError as error:
            findings.append(failed(kind, str(error)))
    return findings


def check_eye_model(path: Path) -> Finding:
    """A site's own model, on the simulator's drawn face."""
    from towerwatch.simulator.camera import frames
    from towerwatch.vision.reader import FrameReader

    fix = "see that its open/ and closed/ folders were not swapped, and train it again"
    for shut in (False, True):
        reader = FrameReader(path, None)
        shown = islice(frames(Shift((("eyes_shut" if shut else "rested", 10.0),))), _DRAWN_FRAMES)
        readings = [eye.closed_log_odds > 0 for frame in shown for eye in reader.read(frame).eyes]
        if 2 * readings.count(shut) <= len(readings):
            return Finding("eye model", "fail", f"it misreads drawn {'shut' if shut else 'open'} eyes", fix)
    return Finding("eye model", "pass", "it tells drawn open eyes from shut ones")


def check_models(config: ConsoleConfig) -> list[Finding]:
    """Bundled files against the hashes in their wheel, and a model with a card against that."""
    bundled = Path(towerwatch.__file__).resolve().with_name("models")
    expected = {
        Path(file.locate()).resolve(): base64.urlsafe_b64decode(file.hash.value + "==").hex()
        for distribution in distributions(name="towerwatch")
        for file in distribution.files or ()
        if file.hash and file.suffix in (".onnx", ".tflite")
    }
    own = [path for path in (config.models.eyes, config.models.fusion) if path]
    own += sorted(config.models.calibrations.glob("*.onnx")) if config.models.calibrations else []
    found = [path for path in sorted(bundled.rglob("*")) if path.suffix in (".onnx", ".tflite")]
    findings, matched = [], []
    for path in dict.fromkeys([*found, *expected, *own]):
        fix = "copy it and its card to the box again" if path in own else "install towerwatch again"
        wanted = expected.get(path) or _hash_on_card(path)
        if not (is_there(path) and path.is_file()):
            findings.append(Finding("model hashes", "fail", f"{path} is missing", fix))
        elif wanted and wanted != file_sha256(path):
            findings.append(Finding("model hashes", "fail", f"{path} differs from its recorded SHA-256", fix))
        elif wanted:
            matched.append(path.name)
        elif path in own:
            findings.append(Finding("model hashes", "warn", f"{path} has no card to compare with", fix))
    return findings or [Finding("model hashes", "pass", f"as recorded: {', '.join(matched)}")]


def _hash_on_card(model: Path) -> str | None:
    card = model.with_suffix(".md")
    stated = card.is_file() and re.search(rb"SHA-256 `([0-9a-f]{64})`", card.read_bytes())
    return stated[1].decode() if stated else None


def check_wake_program(config: ConsoleConfig) -> list[Finding]:
    if config.wake.command and not shutil.which(program := config.wake.command[0]):
        return [Finding("wake output", "fail", f"{program} cannot be run", "check its path and mode")]
    return []


def check_wake(config: ConsoleConfig) -> Finding:
    check = "wake output"
    if not config.wake.command:
        return Finding(check, "warn", "none is set, so nothing here wakes the controller", "set wake.command")
    problems = []
    for wanted in get_args(Signal):
        problems.append(give_signal(config.wake.command, wanted))
        time.sleep(_SIGNAL_S * (wanted != "off"))
    if problem := next(filter(None, problems), None):
        return failed(check, problem)
    return Finding(check, "pass", "it took nudge, alarm and off; you should have noticed the first two")
