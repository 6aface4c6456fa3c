"""What BrainFlow knows about a board, and the little that it does not tell."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from towerwatch.errors import InputError
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.eeg_clock import Counter

PLAYBACK = "PLAYBACK_FILE"
CYTON_RAIL_UV = 187_500.0
MUSE_RAIL_UV = 1000.0

_INSTALL = "its wheel is for x86-64 only, so elsewhere build it from source with tools/build.py --ble"
_ALIASES = {"PLAYBACK": PLAYBACK, "DAISY": "CYTON_DAISY"}
# A board's packet counter and rail, by the start of its name; the first match counts.
_COUNTERS_AND_RAILS = {
    "CYTON_DAISY_WIFI": (Counter(modulus=256), CYTON_RAIL_UV),
    "CYTON_DAISY": (Counter(modulus=256, step=2), CYTON_RAIL_UV),
    "CYTON": (Counter(modulus=256), CYTON_RAIL_UV),
    "SYNTHETIC": (Counter(modulus=256), None),
    "UNICORN": (Counter(modulus=2**32), None),
    "MUSE_S_ATHENA": (None, None),
    "MUSE": (Counter(modulus=2**16, samples_per_packet=12), MUSE_RAIL_UV),
    "": (None, None),
}


@dataclass(frozen=True)
class Board:
    name: str
    rate_hz: float
    rows: int
    eeg_rows: list[int]
    labels: list[str]
    counter_row: int
    stamp_row: int
    unit: str
    counter: Counter | None
    """Without one, losses are found by time alone."""
    rail_uv: float | None


def board_ids() -> dict[str, int]:
    """By name, without the word BOARD. This needs no native library."""
    ids = _import_brainflow().BoardIds
    return {board.name.replace("_BOARD", ""): board.value for board in ids if board.name != "NO_BOARD"}


def board_name(given: str) -> str:
    """Users write `muse_2`, `Muse2`, `MUSE_2_BOARD` or `38`."""

    def squeezed(name: str) -> str:
        return "".join(filter(str.isalnum, name.upper().replace("_BOARD", "")))

    ids = board_ids()
    for name, number in ids.items():
        if given == str(number) or (
            given[:1] != "-" and squeezed(_ALIASES.get(given.upper(), given)) == squeezed(name)
        ):
            return name
    raise InputError(f"BrainFlow has no board {given!r}; give one of {', '.join(sorted(ids)).lower()}")


def _import_brainflow() -> Any:
    try:
        import brainflow
    except ImportError as error:
        raise DeviceError(f"BrainFlow is not installed; {_INSTALL}") from error
    return brainflow


def load_brainflow() -> Any:
    """The `brainflow` package, with its native libraries loaded and silent."""
    library = _import_brainflow()
    try:
        library.BoardShim.disable_board_logger()
        library.DataFilter.disable_data_logger()
    except OSError as error:
        raise DeviceError(f"BrainFlow's native library does not load; {_INSTALL}") from error
    return library


def describe(name: str) -> Board:
    library = load_brainflow()
    try:
        facts = library.BoardShim.get_board_descr(board_ids()[name])
        eeg_rows = facts["eeg_channels"]
        labels = facts.get("eeg_names", "").split(",")
        return Board(
            name,
            float(facts["sampling_rate"]),
            facts["num_rows"],
            eeg_rows,
            labels if len(labels) == len(eeg_rows) else ["ch"] * len(eeg_rows),
            facts["package_num_channel"],
            facts["timestamp_channel"],
            # BrainFlow promises microvolts, but passes on ANT Neuro's volts as they come.
            "V" if name.startswith("ANT_NEURO") else "uV",
            *next(known for start, known in _COUNTERS_AND_RAILS.items() if name.startswith(start)),
        )
    except (KeyError, library.BrainFlowError) as error:
        raise InputError(
            f"BrainFlow's {name.lower()} is not an EEG board; name the headset's board"
        ) from error


def eeg_boards() -> list[Board]:
    load_brainflow()
    boards = []
    for name in board_ids():
        with suppress(InputError):
            boards.append(describe(name))
    return boards
