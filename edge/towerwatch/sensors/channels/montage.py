"""Which of a source's channels are scalp EEG, and where on the head they sit."""

import re
from collections.abc import Sequence

from towerwatch.errors import InputError

LEFT_OUT = "-"

_ROWS = "Fp AFp AF AFF F FFC FFT FC FT FCC FTT C T CCP TTP CP TP CPP TPP P PPO PO POO O OI I"
_ROW_SPELLING = {row.lower(): row for row in _ROWS.split()}
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_PLACE = rf"({'|'.join(_ROW_SPELLING)})(z|10|[1-9])(h?)"
_REFERENCE = rf"ref\d?|le|re|avg?|ar|car|cms|lm|[am][12]|a1a2|m1m2|{_PLACE}"
_POSITION = re.compile(rf"(?:(?:eeg|raw)[\W_]*)?{_PLACE}(?:\s*[-:/_]\s*(?:{_REFERENCE}))?\.*")
_NUMBERED = re.compile(r"(?:(?:eeg|exg|raw|channel|chan|ch|electrode|e)[-\s._#]*)+\d*")
_NOT_EEG = re.compile(
    r"ecg|ekg|eog|emg|resp|spo2|pulse|pleth|ppg|gsr|eda|temp|acc|gyro|aux|stat|trig|mark|stim|event|count|index"
    r"|time|batt|misc|^(eeg\W*)?[am][12]\b"
)
_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]$|[\s_]([uµμmn]?v)$", re.IGNORECASE)
_SHOWN_LABELS, _SHOWN_CHARACTERS = 8, 80


def split_unit(label: str) -> tuple[str, str]:
    """`Fp1 (uV)` and `Fp1_uV` are both `Fp1` in `uV`."""
    if unit := _UNIT.search(label := label.strip()):
        return label[: unit.start()].rstrip(" _"), (unit[1] or unit[2] or "").strip()
    return label, ""


def position(label: str) -> str | None:
    """The 10-10 spelling of a label such as `EEG FP1-REF` or `T3`."""
    named = _POSITION.fullmatch(split_unit(label)[0].lower())
    if not named:
        return None
    name = _ROW_SPELLING[named[1]] + named[2] + named[3]
    return _OLD_NAMES.get(name, name)


def is_numbered(label: str) -> bool:
    """Whether the label says "EEG" without saying where, as `ch3` and `EXG Channel 0` do."""
    return bool(_NUMBERED.fullmatch(split_unit(label)[0].lower()))


def choose_channels(
    labels: Sequence[str], override: Sequence[str] | None, source: str, trust_unnamed: bool = True
) -> dict[int, str]:
    """The name of each scalp channel, by its index among `labels`. `override` is the `channels` setting.

    With `trust_unnamed`, a source in which no label says "EEG" is taken to hold EEG all the same.
    """
    chosen = _recognised(labels, trust_unnamed)
    if override is not None:
        chosen = _overridden(labels, list(chosen), override, source)
    if not chosen:
        raise InputError(
            f"{source} has no scalp EEG among its channels ({shown(labels)}); "
            "if it has, name each in order with --set eeg.channels=Fp1,Fp2,... and - for any other"
        )
    return chosen


def _recognised(labels: Sequence[str], trust_unnamed: bool) -> dict[int, str]:
    # BioSemi numbers its sockets A1...A32, B1...; there `C3` is a socket, not a place on the head.
    sockets = {"A3", "A4"} <= set(labels)
    places: dict[str, int] = {}
    for index, label in enumerate(labels):
        if not sockets and (place := position(label)):
            places.setdefault(place, index)
    if places:
        return {index: place for place, index in places.items()}
    if sockets:
        indices = [index for index, label in enumerate(labels) if re.fullmatch(r"[A-H]\d+", label)]
    else:
        indices = [index for index, label in enumerate(labels) if is_numbered(label)] or [
            index
            for index, label in enumerate(labels)
            if trust_unnamed and not _NOT_EEG.search(label.lower())
        ]
    return {index: f"ch{number}" for number, index in enumerate(indices, 1)}


def _overridden(
    labels: Sequence[str], recognised: list[int], override: Sequence[str], source: str
) -> dict[int, str]:
    indices = recognised if len(override) == len(recognised) else list(range(len(labels)))
    if len(override) != len(indices):
        raise InputError(
            f"eeg.channels names {len(override)} channels but {source} has {len(labels)} "
            f"({shown(labels)}); name each in order, with - for one to leave out"
        )
    chosen: dict[int, str] = {}
    for number, (index, name) in enumerate(zip(indices, override, strict=True), 1):
        place = f"ch{number}" if is_numbered(name) else position(name)
        if place is None and name != LEFT_OUT and not _NOT_EEG.search(name.lower()):
            raise InputError(
                f"eeg.channels: {name!r} is not a 10-10 position; write ch if it is unknown, or - to skip it"
            )
        if place in chosen.values():
            raise InputError(f"eeg.channels names {place} twice; give each position once")
        if place:
            chosen[index] = place
    return chosen


def shown(labels: Sequence[str]) -> str:
    return ", ".join(label[:_SHOWN_CHARACTERS] or "unnamed" for label in labels[:_SHOWN_LABELS]) + (
        ", ..." if len(labels) > _SHOWN_LABELS else ""
    )
