"""Every threshold of the alarm policy."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from towerwatch.strict import StrictModel


def _not_milliseconds(value: float) -> float:
    if value > 3600:
        raise ValueError(f"{value:g} is over an hour; if that is in milliseconds, write {value / 1000:g}")
    return value


def _not_a_percentage(value: float) -> float:
    if value >= 1:
        raise ValueError(f"a share is less than 1; for {value:g}%, write {value / 100:g}")
    return value


Seconds = Annotated[float, Field(gt=0), AfterValidator(_not_milliseconds)]
Share = Annotated[float, Field(gt=0), AfterValidator(_not_a_percentage)]
Criterion = Annotated[Literal["EM", "P70", "P80"], BeforeValidator(lambda name: str(name).upper())]

_CLOSED_FRACTION = {"EM": 0.5, "P70": 0.7, "P80": 0.8}

# Past each of these, several times its default, the rule comes too late to matter or never.
_MOST_IN_SERVICE = {
    "microsleep_s": 5,
    "sleep_s": 15,
    "slow_closure_s": 5,
    "microsleeps": 20,
    "slump_s": 60,
    "reminder_s": 600,
    "head_down_s": 300,
    "perclos_threshold": 0.5,
    "perclos_window_s": 600,
    "drowsiness_threshold": 0.98,
    "fusion_window_s": 900,
    "fusion_share": 0.95,
    "unknown_s": 30,
    "unknown_alarm_s": 600,
}


class PolicySettings(StrictModel):
    blink_s: float = Field(default=0.4, ge=0, le=1)
    """Shorter closures are blinks and stay out of PERCLOS. 0 counts them all."""
    microsleep_s: Seconds = 1.5
    """An unexplained closure this long is a microsleep, and nudges the controller."""
    microsleeps: int = Field(default=3, ge=1, le=100)
    """This many microsleeps within `microsleep_window_s` are `fatigued`."""
    microsleep_window_s: Seconds = 300.0
    """The time over which microsleeps and yawns are counted."""
    slow_closure_s: Seconds = 1.0
    """A closure this long is slow, even if it is no microsleep."""
    slow_closures: int = Field(default=8, ge=1, le=1000)
    """This many slow closures within `slow_closure_window_s` are `fatigued`."""
    slow_closure_window_s: Seconds = 120.0
    """The time over which slow closures are counted."""
    sleep_s: Seconds = 3.0
    """An unexplained closure this long is `asleep`."""
    gap_s: float = Field(default=0.3, ge=0, le=2)
    """A closure survives an interruption up to this long."""
    explained_s: float = Field(default=8.0, ge=0, le=30)
    """How much of a closure a yawn, a laugh, speech or a covered face can explain."""
    activity_s: float = Field(default=4.0, ge=0, le=30)
    """How long an `activity` command, or a blink that the other sensor saw, explains a closure."""
    slump_s: Seconds = 10.0
    """No sign of waking for this long after a microsleep, or after `head_down_s`, is `asleep`."""
    reminder_s: Seconds = 30.0
    """A sleep that nobody has acknowledged is announced again this often."""
    wake_s: Seconds = 3.0
    """Open eyes for this long lower `asleep` to `fatigued`."""

    perclos_criterion: Criterion = "P80"
    """How far the lid must be shut to count as closed: 50% (EM), 70% or 80%."""
    perclos_threshold: Share = 0.15
    """PERCLOS above this is `fatigued`."""
    perclos_window_s: Seconds = 60.0
    """The time that PERCLOS looks back over."""
    perclos_min_observed_s: Seconds = 30.0
    """PERCLOS is null until this much of its window was observed."""

    drowsiness_threshold: Share = 0.8
    """With `drowsiness` above this, a single microsleep is `fatigued`."""
    drowsiness_alarms: bool = False
    """`drowsiness` above its threshold is `fatigued` with no microsleep. Try it in a field trial first."""

    head_down_s: Seconds = 20.0
    """Head down and still for this long is `fatigued`. The nudge comes halfway."""
    fusion_window_s: Seconds = 60.0
    """The time over which GEEF-Net's answers are counted."""
    fusion_share: Share = 0.6
    """GEEF-Net over its threshold for more than this share of that time is `fatigued`."""

    recovery_s: Seconds = 60.0
    """Observed time with no sign of fatigue that clears an episode."""
    vacant_s: Seconds = 10.0
    """Nobody seen for this long is `vacant`."""
    handover_s: Seconds = 120.0
    """Nobody seen for this long is a hand-over."""
    unknown_s: Seconds = 5.0
    """Nothing able to judge for this long is `unknown`."""
    unknown_alarm_s: Seconds = 30.0
    """`unknown` for this long is an equipment event."""

    @property
    def closed_fraction(self) -> float:
        return _CLOSED_FRACTION[self.perclos_criterion]

    @property
    def slips(self) -> list[str]:
        """The settings that switch an alarm off in effect. A replay may have them; a console may not."""
        slips = [
            f"policy.{key} = {getattr(self, key):g} switches its alarm off in effect; {self._remedy(key)}"
            for key, most in _MOST_IN_SERVICE.items()
            if getattr(self, key) > most
        ]
        for closure in ("microsleep", "slow_closure"):
            count, each_s, window_s = (getattr(self, closure + end) for end in ("s", "_s", "_window_s"))
            # Nobody's eyes are shut for half of the time without a graver alarm.
            if not slips and count > 1 and count * each_s > window_s / 2:
                slips.append(
                    f"{count} closures of {each_s:g} s cannot come within policy.{closure}_window_s = "
                    f"{window_s:g}; if that is in minutes, write {60 * window_s:g}"
                )
        return slips

    def _remedy(self, key: str) -> str:
        value, most, usual = getattr(self, key), _MOST_IN_SERVICE[key], type(self).model_fields[key].default
        limits = f"the default is {usual:g}, and the most is {most:g}"
        if key == "perclos_threshold":
            return f"it is a share of time, not how far the lids close (perclos_criterion): {limits}"
        if key.endswith("_s") and value / 1000 >= usual / 10:
            return f"if that is in milliseconds, write {value / 1000:g}"
        return limits

    @model_validator(mode="after")
    def _in_order(self) -> PolicySettings:
        for shorter, longer in (
            ("blink_s", "microsleep_s"),
            ("microsleep_s", "sleep_s"),
            ("perclos_min_observed_s", "perclos_window_s"),
            ("vacant_s", "handover_s"),
        ):
            if getattr(self, shorter) > getattr(self, longer):
                raise ValueError(
                    f"{shorter} must not exceed {longer} ({getattr(self, longer):g}); both are in seconds"
                )
        return self
