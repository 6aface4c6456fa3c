"""Devices on a pseudo-terminal: a serial eye tracker and two EEG boards."""

import os
import select
import threading
import tty
from contextlib import suppress

from tests.support.commands import wait_until
from tests.support.fake_device import QUICK_BATCHES, TICK_S, FakeDevice
from towerwatch.sensors.settings import EegSettings, GazeSettings


class FakePort(FakeDevice):
    """A link, like those under /dev/serial/by-id, that goes when the device is unplugged."""

    def __init__(self, folder):
        super().__init__()
        self.port = folder / "port"
        self._unplugged = threading.Event()
        self.restore()

    def restore(self):
        super().restore()
        self._unplugged.clear()
        self.spawn(self._plug_in)
        wait_until(self.port.exists)

    def drop(self):
        super().drop()
        self._unplugged.wait()

    def _plug_in(self):
        self._ours, theirs = os.openpty()
        try:
            tty.setraw(theirs)
            os.set_blocking(self._ours, False)
            self.port.symlink_to(os.ttyname(theirs))
            self.talk()
        finally:
            self.port.unlink()
            os.close(theirs)
            os.close(self._ours)
            self._unplugged.set()

    def write(self, data):
        with suppress(BlockingIOError):
            os.write(self._ours, data)

    def read(self):
        return os.read(self._ours, 64) if select.select([self._ours], [], [], 0)[0] else b""


class FakeSerialTracker(FakePort):
    RATE_HZ = 100

    def __init__(self, folder, rest_of_line="10.5,-2,3.4,3.6,0.9,0.8,1"):
        self.rest_of_line = rest_of_line
        super().__init__(folder)

    def settings(self, **more):
        return GazeSettings(source=f"serial:{self.port}", **{**QUICK_BATCHES, **more})

    def talk(self):
        for numbers in self.due_samples(self.RATE_HZ):
            self.write("".join(f"{10 * number},{self.rest_of_line}\r\n" for number in numbers).encode())


class FakeCyton(FakePort):
    """Every channel holds the sample's number, in counts. Packets go out in bursts."""

    RATE_HZ = 250
    MICROVOLTS_PER_COUNT = 4.5e6 / 24 / (2**23 - 1)

    def __init__(self, folder, burst=125, lost=range(0)):
        self._burst, self._lost = burst, lost
        super().__init__(folder)

    def settings(self, **more):
        return EegSettings(source="brainflow:cyton", serial_port=str(self.port), **more)

    def talk(self):
        while self.online and not self.closed.wait(TICK_S):
            for command in self.read().decode():
                if command == "b":
                    self._stream()
                elif command in "vd":
                    self.write(b"OpenBCI V3 8-16 channel$$$")

    def _stream(self):
        waiting = b""
        for numbers in self.due_samples(self.RATE_HZ):
            if b"s" in self.read():
                return
            for number in numbers:
                if number not in self._lost:
                    waiting += (
                        bytes([0xA0, number % 256]) + number.to_bytes(3, "big") * 8 + bytes(6) + b"\xc0"
                    )
                if (number + 1) % self._burst == 0:
                    os.set_blocking(self._ours, True)
                    self.write(waiting)
                    waiting = b""


class FakeKnight(FakePort):
    """NeuroPawn's board streams from the start, but a channel gives zeros until it is switched on."""

    def settings(self):
        return EegSettings(source="brainflow:neuropawn_knight", serial_port=str(self.port), **QUICK_BATCHES)

    def talk(self):
        heard = b""
        for numbers in self.due_samples(125):
            heard += self.read()
            values = b"".join(bytes([0, b"chon_%d_12" % channel in heard]) for channel in range(1, 9))
            self.write(b"".join(bytes([0xA0, number % 256]) + values + b"\0\0\xc0" for number in numbers))
