"""How vendors' programs lay out their text exports. To read another, add an entry."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from towerwatch.sensors.channels.brainflow_boards import CYTON_RAIL_UV


@dataclass(frozen=True)
class Vendor:
    """Each text is a regular expression, matched in any case."""

    mark: str = ""
    """Found in the lines above the samples."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column for `time`, `counter` and any key of `gaze.columns`. A file need not have them all."""
    only: tuple[str, str] | None = None
    """A column, and what it holds in the rows that are samples."""
    labels: str | None = None
    """Finds the columns' names in the title of a file without a header."""
    unit: str = ""
    """Of EEG."""
    rate_hz: float | None = None
    """The device's, unless the file says or plainly shows another."""
    rail_uv: float | None = None


_EYES = ("left", "right")

TOBII_PRO_LAB = Vendor(
    r"^(?=.*(Recording|Computer|Eyetracker) timestamp)(?=.*(Eye openness|Pupil diameter|Gaze [pd]))",
    {
        "time": r"(Recording|Computer|Eyetracker) timestamp( \[.*)?",
        **{f"{axis}_px": rf"Gaze point {axis}( \[DACS px\])?" for axis in "xy"},
        **{f"tobii_{axis}": f"Gaze point 3D {axis}( .*)?" for axis in "xyz"},
        **{f"tobii_{eye}_{axis}": f"Gaze direction {eye} {axis}( .*)?" for eye in _EYES for axis in "xyz"},
        **{f"lid_{eye}_mm": f"Eye openness {eye}" for eye in _EYES},
        **{f"confidence_{eye}": f"Validity {eye}" for eye in _EYES},
    },
    only=("Sensor", r"Eye\sTracker"),
)
GAZEPOINT = Vendor(
    r"\b([BF]POGX|[LR]PMM)\b",
    {
        "time": r"TIME(\W.*)?",
        **{f"{axis}_fraction": f"BPOG{axis}" for axis in "xy"},
        "confidence": "BPOGV",
        **{f"pupil_{eye}_m": f"{eye[0]}PUPILD" for eye in _EYES},
        **{f"pupil_{eye}_mm": f"{eye[0]}PMM" for eye in _EYES},
        **{f"pupil_valid_{eye}": f"{eye[0]}(PMM|PUPIL)V" for eye in _EYES},
    },
)
EMOTIV = Vendor(
    r"labels:COUNTER|\bEEG\.Counter\b|\bCOUNTER\W+INTERPOLATED\b",
    {"counter": r"(EEG\.)?COUNTER"},
    # Its programs make up the samples that the radio lost.
    only=(r"(EEG\.)?INTERPOLATED", r"0([.,]0*)?"),
    labels=r"labels:([^,;\n]+)",
    unit="uV",
)
OPENBCI = Vendor("%OpenBCI", {"counter": "Sample Index"}, unit="uV", rail_uv=CYTON_RAIL_UV)
MIND_MONITOR_AND_MUSELSL = Vendor(r"\b(RAW_TP9|Right AUX)\b", unit="uV", rate_hz=256)
PLAIN = Vendor()


def vendor_of(top: str) -> Vendor:
    known = (TOBII_PRO_LAB, GAZEPOINT, EMOTIV, OPENBCI, MIND_MONITOR_AND_MUSELSL)
    return next((vendor for vendor in known if re.search(vendor.mark, top, re.IGNORECASE)), PLAIN)


def find_column(pattern: str | None, labels: Sequence[str]) -> int | None:
    return next(
        (at for at, label in enumerate(labels) if pattern and re.fullmatch(pattern, label, re.I)), None
    )
