"""The messages as a subscriber reads them."""

from pydantic import AwareDatetime, BaseModel, ConfigDict, JsonValue

from towerwatch.messages import StateName


class _Tolerant(BaseModel):
    """Only the fields that are shown, so that a later release's messages still read."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class HeardSensor(_Tolerant):
    status: str


class HeardAlarm(_Tolerant):
    id: str
    subject: str
    reasons: tuple[str, ...] = ()
    acknowledged: bool = False


class HeardState(_Tolerant):
    boot_id: str
    uptime_s: float = 0.0
    state: StateName
    valid_for_s: float
    reasons: tuple[str, ...] = ()
    episode_id: str | None = None
    nudge: bool = False
    acknowledged: bool = False
    equipment_alarms: tuple[HeardAlarm, ...] | None = None
    """None from a 0.1.0 console, which tells of them only in events."""
    position_closed: bool = False
    shelved_for_s: float | None = None
    perclos: float | None = None
    drowsiness: float | None = None
    sensors: dict[str, HeardSensor] = {}
    simulated: bool = False

    @property
    def sensor_faults(self) -> list[str]:
        faults = ("poor", "lost")
        return [f"{kind}_{sensor.status}" for kind, sensor in self.sensors.items() if sensor.status in faults]


class HeardHealth(_Tolerant):
    time: AwareDatetime
    versions: dict[str, str] = {}
    site_sha256: str | None = None
    certificate_expiry: AwareDatetime | None = None
    disk_free_mb: float | None = None
    clock_synchronised: bool | None = None
    outbox_depth: int | None = None

    @property
    def columns(self) -> list[str]:
        facts = (
            self.versions.get("towerwatch"),
            self.certificate_expiry and self.certificate_expiry.date(),
            self.disk_free_mb and f"{self.disk_free_mb:,.0f}",
            {True: "synchronised", False: "adrift", None: None}[self.clock_synchronised],
            self.outbox_depth,
        )
        return ["" if fact is None else str(fact) for fact in facts]


class _Delivered(_Tolerant):
    console: str
    boot_id: str
    seq: int
    time: AwareDatetime
    uptime_s: float = 0.0
    simulated: bool = False


class HeardEvent(_Delivered):
    id: str
    category: str
    phase: str
    state: str
    subject: str
    reasons: tuple[str, ...]


class HeardAudit(_Delivered):
    action: str
    by: str | None = None
    command: dict[str, JsonValue] = {}
    alarm_ids: tuple[str, ...] = ()
