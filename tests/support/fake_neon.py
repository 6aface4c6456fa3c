"""Pupil Labs Neon: the phone's status page, time echo and gaze stream."""

import json
import struct
import time

from tests.support.fake_device import LOOPBACK, QUICK_BATCHES, TICK_S
from tests.support.fake_rtsp import FakeRtsp, read_request
from towerwatch.sensors.settings import GazeSettings

RATE_HZ = 200
# The phone's clock is wrong, and its RTP clock has an origin of its own.
_PHONE_AHEAD_S = 1_700_000_000


def payload(x=800.0, y=600.0, worn=True, pupil_mm=3.5, aperture_mm=8.0):
    eye, lid = (pupil_mm, 0, 0, 0, 0, 0, 1), (0.1, -0.7, aperture_mm)
    return struct.pack("!ffB20f", x, y, 255 * worn, *eye, *eye, *lid, *lid)


class FakeNeon(FakeRtsp):
    medium, encoding = "application", "com.pupillabs.gaze1"

    def __init__(self, payloads=None, backlog=False, reports=True, glasses=True):
        """With `backlog`, the payloads were all taken before the client came, and go out in bursts of 20."""
        super().__init__()
        self._payloads = [payload()] if payloads is None else payloads
        self._backlog, self._reports, self._glasses = backlog, reports, glasses
        self._echo_port = self.listen(self._echo)
        self._http_port = self.listen(self._status)
        self.first_taken_s = None

    def settings(self, **more):
        return GazeSettings(source=f"neon:{LOOPBACK}:{self._http_port}", **{**QUICK_BATCHES, **more})

    def _status(self, connection):
        with connection.makefile("rb") as lines:
            if not read_request(lines).startswith("GET /api/status "):
                return
        phone = {"battery_level": 80, "battery_state": "OK", "device_id": "1", "device_name": "phone"}
        phone |= {"ip": LOOPBACK, "memory": 1, "memory_state": "OK", "time_echo_port": self._echo_port}
        gaze = {"sensor": "gaze", "conn_type": "DIRECT", "connected": self._glasses, "protocol": "rtsp"}
        gaze |= {"ip": LOOPBACK, "port": self.rtsp_port, "params": "camera=gaze", "stream_error": False}
        result = [{"model": "Phone", "data": phone}, {"model": "Sensor", "data": gaze}]
        body = json.dumps({"message": "ok", "result": result})
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        connection.sendall(f"{head}\r\nConnection: close\r\n\r\n{body}".encode())

    def _echo(self, connection):
        while asked := connection.recv(8):
            connection.sendall(asked + struct.pack("!Q", round((time.monotonic() + _PHONE_AHEAD_S) * 1000)))

    def play(self, track):
        self.first_taken_s = time.monotonic() - self._backlog * len(self._payloads) / RATE_HZ
        if self._reports:
            track.sender_report(0, self.first_taken_s + _PHONE_AHEAD_S)
        for numbers in self.due_samples(20 / TICK_S if self._backlog else RATE_HZ):
            for number in numbers:
                if not self._payloads or (self._backlog and number == len(self._payloads)):
                    return
                track.packet(number / RATE_HZ, self._payloads[number % len(self._payloads)])
