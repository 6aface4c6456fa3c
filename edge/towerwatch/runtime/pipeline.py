"""The path that live and replayed samples share: through the models and the core to the outputs."""

import math
import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Protocol

from towerwatch.config import ConsoleConfig
from towerwatch.evidence import EyeReading
from towerwatch.judgement.observer import Input
from towerwatch.judgement.signal_path import SignalPath
from towerwatch.messages import Command, Message
from towerwatch.monitor import Monitor
from towerwatch.recording.entries import Entry, FacePicture, Step, TimedCommand
from towerwatch.runtime.models import Models
from towerwatch.samples import Frame

if TYPE_CHECKING:
    from towerwatch.recording.writer import Recorder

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
        signals = (
            SignalPath(config, start_s, models.fusion, on_window=self._record) if models.fusion else None
        )
        self.monitor = Monitor(config, start_s, self.boot_id, signals, on_closure=self._record)
        self._handovers = 0
        self._face_due_s = -math.inf

    def start_recording(self, stack: ExitStack, wall_start_s: float, patient: bool) -> None:
        """If the config asks for a recording, keep one until `stack` closes."""
        if path := self.config.recording.path:
            from towerwatch.recording.writer import Recorder

            recorder = Recorder(self.config, path, self.boot_id, self.start_s, wall_start_s, patient)
            self.recorder = stack.enter_context(recorder)
            self.outputs.append(recorder)

    def see(self, frame: Frame) -> EyeReading:
        assert self.models.eyes is not None
        if self._handovers != self.monitor.handovers:
            self._handovers = self.monitor.handovers
            self.models.eyes.reset()
        reading = self.models.eyes.read(frame)
        self.feed(reading)
        if self.config.recording.faces and reading.face_box_px and frame.time_s >= self._face_due_s:
            from towerwatch.runtime.pictures import face_jpeg

            self._face_due_s = frame.time_s + _FACE_PERIOD_S
            self._record(FacePicture(frame.time_s, face_jpeg(frame.image, reading.face_box_px)))
        return reading

    def feed(self, sample: Input) -> None:
        self._record(sample)
        self.monitor.feed(sample)

    def obey(self, command: Command, now_s: float) -> None:
        self._record(TimedCommand(now_s, command))
        self.monitor.obey(command, now_s)

    def step(self, now_s: float, wall_time_s: float) -> None:
        if self.monitor.is_due(now_s):
            self.publish(self.monitor.step(now_s, wall_time_s))
            self._record(Step(now_s, wall_time_s))

    def publish(self, messages: Sequence[Message]) -> None:
        for output in self.outputs:
            for message in messages:
                output.publish(message)

    def _record(self, entry: Entry) -> None:
        if self.recorder:
            self.recorder.add(entry)
