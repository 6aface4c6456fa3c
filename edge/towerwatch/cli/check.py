"""`towerwatch check`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerwatch.check.finding import Finding, failed
from towerwatch.cli import options
from towerwatch.errors import InputError, printable

if TYPE_CHECKING:
    from towerwatch.config import ConsoleConfig

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}
_CHECK_FAILED = 1
_PICTURES = (".png", ".jpg", ".jpeg")


def check(
    config: options.ConfigOption = None,
    console: options.ConsoleOption = None,
    camera: options.CameraOption = None,
    eeg: options.EegOption = None,
    gaze: options.GazeOption = None,
    broker: options.BrokerOption = None,
    settings: options.SettingsOption = None,
    config_only: Annotated[
        bool, typer.Option("--config-only", help="Touch no sensor and no broker.")
    ] = False,
    running: Annotated[
        bool, typer.Option("--running", help="Ask the running console, with nobody needed in the seat.")
    ] = False,
    snapshot: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Save an annotated frame (.png or .jpg).")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as one JSON object.")] = False,
) -> None:
    """Check a site file; with --console or a sensor, also this box. Each failure names its fix."""
    from towerwatch.check.site import check_site
    from towerwatch.config import SiteFile

    try:
        site = SiteFile(config)
        findings = check_site(site, options.overrides(settings)) if site.entries else []
        on_box = not site.entries or any((console, camera, eeg, gaze, broker, snapshot, running))
        if on_box and not _failures(findings):
            chosen = options.console_config(
                config, console, settings, broker, camera=camera, eeg=eeg, gaze=gaze
            )
            if chosen.slips:
                raise InputError(chosen.slips[0])
            has_picture = chosen.camera and not (config_only or running)
            if snapshot and not (has_picture and snapshot.suffix.lower() in _PICTURES):
                raise InputError("--snapshot needs a camera to open, and a name that ends in .png or .jpg")
            findings = findings or [Finding("config", "pass", f"the settings of {chosen.console} are valid")]
            findings += _check_box(chosen, config_only, running, snapshot)
    except InputError as error:
        if as_json:
            _print([failed("config", str(error))], as_json)
        raise

    _print(findings, as_json)
    if mistakes := [finding for finding in _failures(findings) if finding.check == "config"]:
        raise InputError(f"config {config}: {mistakes[0].detail}; {mistakes[0].fix}")
    if _failures(findings):
        raise typer.Exit(_CHECK_FAILED)


def _check_box(
    config: ConsoleConfig, files_only: bool, running: bool, snapshot: Path | None
) -> list[Finding]:
    from concurrent.futures import ThreadPoolExecutor

    from towerwatch.check import box
    from towerwatch.check.broker import check_brokers, check_login
    from towerwatch.check.sensors import judge_sensors, listen
    from towerwatch.check.service import check_service
    from towerwatch.progress import progress_bar
    from towerwatch.runtime.models import load_models

    findings, models = [*box.check_user(), *box.check_models(config)], None
    try:
        models = load_models(config)
        if config.camera and config.models.eyes:
            findings.append(box.check_eye_model(config.models.eyes))
    except InputError as error:
        findings.append(failed("models", str(error)))
    if files_only:
        checks = (box.check_folders, box.check_drivers, box.check_wake_program, check_login)
        return findings + [finding for each in checks for finding in each(config)]

    findings += [box.check_clock(), *box.check_disk(config)]
    with ThreadPoolExecutor(2) as thread, progress_bar("Listening to the sensors", None):
        brokers = thread.submit(check_brokers, config, running)
        if running:
            findings += check_service(config)
        elif models:
            wake = thread.submit(box.check_wake, config)
            trial = listen(config, models)
            findings += [wake.result(), *judge_sensors(config, trial)]
            if snapshot and trial.sight:
                from towerwatch.runtime.pictures import save_snapshot

                save_snapshot(snapshot, *trial.sight, config.console)
    return findings + brokers.result()


def _failures(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.status == "fail"]


def _print(findings: list[Finding], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"ok": not _failures(findings), "checks": list(map(asdict, findings))}))
        return
    for finding in findings:
        status = typer.style(finding.status.upper(), fg=_COLOURS[finding.status], bold=True)
        typer.echo(f"{status}  {finding.check:<18} {printable(finding.detail)}")
        if finding.fix:
            typer.echo(f"{'':<25}Fix: {printable(finding.fix)}")
