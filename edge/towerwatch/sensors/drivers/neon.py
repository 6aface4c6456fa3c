"""`neon:HOST`: Pupil Labs Neon, through the makers' async API. Their simple API drops samples."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from towerwatch.samples import GazeBlock
from towerwatch.sensors.channels.gaze_columns import neon_columns
from towerwatch.sensors.driver import DeviceError, host_and_port
from towerwatch.sensors.settings import GazeSettings
from towerwatch.sensors.timeline import Timeline, believed

KINDS = ("gaze",)
PORT = 8080

_ECHO_EVERY_S = 10.0
_ECHOES = 10
_ECHO_TIMEOUT_S = 0.4
# Of the event loop, to bring a packet from the socket to us.
_TURNS_PER_PACKET = 4
_MOST_SAMPLES_AT_A_TIME = 2000
_OLDEST_SAMPLE_S = 30.0
_TEARDOWN_S = 0.3


def load() -> Any:
    try:
        import pupil_labs.realtime_api as api
    except ImportError as error:
        raise DeviceError(
            "Pupil Labs' library does not load; install towerwatch with its [neon] extra"
        ) from error
    # What they would log with a traceback is reported as a fault.
    for name in ("pupil_labs", "aiortsp"):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).handlers = [logging.NullHandler()]
    return api


def stream(settings: GazeSettings, stop: threading.Event) -> Generator[GazeBlock]:
    phone = _Phone(load(), settings)
    timeline: Timeline[GazeBlock] = Timeline()
    columns_of = cache(lambda fields: neon_columns(fields, settings))
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda loop, context: None)
    listening = loop.create_task(phone.listen())
    try:
        while not stop.is_set() and not listening.done():
            if phone.streaming:
                # Packets wait in the socket meanwhile: waking for each would cost twice the CPU.
                stop.wait(settings.batch_s)
                loop.run_until_complete(phone.catch_up())
            else:
                loop.run_until_complete(asyncio.wait([listening], timeout=settings.batch_s))
            # What a sample holds depends on the app's settings.
            for fields, samples in groupby(phone.take(), lambda sample: sample._fields):
                if "x" not in fields:
                    raise DeviceError("the phone sends each eye's gaze apart; set its gaze mode to binocular")
                columns, rows = columns_of(fields), np.array(list(samples), dtype=np.float64)
                stamps_s = rows[:, fields.index("timestamp_unix_seconds")]
                block = columns.block(stamps_s, rows[:, columns.indices])
                now_s = time.monotonic()
                taken_s = believed(stamps_s + phone.offset_s, now_s - _OLDEST_SAMPLE_S, now_s)
                yield from timeline.place(block, taken_s)
        if listening.done():
            listening.result()
    finally:
        _close(loop, listening)


class _Phone:
    def __init__(self, api: Any, settings: GazeSettings) -> None:
        self._api, self._settings = api, settings
        self._host, self._port = host_and_port(settings, PORT)
        self._received: list[Any] = []
        self._echo_port: int | None = None
        self._echo_due_s = 0.0
        self.streaming = False
        self.offset_s = math.nan
        """From the phone's clock to ours."""

    def take(self) -> list[Any]:
        received, self._received = self._received, []
        return received

    async def listen(self) -> None:
        async with self._api.Device(self._host, self._port) as device:
            status = await asyncio.wait_for(device.get_status(), self._settings.silence_s)
        sensor = status.direct_gaze_sensor()
        if not sensor.connected:
            raise DeviceError("the phone answers but has no glasses; plug them into it")
        self._echo_port = status.phone.time_echo_port
        await self._measure_offset()
        # The phone reports the address of one of its interfaces, which need not be the one that we reach.
        url = sensor._replace(ip=f"[{self._host}]" if ":" in self._host else self._host).url
        try:
            async for datum in self._api.receive_gaze_data(url):
                self._received.append(datum)
                self.streaming = True
        except KeyError as error:
            raise DeviceError(
                "the phone sends a new kind of sample; update pupil-labs-realtime-api"
            ) from error
        raise DeviceError("the phone stopped streaming; check the Companion app, its battery and the network")

    async def catch_up(self) -> None:
        if time.monotonic() >= self._echo_due_s:
            await self._measure_offset()
        count = -1
        while count < (count := len(self._received)) < _MOST_SAMPLES_AT_A_TIME:
            for _ in range(_TURNS_PER_PACKET):
                await asyncio.sleep(0)

    async def _measure_offset(self) -> None:
        """Without an answer, samples are timed by their arrival."""
        from pupil_labs.realtime_api.time_echo import TimeOffsetEstimator

        self._echo_due_s = time.monotonic() + _ECHO_EVERY_S
        if port := self._echo_port:
            echoes = TimeOffsetEstimator(self._host, port).estimate(
                _ECHOES, None, lambda: time.monotonic_ns() // 10**6
            )
            with suppress(OSError):
                if estimates := await asyncio.wait_for(echoes, _ECHO_TIMEOUT_S):
                    self.offset_s = estimates.time_offset_ms.median / 1000


def _close(loop: asyncio.AbstractEventLoop, listening: asyncio.Task[None]) -> None:
    # The library says goodbye to the phone by itself, and prints a traceback if that is interrupted.
    listening.cancel()
    if tasks := asyncio.all_tasks(loop):
        _, unanswered = loop.run_until_complete(asyncio.wait(tasks, timeout=_TEARDOWN_S))
        for task in unanswered:
            task.cancel()
        loop.run_until_complete(asyncio.wait(tasks, timeout=_TEARDOWN_S))
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()
