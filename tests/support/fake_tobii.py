"""Tobii Pro Glasses 3: the WebSocket API."""

import json
import os
import time
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.fake_device import LOOPBACK, QUICK_BATCHES, FakeDevice
from towerwatch.sensors.settings import GazeSettings

TRACKED = {
    "gaze2d": [0.4, 0.6],
    "gaze3d": [-500.0, 0.0, 500.0],
    "eyeleft": {"gazeorigin": [31.0, -9.0, -27.0], "gazedirection": [-0.7, 0, 0.7], "pupildiameter": 3.4},
    "eyeright": {"gazeorigin": [-31.0, -9.0, -27.0], "gazedirection": [-0.7, 0, 0.7], "pupildiameter": 3.6},
}
_SIGNAL = 41
_LEASE_S = 6


class FakeTobii(FakeDevice):
    def __init__(self, samples=(TRACKED,), rate_hz=100, refusal=None):
        super().__init__()
        self._samples, self._rate_hz, self._refusal = samples, rate_hz, refusal
        self.keepalives = 0
        self._server = serve(
            self._serve, LOOPBACK, 0, subprotocols=["g3api"], compression=None, ping_interval=None
        )
        self._address = f"{LOOPBACK}:{self._server.socket.getsockname()[1]}"
        self.spawn(self._server.serve_forever)

    def settings(self, **more):
        return GazeSettings(source=f"tobii:{self._address}", **{**QUICK_BATCHES, **more})

    def _serve(self, client):
        assert client.request.path == "/websocket"
        subscribed, leased_until_s = False, 0
        with suppress(ConnectionClosed):
            for numbers in self.due_samples(self._rate_hz):
                with suppress(TimeoutError):
                    request = json.loads(client.recv(0))
                    call = (request["method"], request["path"].lstrip("/"), request["body"])
                    reply = {"error": 3, "message": self._refusal or "no such path"}
                    if call == ("POST", "rudimentary:gaze", None) and not self._refusal:
                        subscribed, reply = True, {"body": _SIGNAL}
                    elif call == ("POST", "rudimentary!keepalive", []):
                        leased_until_s, reply = time.monotonic() + _LEASE_S, {"body": True}
                        self.keepalives += 1
                    client.send(json.dumps({"id": request["id"], **reply}))
                for number in numbers if subscribed and time.monotonic() < leased_until_s else ():
                    sample = self._samples[number % len(self._samples)]
                    body = [1234 + number / self._rate_hz, sample]
                    client.send(
                        sample if isinstance(sample, str) else json.dumps({"signal": _SIGNAL, "body": body})
                    )

    def __exit__(self, *exception):
        self._server.shutdown()
        super().__exit__(*exception)
        # Older releases of the library leave these open.
        for end in (self._server.shutdown_watcher, self._server.shutdown_notifier):
            if isinstance(end, int):
                os.close(end)
