"""Checks the box itself: clock, disk, model files and broker."""

import base64
import ctypes
import os
import re
import sys
import time
from importlib.metadata import distributions
from pathlib import Path
from shutil import disk_usage
from typing import get_args

import towerwatch
from towerwatch.bus.probe import probe_broker
from towerwatch.check.finding import Finding, failed, judged
from towerwatch.config import ConsoleConfig
from towerwatch.runtime.models import file_sha256
from towerwatch.runtime.wake import Signal, give_signal

_LEAST_FREE_MB = 200
# No box runs this code before it was written; one with a flat clock battery claims to.
_EARLIEST_YEAR = 2026
_CLOCK_UNSYNCHRONISED = 5
_TIMEX_BYTES = 512
_SIGNAL_S = 1.0


def check_clock() -> Finding:
    now = time.gmtime()
    shown, fix = time.strftime("%Y-%m-%d %H:%M:%S UTC", now), "point the box at the centre's time server"
    if now.tm_year < _EARLIEST_YEAR:
        return Finding("clock", "fail", f"it reads {shown}", fix)
    # With every field zero, adjtimex only reads.
    state = (
        ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
        if sys.platform == "linux"
        else -1
    )
    synchronised = 0 <= state < _CLOCK_UNSYNCHRONISED
    detail = f"{shown}, {'synchronised' if synchronised else 'not synchronised'}"
    return judged("clock", synchronised, detail, f"{fix}: commands over 30 s off are refused", "warn")


def check_disk(config: ConsoleConfig) -> list[Finding]:
    # The state folder is made when first needed, so the nearest that exists stands for it.
    state = next(
        path for path in (config.state_dir, *config.state_dir.absolute().parents) if os.access(path, os.F_OK)
    )
    needs_mb = {"disk": (state, float(_LEAST_FREE_MB))}
    if path := config.recording.path:
        needs_mb["recording disk"] = (path if path.is_dir() else path.parent, config.recording.max_mb)
    findings = []
    for check, (folder, needed_mb) in needs_mb.items():
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            findings.append(
                Finding(check, "fail", f"{folder} cannot be written", "name a folder that this user owns")
            )
            continue
        free_mb = disk_usage(folder).free / 1e6
        detail = f"{free_mb:,.0f} MB free in {folder}"
        findings.append(judged(check, free_mb >= needed_mb, detail, f"free up to {needed_mb:,.0f} MB"))
    return findings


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
        if not path.is_file():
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


def check_broker(config: ConsoleConfig) -> list[Finding]:
    if config.broker is None:
        return [Finding("broker", "warn", "none is set, so no alarm leaves this box", "set broker.url")]
    problems = probe_broker(config.broker, config.site, config.console)
    checked = "rights and certificates" if config.broker.tls else "rights"
    return [failed("broker", problem) for problem in problems] or [
        Finding("broker", "pass", f"{config.broker.url}: {checked} are in order")
    ]


def check_wake(config: ConsoleConfig) -> Finding:
    if not config.wake.command:
        return Finding(
            "wake output", "warn", "none is set, so nothing here wakes the controller", "set wake.command"
        )
    problems = []
    for wanted in get_args(Signal):
        problems.append(give_signal(config.wake.command, wanted))
        time.sleep(_SIGNAL_S * (wanted != "off"))
    if problem := next(filter(None, problems), None):
        return failed("wake output", problem)
    return Finding(
        "wake output", "pass", "it took nudge, alarm and off; you should have noticed the first two"
    )
