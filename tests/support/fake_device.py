"""What the fake devices share, and how tests listen to a sensor."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np

from towerwatch.runtime.sources import LiveSensors
from towerwatch.samples import SensorFault

LOOPBACK = "127.0.0.1"
TICK_S = 0.01
QUICK = {"retry_s": 0.05}
QUICK_BATCHES = {**QUICK, "batch_s": 0.01}


class FakeDevice:
    """Runs while entered. `drop` takes it away and `restore` brings it back at the same address."""

    def __init__(self):
        self.online = True
        self.closed = threading.Event()
        self._threads = []

    def spawn(self, work, *arguments):
        def run():
            # The other end may hang up at any moment.
            with suppress(OSError):
                work(*arguments)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.append(thread)

    def due_samples(self, rate_hz):
        """Every tick, the numbers of the samples that have come due, until the device is dropped."""
        start_s, sent = time.monotonic(), 0
        while self.online and not self.closed.wait(TICK_S):
            due = int((time.monotonic() - start_s) * rate_hz)
            yield range(sent, due)
            sent = due

    def drop(self):
        self.online = False

    def restore(self):
        self.online = True

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.closed.set()
        self.drop()
        for thread in self._threads:
            thread.join()


class FakeServer(FakeDevice):
    def __init__(self):
        super().__init__()
        self._listeners = []
        self._connections = set()

    def listen(self, serve):
        """Call `serve(connection)` on a thread for each client; return the port."""
        listener = socket.create_server((LOOPBACK, 0))
        self._listeners.append(listener)
        self.spawn(self._accept, listener, serve)
        return listener.getsockname()[1]

    def _accept(self, listener, serve):
        with listener:
            while True:
                self.spawn(self._serve, listener.accept()[0], serve)

    def _serve(self, connection, serve):
        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._connections.add(connection)
            try:
                if self.online:
                    serve(connection)
            finally:
                self._connections.discard(connection)

    def drop(self):
        super().drop()
        for end in [*self._connections, *(self._listeners if self.closed.is_set() else [])]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Listener:
    def __init__(self, sensors):
        self._sensors = sensors
        self.heard = []

    @property
    def samples(self):
        return [item for item in self.heard if not isinstance(item, SensorFault)]

    @property
    def faults(self):
        return [item for item in self.heard if isinstance(item, SensorFault)]

    def until(self, condition, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline_s, f"timed out; last heard {self.heard[-3:]}"
            self.heard += self._sensors.take(0.05)

    def next_fault(self, saying=""):
        since = len(self.faults)
        self.until(lambda: any(saying in fault.detail for fault in self.faults[since:]))
        return next(fault for fault in self.faults[since:] if saying in fault.detail)

    def next_sample(self):
        since = len(self.samples)
        self.until(lambda: self.samples[since:])
        return self.samples[-1]

    def at_least(self, count):
        self.until(lambda: sum(len(block.times_s) for block in self.samples) >= count)
        return self.samples


@contextmanager
def listening(*sources):
    with LiveSensors({source.kind: source for source in sources}) as sensors:
        yield Listener(sensors)


def stacked(blocks, name):
    return np.concatenate([getattr(block, name) for block in blocks], axis=int(name == "samples_uv"))
