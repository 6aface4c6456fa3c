"""`towerwatch check`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerwatch.check.finding import Finding, failed
from towerwatch.cli import options
from towerwatch.errors import InputError

if TYPE_CHECKING:
    from towerwatch.config import ConsoleConfig

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}
_CHECK_FAILED = 1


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
    snapshot: Annotated[
        Path | None, typer.Option("--snapshot", metavar="OUT", help="Save an annotated frame (.png or .jpg).")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as one JSON object.")] = False,
) -> None:
    """Check a site file; with --console or a sensor, also this box. Each failure names its fix."""
    try:
        findings, is_site = _check_site_file(config, settings)
        on_box = not is_site or any((console, camera, eeg, gaze, broker, snapshot))
        if on_box and not _failures(findings):
            chosen = options.console_config(
                config=config,
                console=console,
                settings=settings,
                camera=camera,
                eeg=eeg,
                gaze=gaze,
                broker=broker,
            )
            if not chosen.sources:
                raise InputError("no sensor is set; give --config, or one of --camera, --eeg and --gaze")
            if slips := chosen.policy.slips:
                raise InputError(slips[0])
            findings = findings or [Finding("config", "pass", f"the settings of {chosen.console} are valid")]
            if not config_only:
                findings += _check_box(chosen, snapshot)
    except InputError as error:
        if as_json:
            _print([failed("config", str(error))], as_json)
        raise

    _print(findings, as_json)
    if mistakes := [finding for finding in _failures(findings) if finding.check == "config"]:
        raise InputError(f"config {config}: {mistakes[0].detail}; {mistakes[0].fix}")
    if _failures(findings):
        raise typer.Exit(_CHECK_FAILED)


def _check_site_file(path: Path | None, settings: list[str] | None) -> tuple[list[Finding], bool]:
    from towerwatch.check.site import check_site
    from towerwatch.config import SiteFile

    site = SiteFile(path)
    return (check_site(site, options.overrides(settings)), True) if site.entries else ([], False)


def _check_box(config: "ConsoleConfig", snapshot: Path | None) -> list[Finding]:
    from concurrent.futures import ThreadPoolExecutor

    from towerwatch.check import box
    from towerwatch.check.sensors import judge_sensors, listen
    from towerwatch.progress import progress_bar
    from towerwatch.runtime.models import load_models

    if snapshot and not (config.camera and snapshot.suffix.lower() in (".png", ".jpg", ".jpeg")):
        raise InputError("--snapshot needs a camera, and a file name that ends in .png or .jpg")
    findings = [box.check_clock(), *box.check_disk(config), *box.check_models(config)]
    with ThreadPoolExecutor(2) as thread, progress_bar("Listening to the sensors", None):
        broker = thread.submit(box.check_broker, config)
        wake = thread.submit(box.check_wake, config)
        try:
            models = load_models(config)
        except InputError as error:
            return [*findings, failed("models", str(error)), *broker.result()]
        trial = listen(config, models)
    if snapshot and trial.sight:
        from towerwatch.runtime.pictures import save_snapshot

        save_snapshot(snapshot, *trial.sight, config.console)
    return [*findings, *broker.result(), wake.result(), *judge_sensors(config, trial)]


def _failures(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.status == "fail"]


def _print(findings: list[Finding], as_json: bool) -> None:
    if as_json:
        print(
            json.dumps({"ok": not _failures(findings), "checks": [asdict(finding) for finding in findings]})
        )
        return
    for finding in findings:
        status = typer.style(finding.status.upper(), fg=_COLOURS[finding.status], bold=True)
        typer.echo(f"{status}  {finding.check:<18} {finding.detail}")
        if finding.fix:
            typer.echo(f"{'':<25}Fix: {finding.fix}")
