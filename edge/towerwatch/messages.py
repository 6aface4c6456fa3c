"""The MQTT contract, version 1. The published schemas are generated from these models."""

from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, Field, JsonValue, StringConstraints, TypeAdapter, model_validator

from towerwatch.strict import Identifier, StrictModel

STATE_PERIOD_S = 2.0
STATE_VALID_FOR_S = 6.0
# At QoS 0 no broker queues states for an absent subscriber, who would take them for live ones.
QOS = {"availability": 1, "state": 0, "event": 1, "audit": 1, "health": 0, "command": 1, "receipt": 0}
RETAINED = ("state", "health", "availability")

StateName = Literal["asleep", "fatigued", "vacant", "unknown", "normal"]
Availability = Literal["online", "stopped", "offline"]
Category = Literal["fatigue", "equipment"]
Phase = Literal["raised", "escalated", "cleared"]
Subject = Literal["controller", "monitoring", "camera", "eeg", "gaze", "console_id"]
Channel = Literal["broker", "local"]
SensorStatus = Literal["ok", "off", "starting", "poor", "lost"]
Fraction = Annotated[float, Field(ge=0, le=1)]


class SensorState(StrictModel):
    status: SensorStatus
    """`off`: not configured. `starting`: no sample yet. `poor`: unusable samples. `lost`: no samples."""
    rate_hz: float | None = None
    quality: Fraction | None = None
    """The usable share of recent frames, channels or samples."""
    detail: str | None = None
    """What is wrong, for a person to read."""


class Sensors(StrictModel):
    camera: SensorState
    eeg: SensorState
    gaze: SensorState


class Gate(StrictModel):
    """How much GEEF-Net relied on each modality; the weights sum to 1."""

    eeg: Fraction
    gaze: Fraction


class OpenAlarm(StrictModel):
    """An equipment alarm that has been raised and not cleared."""

    id: str
    subject: Subject
    reasons: tuple[str, ...]
    acknowledged: bool


class Envelope(StrictModel):
    topic_name: ClassVar[str]

    console: Identifier
    boot_id: str
    """New at each start of the service."""
    seq: int = Field(ge=0)
    """Counts this topic's messages within one boot."""
    time: AwareDatetime
    """When it happened, on the box's wall clock."""
    uptime_s: float = 0.0
    """The same moment in seconds since the start, on a clock that never steps."""
    simulated: bool
    """True when any of the console's sensors is simulated."""


class State(Envelope):
    """The console's state now. Sent every 2 s, and at once on a change."""

    topic_name = "state"

    valid_for_s: float = STATE_VALID_FOR_S
    """Counted from receipt. Past it, and for a retained copy, treat the console as unknown."""
    state: StateName
    reasons: tuple[str, ...]
    nudge: bool = False
    """The controller is being woken. It is no alarm, and makes no event."""
    episode_id: str | None = None
    """The open fatigue episode's event id."""
    acknowledged: bool = False
    """A supervisor has acknowledged the open fatigue episode, and no new sleep has come since."""
    equipment_alarms: tuple[OpenAlarm, ...] = ()
    position_closed: bool = False
    """A `close` command is in force, so an empty or dark position raises no alarm."""
    shelved_for_s: float | None = None
    """Time left in which `fatigued` raises no event."""
    perclos: Fraction | None = None
    """Closed time over observed time, blinks left out."""
    perclos_coverage: Fraction | None = None
    """The observed share of the PERCLOS window."""
    blinks_per_min: float | None = None
    blink_duration_s: float | None = None
    long_closures: int | None = None
    """Closures too long for a blink, in the PERCLOS window."""
    drowsiness: Fraction | None = None
    """How drowsy recent blinks look beside this controller's first ones; null until there is a baseline."""
    microsleeps: int = 0
    """Unexplained closures long enough for a nudge, in the last `policy.microsleep_window_s`."""
    yawns: int | None = None
    """In the same window; null without a camera."""
    head_pitch_deg: float | None = None
    """Positive when the face points below the camera."""
    head_yaw_deg: float | None = None
    """Positive when the face points to the picture's right."""
    fatigue_probability: Fraction | None = None
    """GEEF-Net's output. Advisory while `fusion_note` is set."""
    fusion_note: str | None = None
    """Why `fatigue_probability` is null or may not alarm."""
    gate: Gate | None = None
    indices: dict[str, float] | None = None
    """EEG and gaze measures as ratios to this controller's first minutes."""
    baseline_pending: tuple[str, ...] = ()
    """What is still learning this controller: `camera`, `lids`, `blinks`, `signals`. Closures still alarm."""
    sensors: Sensors


class Event(Envelope):
    """One step in an alarm's life. Delivered at least once; `boot_id` and `seq` identify a repeat."""

    topic_name = "event"

    id: str
    """The same from `raised` to `cleared`."""
    category: Category
    phase: Phase
    state: StateName
    """The console's state at that moment."""
    reasons: tuple[str, ...]
    """What raised or escalated the alarm, or what cleared it."""
    subject: Subject
    """What the alarm is about. A console has at most one open alarm per subject."""


class Health(Envelope):
    """Diagnostics for whoever looks after the box."""

    topic_name = "health"

    time_in_position_s: float | None
    """Since this controller was first seen; null while nobody has been."""
    sensors: Sensors
    drops: dict[str, int]
    """What each bounded queue has discarded since the start."""
    cpu_percent: float | None
    """Of one core, since the last health message."""
    memory_mb: float | None
    versions: dict[str, str]
    config_sha256: str
    model_sha256: dict[str, str]
    recording: Literal["off", "on", "stopped"]
    site_sha256: str | None = None
    """Of the site file's bytes, so equal on every box that runs the same one."""
    certificate_expiry: AwareDatetime | None = None
    """The first to end of this console's certificate, the authority's and the brokers'."""
    disk_free_mb: float | None = None
    """Where the outbox is kept."""
    clock_synchronised: bool | None = None
    outbox_depth: int | None = None
    """Events that no broker has confirmed."""


class _Command(StrictModel):
    action: str
    time: AwareDatetime
    by: Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,64}$")] | None = None
    """Who sends it: a role or a pseudonym. It goes into the audit."""


class Handover(_Command):
    """Another controller takes the seat."""

    action: Literal["handover"]
    controller: Identifier | None = None
    """A pseudonym, never a name. It selects that controller's calibration."""


class Rating(_Command):
    """The controller's own rating of their fatigue, kept in the recording as a label."""

    action: Literal["rating"]
    scale: Literal["samn_perelli", "kss"]
    value: int = Field(ge=1, le=9)

    @model_validator(mode="after")
    def _on_its_scale(self) -> Rating:
        if self.scale == "samn_perelli" and self.value > 7:
            raise ValueError("a Samn-Perelli rating runs from 1 to 7")
        return self


class Shelve(_Command):
    """Raise no event for `fatigued` for a while. `asleep` is never hidden."""

    action: Literal["shelve"]
    duration_s: float = Field(default=900, ge=0, le=3600)
    """0 ends a shelving."""


class Ack(_Command):
    """A supervisor has seen the open alarms. Reminders stop until the next sleep."""

    action: Literal["ack"]
    id: str | None = Field(default=None, max_length=128)
    """Only this alarm, so that one raised a moment ago is not acknowledged unseen."""


class Activity(_Command):
    """The controller has just used a key, a pen or push-to-talk."""

    action: Literal["activity"]


class Close(_Command):
    """The position is out of use until someone is seen there again."""

    action: Literal["close"]


class Open(_Command):
    """The position is in use again."""

    action: Literal["open"]


Command = Handover | Rating | Shelve | Ack | Activity | Close | Open


class Audit(Envelope):
    """A command that was obeyed, other than `activity`. Delivered like an event."""

    topic_name = "audit"

    action: str
    by: str | None
    channel: Channel
    command: dict[str, JsonValue]
    """All of its fields."""
    alarm_ids: tuple[str, ...]
    """The alarms that were open when it came."""


Message = State | Event | Health | Audit
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="action")])


def topic(site: str, console: str, name: str) -> str:
    return f"towerwatch/v1/{site}/{console}/{name}"
