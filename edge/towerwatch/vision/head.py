"""How the head is held and moved, against the way this person holds it while their eyes are open."""

import math
from collections import deque

from towerwatch.vision.doubt import Doubt
from towerwatch.vision.face import Face
from towerwatch.vision.usual import Usual

# Distances are in face heights. O-Net's landmarks show about 0.6 of a true angle.
_DOWN_DEG, _TURNED_DEG = 10.0, 30.0
# They are noisy too, so a slighter pitch is enough when the nose has also dropped in the picture.
_SLIGHTLY_DOWN_DEG, _NOSE_DROP = 4.0, 0.12
_NOSE_MEMORY_S = 10.0
_STAY_DOWN_FRACTION = 0.6
# A face that still points at the camera, or above it, shows its eyes plainly.
_LEVEL_WITH_CAMERA_DEG = -2.0
# Above the median, so that a spell of looking up does not make straight ahead count as down.
_USUAL_PITCH_QUANTILE = 0.7
_PLAIN_LOGIT, _DEMAND_PER_LOGIT, _PLAINLY_OPEN_MARGIN = 4.0, 2.0, 2.0
_LONGER_THAN_A_GLANCE_S = 5.0

# Landmarks jitter by up to 0.03.
_TURNING_SHIFT, _TURNING_WITHIN_S = 0.06, 0.5
_MOVING_SHIFT, MOVING_FOR_S = 0.12, 1.5
_MAX_FPS = 240

# The policy has its own alarm for a head that stays down.
HEAD_DOWN = Doubt("head_down", patience_s=math.inf, outweighed_by=math.inf)
_TURNED = Doubt("head_turned", patience_s=10.0, outweighed_by=1.5)
# People lower their lids while they swing their gaze across.
_TURNING = Doubt("head_turning", patience_s=1.0, outweighed_by=math.inf)
_UNSURE = Doubt("unsure_face", patience_s=10.0)


class Head:
    def __init__(self) -> None:
        self._pitch_deg, self._yaw_deg = Usual(_USUAL_PITCH_QUANTILE), Usual()
        self._logit = Usual(known_after_s=_LONGER_THAN_A_GLANCE_S)
        self._nose_y_px = Usual(memory_s=_NOSE_MEMORY_S)
        self._noses: deque[tuple[float, complex]] = deque(maxlen=round(_MAX_FPS * _TURNING_WITHIN_S))
        self._rest_px: complex | None = None
        self._moved_s = -math.inf
        self._down = False
        self.bowed = False
        """Down, and the nose has dropped too. Covered eyes mislead O-Net's pitch, but move no nose."""

    def learn(self, time_s: float, face: Face) -> None:
        """Call this only while the eyes are seen open: a sleeper's pose must not become the usual one."""
        self._pitch_deg.add(time_s, face.pitch_deg)
        self._yaw_deg.add(time_s, face.yaw_deg)
        self._logit.add(time_s, face.logit)
        self._nose_y_px.add(time_s, face.square.at(face.nose).imag)

    def is_moving(self, time_s: float) -> bool:
        return time_s - self._moved_s < MOVING_FOR_S

    def update(self, time_s: float, face: Face) -> list[Doubt]:
        nose_px, height_px = face.square.at(face.nose), face.square.side_px
        if self._rest_px is None:
            self._rest_px = nose_px
        if abs(nose_px - self._rest_px) > _MOVING_SHIFT * height_px:
            self._rest_px, self._moved_s = nose_px, time_s
        self._noses.append((time_s, nose_px))
        while time_s - self._noses[0][0] > _TURNING_WITHIN_S:
            self._noses.popleft()

        self._follow_pitch(face, nose_px)
        doubts = [HEAD_DOWN] if self._down else []
        if self._yaw_deg.value is not None and abs(face.yaw_deg - self._yaw_deg.value) > _TURNED_DEG:
            doubts.append(_TURNED)
        if abs((nose_px - self._noses[0][1]).real) > _TURNING_SHIFT * height_px:
            doubts.append(_TURNING)
        # The less sure O-Net is, the surer the DFNN must be. A low score that is usual (a mask) is no doubt.
        expected = min(_PLAIN_LOGIT, math.inf if self._logit.value is None else self._logit.value)
        if (demand := _DEMAND_PER_LOGIT * (expected - face.logit)) > 0:
            doubts.append(
                _UNSURE._replace(outweighed_by=demand, open_margin=min(demand, _PLAINLY_OPEN_MARGIN))
            )
        return doubts

    def _follow_pitch(self, face: Face, nose_px: complex) -> None:
        if self._pitch_deg.value is None or self._nose_y_px.value is None:
            return
        if not self._down and face.pitch_deg < _LEVEL_WITH_CAMERA_DEG:
            return
        share = _STAY_DOWN_FRACTION if self._down else 1
        pitch_deg = face.pitch_deg - self._pitch_deg.value
        dropped = nose_px.imag - self._nose_y_px.value > share * _NOSE_DROP * face.square.side_px
        self._down = pitch_deg > share * (_SLIGHTLY_DOWN_DEG if dropped else _DOWN_DEG)
        self.bowed = self._down and dropped
