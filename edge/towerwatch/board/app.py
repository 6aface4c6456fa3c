"""The board's web application."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import AwareDatetime, BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from towerwatch.board.actions import AlarmVerdict, Order, carry_out, give_verdict
from towerwatch.board.exports import Metrics, csv_parts
from towerwatch.board.feed import Feed, Picture
from towerwatch.errors import InputError
from towerwatch.loopback import PAGE_HEADERS, is_foreign
from towerwatch.strict import StrictModel, first_problem

_PAGE_ROWS = 200
_LOOK_EVERY_S = 0.02
_HEARTBEAT_S = 0.5
_LARGEST_REQUEST_BYTES = 16_384


class _Filter(StrictModel):
    site: str | None = None
    console: str | None = None
    kind: Literal["event", "audit", "verdict"] | None = None
    text: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    before_s: float | None = None
    before_id: int = Field(default=0, ge=0, lt=2**63)
    """With `before_s`, the last row of the page before."""


def _wanted(request: Request) -> dict[str, Any]:
    asked = _Filter.model_validate({name: value for name, value in request.query_params.items() if value})
    wanted = asked.model_dump(include={"site", "console", "kind", "text"}, exclude_none=True)
    wanted |= {
        name: time.timestamp() for name, time in (("from_s", asked.since), ("to_s", asked.until)) if time
    }
    return (
        wanted if asked.before_s is None else wanted | {"to_s": asked.before_s, "before_id": asked.before_id}
    )


def board_app(feed: Feed) -> ASGIApp:
    def history(request: Request) -> Response:
        rows = list(feed.history.entries(_wanted(request), _PAGE_ROWS + 1))
        return JSONResponse({"rows": rows[:_PAGE_ROWS], "more": len(rows) > _PAGE_ROWS})

    def history_csv(request: Request) -> Response:
        saved_as = {"Content-Disposition": 'attachment; filename="towerwatch-history.csv"'}
        return StreamingResponse(csv_parts(feed.history.entries(_wanted(request))), 200, saved_as, "text/csv")

    def timeline(request: Request) -> Response:
        wanted = _wanted(request)
        if not wanted.keys() >= {"site", "console", "from_s", "to_s"}:
            raise InputError("give site, console, since and until")
        return JSONResponse(
            feed.history.statuses(*(wanted[name] for name in ("site", "console", "from_s", "to_s")))
        )

    def metrics(_: Request) -> Response:
        return Response(generate_latest(Metrics(feed)), media_type=CONTENT_TYPE_LATEST)

    def action[Body: BaseModel](
        model: type[Body], act: Callable[[Feed, Body], str]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            if not 0 < int(request.headers.get("content-length", 0)) <= _LARGEST_REQUEST_BYTES:
                raise InputError(f"send JSON of at most {_LARGEST_REQUEST_BYTES} bytes")
            return PlainTextResponse(
                await run_in_threadpool(act, feed, model.model_validate_json(await request.body()))
            )

        return endpoint

    async def live(page: WebSocket) -> None:
        await page.accept()
        sent, sent_s = Picture(), 0.0
        with suppress(WebSocketDisconnect, RuntimeError):
            while True:
                # A picture that is not redrawn sends no heartbeat, so the page calls the board dead.
                if (picture := feed.picture) is not sent:
                    changed = {
                        key: tile for key, tile in picture.tiles.items() if tile != sent.tiles.get(key)
                    }
                    order = None if list(picture.tiles) == list(sent.tiles) else list(picture.tiles)
                    if changed or order or time.monotonic() - sent_s > _HEARTBEAT_S:
                        problems = {"broker": picture.broker_problem, "history": picture.notice}
                        await page.send_json({"tiles": changed, "order": order, **problems})
                        sent_s = time.monotonic()
                    sent = picture
                await asyncio.sleep(_LOOK_EVERY_S)

    def refuse(_: Request, error: Exception) -> Response:
        return PlainTextResponse(
            first_problem(error) if isinstance(error, ValidationError) else str(error), 400
        )

    routes = [
        Route("/history", history),
        Route("/history.csv", history_csv),
        Route("/timeline", timeline),
        Route("/metrics", metrics),
        Route("/command", action(Order, carry_out), methods=["POST"]),
        Route("/verdict", action(AlarmVerdict, give_verdict), methods=["POST"]),
        WebSocketRoute("/live", live),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    refusals = dict.fromkeys((InputError, ValidationError, sqlite3.Error), refuse)
    return _guarded(Starlette(routes=routes, exception_handlers=refusals))


def _guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(PAGE_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        if not is_foreign(headers.get("host"), headers.get("origin")):
            await app(scope, receive, send_with_headers)
        elif scope["type"] == "http":
            await PlainTextResponse("The board answers only its own page, on this machine.", 403)(
                scope, receive, send
            )
        else:
            await WebSocket(scope, receive, send).close()

    return guard
