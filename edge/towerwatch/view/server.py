"""Serves the view's page, and passes a console's picture on to it. Nothing is stored."""

import json
import logging
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from http import HTTPStatus
from importlib.resources import files
from mimetypes import guess_type
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from towerwatch.bus.send import send_locally
from towerwatch.config import ConsoleConfig
from towerwatch.errors import InputError
from towerwatch.loopback import HOST, PAGE_HEADERS, is_foreign, listen
from towerwatch.messages import Activity, Command, Rating
from towerwatch.runtime.viewport import connect
from towerwatch.strict import StrictModel
from towerwatch.view.setup import Seen, Task, assess

_FILES = {"": "page.html", "page.js": "page.js", "page.css": "page.css"}
_COMMAND_TIMEOUT_S = 3.0
# Time to turn to the next screen, which is not judged.
_SETTLE_S = 1.5
_LONGEST_TASK_S = 60.0
_ACTIVITY_EVERY_S = 2.0


class _Begin(StrictModel):
    """The set-up's next task; the one before it ends. Without a task the set-up is over."""

    do: Literal["begin"]
    name: str = Field(default="", max_length=64)
    task: Task | None = None


class _Rate(StrictModel):
    do: Literal["rate"]
    value: int = Field(ge=1, le=9)


_REQUEST: TypeAdapter[_Begin | _Rate] = TypeAdapter(Annotated[_Begin | _Rate, Field(discriminator="do")])


class ViewServer:
    def __init__(self, config: ConsoleConfig, port: int) -> None:
        self._config = config
        # Any user of this machine can reach a port, so the address itself is the key.
        self._key = secrets.token_urlsafe(16)
        listener = listen(port)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}/{self._key}/"
        silent = logging.getLogger(f"{__name__}.websockets")
        silent.disabled = True
        self.server = serve(
            self._relay,
            sock=listener,
            process_request=self._answer,
            compression=None,
            max_size=1024,
            logger=silent,
        )

    def _answer(self, browser: ServerConnection, request: Request) -> Response | None:
        key, _, name = request.path.lstrip("/").partition("/")
        host, origin = (", ".join(request.headers.get_all(header)) or None for header in ("Host", "Origin"))
        if is_foreign(host, origin) or not secrets.compare_digest(key.encode(), self._key.encode()):
            return browser.respond(HTTPStatus.FORBIDDEN, "Open the address that `towerwatch view` printed.\n")
        if name == "live":
            return None
        if name not in _FILES:
            return browser.respond(HTTPStatus.NOT_FOUND, "There is no such page.\n")
        response = browser.respond(
            HTTPStatus.OK, files(__package__).joinpath(_FILES[name]).read_text("utf-8")
        )
        del response.headers["Content-Type"]
        response.headers.update(
            {"Content-Type": f"{guess_type(_FILES[name])[0]}; charset=utf-8", **PAGE_HEADERS}
        )
        return response

    def _relay(self, browser: ServerConnection) -> None:
        config, session = self._config, _Session(self._config, browser)
        with (
            suppress(OSError, EOFError, ConnectionClosed, ValidationError),
            connect(config.folder) as console,
        ):
            while True:
                news, jpeg = console.recv_bytes().decode(), console.recv_bytes()
                browser.send(news)
                if jpeg:
                    browser.send(jpeg)
                session.follow(json.loads(news))


class _Session:
    """One browser's set-up and ratings."""

    def __init__(self, config: ConsoleConfig, browser: ServerConnection) -> None:
        self._config, self._browser = config, browser
        self._step = _Begin(do="begin")
        self._began_s = self._active_s = 0.0
        self._sights: list[Seen] = []

    def follow(self, news: dict[str, Any]) -> None:
        now_s = time.monotonic()
        if self._step.task and now_s - self._began_s < _LONGEST_TASK_S:
            self._sights += news["sights"] * (now_s - self._began_s > _SETTLE_S)
            # Eyes that are shut for the set-up must not call the supervisor.
            if now_s - self._active_s > _ACTIVITY_EVERY_S:
                self._active_s = now_s
                activity = Activity(action="activity", time=datetime.now(UTC))
                threading.Thread(target=self._send, args=(activity,), daemon=True).start()
        with suppress(TimeoutError):
            self._obey(_REQUEST.validate_json(self._browser.recv(timeout=0)), news)

    def _obey(self, request: _Begin | _Rate, news: dict[str, Any]) -> None:
        if isinstance(request, _Rate):
            rating = Rating(
                action="rating", time=datetime.now(UTC), by="view", scale="kss", value=request.value
            )
            kept = bool(news.get("recording")) and self._send(rating)
            self._browser.send(json.dumps({"rated": request.value, "kept": kept}))
            return
        if self._step.task:
            self._browser.send(
                json.dumps({"finding": asdict(assess(self._step.name, self._step.task, self._sights))})
            )
        self._step, self._began_s, self._sights = request, time.monotonic(), []

    def _send(self, command: Command) -> bool:
        try:
            return send_locally(command, self._config.folder, _COMMAND_TIMEOUT_S)
        except InputError:
            return False
