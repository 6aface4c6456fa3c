"""`towerwatch replay`."""

import json
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerwatch.cli import options
from towerwatch.errors import InputError, refuse_overwriting
from towerwatch.progress import progress_bar

if TYPE_CHECKING:
    from towerwatch.config import Table
    from towerwatch.judgement.camera import Sight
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
    camera: Annotated[
        str | None, typer.Option("--camera", metavar="FILE", help="A video file, or sim.")
    ] = None,
    eeg: options.EegFileOption = None,
    gaze: options.GazeFileOption = None,
    config: options.ConfigOption = None,
    console: options.ConsoleOption = None,
    settings: options.SettingsOption = None,
    frames: Annotated[
        Path | None,
        typer.Option("--frames", metavar="OUT", help="Write each frame's result as a line of JSON."),
    ] = None,
    video: Annotated[
        Path | None,
        typer.Option("--video", metavar="OUT", help="Write the frames, annotated, as .mp4 or .avi."),
    ] = None,
    record: options.RecordOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run files or a recording through the same loop, as fast as it can.

    Try other thresholds with --config or --set, such as --set policy.sleep_s=2.
    """
    from towerwatch.config import merge

    files = options.source_overrides(camera=camera, eeg=eeg, gaze=gaze)
    if bool(recording) == bool(files):
        raise InputError("give either a recording, or files with --camera, --eeg and --gaze")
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
    if recording:
        player: FileReplay | RecordingReplay = _open_recording(recording, config, console, changes)
    else:
        player = _open_files(files, config, console, changes)
    _play(player, frames, video, as_json)


def _open_files(files: "Table", config: Path | None, console: str | None, changes: "Table") -> "FileReplay":
    from towerwatch.config import load_console, merge
    from towerwatch.runtime.replay import FileReplay
    from towerwatch.samples import SENSOR_KINDS

    return FileReplay(
        load_console(config, console, merge(changes, dict.fromkeys(SENSOR_KINDS, False) | files))
    )


def _open_recording(
    path: Path, config: Path | None, console: str | None, changes: "Table"
) -> "RecordingReplay":
    from towerwatch.config import load_console, merge
    from towerwatch.recording.reader import Recording
    from towerwatch.runtime.replay import RecordingReplay
    from towerwatch.samples import SENSOR_KINDS

    recording = Recording(path)
    recorded = recording.header.settings
    sensors = {kind: recorded.get(kind, False) for kind in SENSOR_KINDS}
    chosen = load_console(config, console, merge({} if config else recorded, changes) | sensors)
    if (eyes := chosen.models.eyes) and str(eyes.absolute()) != recorded.get("models", {}).get("eyes"):
        raise InputError(
            f"a recording holds no frames for models.eyes ({eyes}) to read; "
            "replay a video with --camera, or leave that setting out"
        )
    return RecordingReplay(chosen, recording)


def _play(
    player: "FileReplay | RecordingReplay", frames: Path | None, video: Path | None, as_json: bool
) -> None:
    from towerwatch.cli.views import ChangeLines, JsonLines, Summary

    pipeline, summary = player.pipeline, Summary()
    view = JsonLines(pipeline.config.site, pipeline.config.console, flush=False) if as_json else ChangeLines()
    pipeline.outputs += [view, summary]
    with ExitStack() as stack:
        pipeline.start_recording(stack, player.wall_start_s, patient=True)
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


def _frame_line(index: int, sight: "Sight", start_s: float) -> str:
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
