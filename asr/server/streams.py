"""Live audio from a client, heard by whichever model is being served."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from asr.audio.pcm import ENCODINGS, PcmDecoder
from asr.live.reports import Report, Reporter
from asr.server.limits import Budget, Limits, Refusal
from asr.server.model import ServedModel
from asr.util.arrays import Array
from asr.util.errors import AsrError, check_choice
from asr.util.text import printable

_BUSY, _REFUSED = 1013, 1008  # WebSocket close codes
_BACKLOG = 16  # messages read ahead
_BRIEF_SECONDS = 1.0

log = logging.getLogger(__name__)


class LiveStream[R: Reporter]:
    """A `Reporter` that follows the served model."""

    def __init__(self, model: ServedModel, reporter: R) -> None:
        self._model, self._seen, self.reporter = model, reporter.recognizer, reporter

    @classmethod
    async def open(
        cls, model: ServedModel, kind: type[R], rate: int, **options: Any
    ) -> LiveStream[R]:
        return cls(model, await asyncio.to_thread(kind, model.recognizer, rate, **options))

    async def feed(self, samples: Array) -> list[Report]:
        reporter, reports = self.reporter, []
        if self._model.recognizer is not self._seen:
            self._seen = self._model.recognizer
            try:
                reports = await asyncio.to_thread(reporter.switch, self._seen)
            except AsrError as error:
                log.warning("a stream keeps the old model: %s", error)
        # Handing a few frames to a thread would cost more than hearing them.
        if reporter.in_rows or len(samples) > _BRIEF_SECONDS * reporter.rate:
            return reports + await asyncio.to_thread(reporter.feed, samples)
        return reports + reporter.feed(samples)

    async def flush(self) -> list[Report]:
        return await asyncio.to_thread(self.reporter.flush)


def check_rate(rate: int, limits: Limits) -> None:
    if rate > limits.stream_rate:
        raise Refusal(400, f"a stream's rate may be at most {limits.stream_rate:,} Hz")


@asynccontextmanager
async def pcm_socket(
    socket: WebSocket, rate: int, encoding: str, streams: Budget, limits: Limits
) -> AsyncIterator[AsyncIterator[Array]]:
    """Accepts, and gives blocks of samples until a text message. An error is sent, then closes."""
    await socket.accept()
    code = 1000
    with suppress(WebSocketDisconnect):
        try:
            check_rate(rate, limits)
            check_choice("encoding", encoding, ENCODINGS)
            with streams.one():
                backlog: asyncio.Queue[bytes | Exception | None] = asyncio.Queue(_BACKLOG)
                reader = asyncio.create_task(_read(socket, backlog, limits.stream_idle_seconds))
                try:
                    yield _blocks(backlog, PcmDecoder("stream", ENCODINGS[encoding]))
                finally:
                    reader.cancel()
        except AsrError as error:
            code = _BUSY if isinstance(error, Refusal) and error.status == 503 else _REFUSED
            await send(socket, {"error": printable(error)})
        if socket.client_state == WebSocketState.CONNECTED:
            await socket.close(code)


async def send(socket: WebSocket, message: dict[str, Any]) -> None:
    if socket.client_state != WebSocketState.CONNECTED:
        raise WebSocketDisconnect
    await socket.send_json(message)


async def _read(
    socket: WebSocket, backlog: asyncio.Queue[bytes | Exception | None], idle_seconds: float
) -> None:
    try:
        while True:
            async with asyncio.timeout(idle_seconds):
                message = await socket.receive()
            if message["type"] == "websocket.disconnect":
                return await backlog.put(WebSocketDisconnect())
            await backlog.put(message.get("bytes"))
    except TimeoutError:
        await backlog.put(Refusal(408, f"no audio came for {idle_seconds:g} s"))


async def _blocks(
    backlog: asyncio.Queue[bytes | Exception | None], decoder: PcmDecoder
) -> AsyncIterator[Array]:
    """Whatever has piled up comes as one block, which is cheaper, so a busy server catches up."""
    while True:
        parts, part = [], await backlog.get()
        while isinstance(part, bytes):
            parts.append(part)
            if backlog.empty():
                break
            part = backlog.get_nowait()
        yield decoder.push(b"".join(parts))
        if isinstance(part, Exception):
            raise part
        if part is None:
            return
