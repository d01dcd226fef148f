"""`POST /recognize`, and the WebSocket `/listen`."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, WebSocket
from fastapi.responses import JSONResponse

from asr.audio.files import File, Raw, described
from asr.audio.pcm import USUAL_RATE
from asr.live.reports import Reporter
from asr.server import schemas
from asr.server.defaults import Defaults
from asr.server.limits import Budget, Limits
from asr.server.model import ServedModel
from asr.server.streams import LiveStream, pcm_socket, send
from asr.util.errors import AudioError

LISTEN = """The WebSocket `/listen` takes mono PCM in binary messages, and sends each word as
`asr listen --json` prints it. Any text message ends the stream: the last words follow, and it
closes. Its parameters are `rate` (16000), `encoding` (s16le), `threshold`, `count`, `grammar`,
`anywhere`, `wake` and `rejected`. An error is sent as `{"error": ...}` before closing."""

_Threshold = Annotated[float | None, Query(description="0 forces a choice, 1 is strictest.")]
_Count = Annotated[str | None, Query(description="Words in a row: 4, 3-5 or 3-.")]
_Grammar = Annotated[str | None, Query(description="The text of a JSGF grammar; empty for none.")]


async def _upload(
    request: Request,
    rate: Annotated[int | None, Query(description="In Hz, of raw samples.")] = None,
    encoding: Annotated[str | None, Query(description="Of raw samples: s16le, ...")] = None,
) -> File | Raw:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise AudioError("send the file itself as the body, not a form: `curl --data-binary @FILE`")
    return described(await request.body(), rate, encoding)


Upload = Annotated[Any, Depends(_upload)]


def recognition_routes(
    model: ServedModel,
    defaults: Defaults,
    streams: Budget,
    clips: asyncio.Semaphore,
    limits: Limits,
) -> APIRouter:
    router = APIRouter(tags=["Recognition"])

    @router.post(
        "/recognize",
        response_model=schemas.Result | schemas.Sentence,
        openapi_extra=schemas.AUDIO_BODY,
    )
    async def recognize(
        audio: Upload, threshold: _Threshold = None, count: _Count = None, grammar: _Grammar = None
    ) -> JSONResponse:
        """Name the word in a recording, or the row of words."""
        options = defaults.options(threshold, count, grammar)
        async with clips:
            result = await asyncio.to_thread(lambda: model.recognizer.recognize(audio, **options))
        return JSONResponse(result.as_dict())

    @router.websocket("/listen")
    async def listen(
        socket: WebSocket,
        rate: int = USUAL_RATE,
        encoding: str = "s16le",
        threshold: _Threshold = None,
        count: _Count = None,
        grammar: _Grammar = None,
        anywhere: bool = False,
        wake: Annotated[list[str] | None, Query()] = None,
        rejected: bool = False,
    ) -> None:
        async with pcm_socket(socket, rate, encoding, streams, limits) as blocks:
            options = defaults.options(threshold, count, grammar or "" if anywhere else grammar)
            options["wake"] = defaults.wake if wake is None else list(filter(None, wake))
            stream = await LiveStream.open(
                model, Reporter, rate, rejected=rejected, anywhere=anywhere, **options
            )
            async for block in blocks:
                for heard in await stream.feed(block):
                    await send(socket, stream.reporter.as_json(heard))
            for heard in await stream.flush():
                await send(socket, stream.reporter.as_json(heard))

    return router
