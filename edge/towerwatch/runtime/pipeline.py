"""The path that live and replayed samples share: through the models and the core to the outputs."""

import logging
import math
import secrets
from contextlib import ExitStack
from typing import TYPE_CHECKING, Protocol

from towerwatch.config import ConsoleConfig
from towerwatch.inputs import Input, Step, TimedCommand
from towerwatch.judgement.camera import Sight
from towerwatch.judgement.notice import Notice
from towerwatch.measures import Measures
from towerwatch.messages import Handover, Message
from towerwatch.monitor import Monitor
from towerwatch.recording.entries import FacePicture
from towerwatch.runtime.models import Models
from towerwatch.samples import Frame

if TYPE_CHECKING:
    from towerwatch.recording.writer import Recorder

log = logging.getLogger(__name__)

_FACE_PERIOD_S = 1.0


class Output(Protocol):
    def publish(self, message: Message) -> None: ...


class Pipeline:
    def __init__(
        self, config: ConsoleConfig, models: Models, start_s: float, boot_id: str | None = None
    ) -> None:
        self.config = config
        self.models = models
        self.start_s = start_s
        self.boot_id = boot_id or secrets.token_hex(4)
        self.outputs: list[Output] = []
        self.recorder: Recorder | None = None
        self.monitor = Monitor(config, start_s, self.boot_id, models.fusion, models.drowsiness)
        self._face_due_s = -math.inf

    def start_recording(self, stack: ExitStack, wall_start_s: float, patient: bool, **origin: bool) -> None:
        """If the config asks for a recording, keep one until `stack` closes."""
        if path := self.config.recording.path:
            from towerwatch.recording.writer import Recorder

            recorder = Recorder(
                self.config, path, self.boot_id, self.start_s, wall_start_s, patient, **origin
            )
            self.recorder = stack.enter_context(recorder)
            self.outputs.append(recorder)

    def take(self, happened: Input) -> None:
        """Every input reaches the core through here, and so is recorded."""
        for outcome in self.monitor.take(happened):
            if isinstance(outcome, Message):
                self.publish(outcome)
                continue
            if isinstance(outcome, Notice):
                log.info("%s", outcome.text)
            if self.recorder:
                self.recorder.add(outcome)
        if self.recorder:
            self.recorder.add(happened)

    def see(self, frame: Frame | None) -> list[tuple[Frame, Sight]]:
        """Frames of steady open eyes are judged with a later one, or with the None that ends a film."""
        known = self.models.eyes.take(frame) if self.models.eyes else []
        return [(each, self._judge(each, seen)) for each, seen in known]

    def _judge(self, frame: Frame, seen: Measures) -> Sight:
        self.take(seen)
        wants_face = self.config.recording.faces and frame.time_s >= self._face_due_s
        if self.recorder and wants_face and seen.face_box_px:
            from towerwatch.runtime.pictures import face_jpeg

            self._face_due_s = frame.time_s + _FACE_PERIOD_S
            self.recorder.add(FacePicture(frame.time_s, face_jpeg(frame.image, seen.face_box_px)))
        return self.monitor.sight

    def obey(self, order: TimedCommand) -> None:
        """A hand-over that names a controller is followed by their calibration."""
        self.take(order)
        if isinstance(order.command, Handover) and order.command.controller and self.models.calibrations:
            self.take(self.models.calibrations.look_up(order.command.controller, order.time_s))

    def step(self, now_s: float, wall_time_s: float) -> None:
        if self.monitor.is_due(now_s):
            self.take(Step(now_s, wall_time_s))

    def publish(self, message: Message) -> None:
        for output in self.outputs:
            output.publish(message)
