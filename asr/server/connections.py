"""Limits on HTTP connections and their bodies, of which uvicorn has only some."""

import asyncio
import json
from itertools import chain
from typing import Any

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from asr.server.errors import error_response
from asr.server.limits import Budget, Limits, Refusal


def limited_protocol(limits: Limits) -> type[asyncio.Protocol]:
    """Refuses a connection too many, and closes one whose next request does not come."""

    class Protocol(H11Protocol):
        _timer: asyncio.TimerHandle | None = None

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            if len(self.connections) > limits.connections:
                self._refuse(503, f"the server is at its limit of {limits.connections} connections")
            else:
                self._wait_for_request()

        def on_response_complete(self) -> None:
            self._wait_for_request()
            super().on_response_complete()

        def connection_lost(self, error: Exception | None) -> None:
            if self._timer:
                self._timer.cancel()
            super().connection_lost(error)

        def _wait_for_request(self) -> None:
            if self._timer:
                self._timer.cancel()
            self._timer = self.loop.call_later(limits.idle_seconds, self._expire, self.cycle)

        def _expire(self, last_request: object) -> None:
            if self.cycle is not last_request or self not in self.connections:
                return  # a request or a WebSocket has begun
            if last_request is None:
                self._refuse(408, f"no request came within {limits.idle_seconds:g} s")
            self.transport.abort()  # closing would wait for a client that does not read

        def _refuse(self, status: int, message: str) -> None:
            body = json.dumps({"error": message})
            self.transport.write(
                f"HTTP/1.1 {status} Refused\r\ncontent-type: application/json\r\n"
                f"content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
            )
            self.transport.close()

    return Protocol


class LimitedHeads:
    """ASGI middleware. uvicorn measures a head only while a part of it has yet to come."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._most = app, limits.head_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        parts = chain([scope["raw_path"], scope["query_string"]], *scope["headers"])
        if sum(map(len, parts)) <= self._most:
            return await self._app(scope, receive, send)
        message = f"the address and headers are over the limit of {self._most:,} bytes"
        await error_response(Refusal(400, message))(scope, receive, send)


class LimitedBodies:
    """ASGI middleware. A body counts against the budget until its request has been answered."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits
        self._budget = Budget(limits.held_bytes, "bytes of uploads")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limits, loop, held, more = self._limits, asyncio.get_running_loop(), 0, True
        most = f"{limits.upload_bytes / 1e6:.3g} MB"
        too_large = Refusal(413, f"the upload is over the limit of {most}")
        if int(Headers(scope=scope).get("content-length", 0)) > limits.upload_bytes:
            return await error_response(too_large)(scope, receive, send)
        deadline = loop.time() + limits.upload_seconds

        async def next_part() -> Message:
            nonlocal held, more
            try:
                async with asyncio.timeout_at(min(loop.time() + limits.idle_seconds, deadline)):
                    message = await receive()
            except TimeoutError:
                raise Refusal(
                    408,
                    f"an upload may take {limits.upload_seconds:g} s, and pause for "
                    f"{limits.idle_seconds:g} s",
                ) from None
            size, more = len(message.get("body", b"")), message.get("more_body", False)
            if held + size > limits.upload_bytes:
                raise too_large
            self._budget.take(size)
            held += size
            return message

        async def limited_receive() -> Message:
            try:
                return await (next_part() if more else receive())
            except Refusal as refusal:  # FastAPI lets only this kind through its body parser
                raise HTTPException(refusal.status, str(refusal)) from None

        try:
            await self._app(scope, limited_receive, send)
        except asyncio.CancelledError:
            await error_response(Refusal(503, "the server is stopping"))(scope, receive, send)
        finally:
            self._budget.give_back(held)
