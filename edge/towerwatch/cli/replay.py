"""`towerwatch replay`."""

import json
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerwatch.cli import options
from towerwatch.errors import InputError, refuse_overwriting
from towerwatch.progress import progress_bar

if TYPE_CHECKING:
    from towerwatch.judgement.camera import Sight
    from towerwatch.messages import Handover
    from towerwatch.runtime.replay import FileReplay, RecordingReplay

_FRAME_MEASURES = (
    "pitch_deg",
    "yaw_deg",
    "mouth_opening",
    "mouth_movement",
    "mouth_likeness",
    "person_share",
)


def replay(
    recording: Annotated[Path | None, typer.Argument(help="A file made with --record.")] = None,
    camera: Annotated[str | None, typer.Option(metavar="FILE", help="A video file, or sim.")] = None,
    eeg: options.EegFileOption = None,
    gaze: options.GazeFileOption = None,
    config: options.ConfigOption = None,
    console: options.ConsoleOption = None,
    settings: options.SettingsOption = None,
    controller: Annotated[
        str | None, typer.Option(metavar="ID", help="Who is in the seat at the start, as by a hand-over.")
    ] = None,
    start: Annotated[
        datetime | None,
        typer.Option(
            metavar="TIME",
            formats=[f"%Y-%m-%d{t}%H:%M{s}{z}" for t in "T " for s in ("", ":%S") for z in ("", "%z")],
            help="When the files began, such as 2027-01-31T22:05, for a report or a trial.",
        ),
    ] = None,
    frames: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write each frame's result as a line of JSON.")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the frames, annotated, as .mp4 or .avi.")
    ] = None,
    record: options.RecordOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run files or a recording through the same loop, as fast as it can.

    Try other thresholds with --config or --set, such as --set policy.sleep_s=2.
    """
    from towerwatch.config import load_console, merge
    from towerwatch.samples import SENSOR_KINDS

    files = options.source_overrides(camera=camera, eeg=eeg, gaze=gaze)
    if bool(recording) == bool(files):
        raise InputError("give either a recording, or files with --camera, --eeg and --gaze")
    if start and recording:
        raise InputError("a recording has its own times; leave out --start")
    if video and not camera:
        raise InputError("--video needs the frames themselves; give a video file with --camera")
    if frames and not (camera or recording):
        raise InputError("--frames needs frames; give a video file with --camera, or a recording")
    inputs = [Path(name) for name in (recording, camera, eeg, gaze, config) if name]
    for output in filter(None, (frames, video)):
        refuse_overwriting(output, inputs)

    # A console's config lends its thresholds and models; its devices and its recording play no part.
    changes = merge(
        options.overrides(settings), {"recording": {"path": record and options.new_recording(record)}}
    )
    from towerwatch.runtime.replay import FileReplay, RecordingReplay, recorded_config

    if recording:
        from towerwatch.recording.reader import Recording

        source = Recording(recording)
        chosen = recorded_config(source, changes, config, console)
        player: FileReplay | RecordingReplay = RecordingReplay(chosen, source)
    else:
        chosen = load_console(config, console, merge(changes, dict.fromkeys(SENSOR_KINDS, False) | files))
        player = FileReplay(chosen, wall_start_s=start.timestamp() if start else None)
    _play(player, controller, frames, video, as_json)


def _play(
    player: FileReplay | RecordingReplay,
    controller: str | None,
    frames: Path | None,
    video: Path | None,
    as_json: bool,
) -> None:
    from towerwatch.cli.views import ChangeLines, JsonLines, Summary
    from towerwatch.inputs import TimedCommand

    pipeline, summary = player.pipeline, Summary()
    view = JsonLines(pipeline.config.site, pipeline.config.console, flush=False) if as_json else ChangeLines()
    pipeline.outputs += [view, summary]
    handover = controller and _handover(controller, player.wall_start_s)
    with ExitStack() as stack:
        pipeline.start_recording(stack, player.wall_start_s, patient=True, replayed=True, dated=player.dated)
        if handover:
            pipeline.obey(TimedCommand(pipeline.start_s, handover))
        results = stack.enter_context(frames.open("w")) if frames else None
        film = None
        if video:
            from towerwatch.runtime.pictures import AnnotatedVideo

            film = stack.enter_context(closing(AnnotatedVideo(video)))
        on_progress = stack.enter_context(progress_bar("Replaying", player.total))
        for index, (frame, sight) in enumerate(player.play(on_progress)):
            if results:
                print(_frame_line(index, sight, pipeline.start_s), file=results)
            if film and frame and summary.latest:
                film.add(frame, sight, summary.latest.state, summary.latest.reasons)
    if not as_json:
        print(summary)


def _handover(controller: str, wall_time_s: float) -> Handover:
    from pydantic import ValidationError

    from towerwatch.messages import Handover
    from towerwatch.strict import first_problem

    try:
        return Handover.model_validate({"action": "handover", "time": wall_time_s, "controller": controller})
    except ValidationError as error:
        raise InputError(f"--{first_problem(error)}") from None


def _frame_line(index: int, sight: Sight, start_s: float) -> str:
    seen = sight.measures
    numbers = {
        "closed_probability": sight.closed_probability,
        **{name: getattr(seen, name) for name in _FRAME_MEASURES},
    }
    return json.dumps(
        {
            "index": index,
            "time_s": round(seen.time_s - start_s, 4),
            "face": seen.face,
            "closed": sight.closed,
            "unobserved": sight.unobserved,
            **{name: value and round(value, 4) for name, value in numbers.items()},
        }
    )
