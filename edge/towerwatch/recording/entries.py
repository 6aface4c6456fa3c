"""The things that a recording holds, beside the published messages."""

from dataclasses import dataclass

from towerwatch.inputs import Input
from towerwatch.judgement.closures import Closure
from towerwatch.judgement.notice import Notice
from towerwatch.signals.windows import Window


@dataclass(frozen=True, slots=True)
class FacePicture:
    time_s: float
    jpeg: bytes


Entry = Input | Window | Closure | Notice | FacePicture
