"""How each BrainFlow board is reached, as read from BrainFlow's sources, and which cannot be."""

import platform
import re
import sys
from typing import NamedTuple


class Link(NamedTuple):
    needs: tuple[str, ...]
    """Settings, with `a|b` for either. Without them BrainFlow fails, searches the network, or takes the
    first headset that answers, which may be the neighbour's."""
    advice: str
    """What to check when it does not open."""


_DONGLE = "its dongle is plugged in, and this user is in the group dialout"
_PAIRED = "it is paired with this box (bluetoothctl), and libbluetooth3 is installed"
_RADIO = "this box's Bluetooth is on, and no phone is connected to it"
_NETWORK = "it is on this box's network"
# By a part of the board's name; the first match counts.
_LINKS = {
    "SYNTHETIC|PLAYBACK": Link((), "its file can be read"),
    "ANT_NEURO": Link((), "libusb-1.0-0 is installed, and a udev rule lets this user open it"),
    "PIEEG": Link((), "BrainFlow was built with --build-periphery, and this user may use SPI and GPIO"),
    "_WIFI": Link(("ip_address", "ip_port"), f"{_NETWORK} and may connect to this box's eeg.ip_port"),
    "CYTON|FREEEEG|IRONBCI|NEUROPAWN|GALEA_SERIAL": Link(("serial_port",), _DONGLE),
    "GALEA": Link(("ip_address",), _NETWORK),
    "CROWN|NOTION": Link(("serial_number",), f"{_NETWORK} with OSC turned on"),
    "MUSE.*BLED": Link(("serial_port", "serial_number"), _DONGLE),
    "GANGLION$|BRAINBIT_BLED": Link(("serial_port", "mac_address"), _DONGLE),
    "UNICORN": Link(("serial_number",), _PAIRED),
    "ENOPHONE|EXPLORE": Link(("mac_address",), _PAIRED),
    "BRAINBIT$|CALLIBRI_EEG": Link(("serial_number",), _RADIO),
    r"SYNCHRONI|^OB\d": Link(("mac_address",), _RADIO),
    "MUSE|GANGLION_NATIVE|BRAINALIVE": Link(("mac_address|serial_number",), _RADIO),
}


def link(board: str) -> Link | None:
    return next((link for pattern, link in _LINKS.items() if re.search(pattern, board)), None)


def why_unusable(board: str) -> str | None:
    on_arm = platform.machine() in ("aarch64", "arm64")
    for pattern, applies, reason in (
        ("STREAMING|EMOTIBIT", True, "works by multicast or broadcast, which is never used"),
        ("BIOLISTENER", True, "takes any headset that calls, so it cannot be tied to this console"),
        ("AAVAA", True, "gives 50 samples a second, too coarse for spectra"),
        ("GFORCE|CALLIBRI_E[CM]G|EE_410|SHIMMER", True, "has no EEG channels"),
        ("BRAINBIT$|CALLIBRI", sys.platform == "linux", "does not work on Linux"),
        ("UNICORN|ANT_NEURO", on_arm, "needs its maker's library, which is not built for 64-bit ARM"),
        ("PIEEG", not on_arm, "works only on a Raspberry Pi's pins"),
        ("", link(board) is None, "is newer than this release, and might search the network"),
    ):
        if applies and re.search(pattern, board):
            return reason
    return None
