"""A Wyoming connection: its events, its audio's format, and its limits."""

import asyncio
import logging
from contextlib import ExitStack, suppress
from typing import cast

from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.info import Describe
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect

from asr.audio.pcm import ENCODINGS, PcmDecoder
from asr.audio.samples import check_format, mix
from asr.server.defaults import Defaults
from asr.server.limits import Budget, Limits, Refusal
from asr.server.model import ServedModel
from asr.server.streams import check_rate
from asr.server.wyoming.discovery import describe
from asr.server.wyoming.handover import Handovers
from asr.server.wyoming.tasks import Shared, Transcription, WakeDetection
from asr.util.arrays import Array
from asr.util.errors import AsrError, AudioError, GrammarError, SettingsError

_WIDTHS = {1: "u8", 2: "s16le", 3: "s24le", 4: "s32le"}
_MALFORMED = AttributeError, LookupError, TypeError, ValueError, RecursionError

log = logging.getLogger(__name__)


class WyomingService:
    def __init__(
        self, model: ServedModel, defaults: Defaults, streams: Budget, limits: Limits
    ) -> None:
        self._shared, self._streams = Shared(model, defaults, Handovers()), streams
        self._limits, self._connections = limits, Budget(limits.connections, "connections")

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One connection, to its end."""
        idle_seconds, peer = self._limits.stream_idle_seconds, writer.get_extra_info("peername")
        bounded = cast(asyncio.StreamReader, _BoundedReader(reader, self._limits.message_bytes))
        session = _Session(self._shared, peer[0] if peer else "", self._streams, self._limits)

        async def send(answer: Eventable) -> None:
            await asyncio.wait_for(async_write_event(answer.event(), writer), idle_seconds)

        async def receive() -> Event | None:
            """A satellite pauses its wake stream while it is muted, or while it speaks."""
            if not session.detects:
                return await asyncio.wait_for(async_read_event(bounded), idle_seconds)
            pause = asyncio.get_running_loop().call_later(idle_seconds, session.forget_audio)
            try:
                return await async_read_event(bounded)
            finally:
                pause.cancel()

        # It is cancelled when the server stops, which asyncio would report as a fault.
        with suppress(OSError, EOFError, asyncio.CancelledError):
            try:
                with self._connections.one():
                    while event := await receive():
                        for answer in await session.answer(event):
                            await send(answer)
            except TimeoutError:
                await send(Error(f"nothing came for {idle_seconds:g} s"))
            except AsrError as error:
                if isinstance(error, GrammarError | SettingsError):  # the server's own fault
                    log.warning("Wyoming: %s", error)
                await send(Error(str(error)))
            except _MALFORMED:
                await send(Error("not a Wyoming event"))
        session.forget_audio()
        writer.close()


class _BoundedReader:
    """The package reads as many bytes as an event claims to have."""

    def __init__(self, reader: asyncio.StreamReader, most: int) -> None:
        self._reader, self._most, self.readline = reader, most, reader.readline

    async def readexactly(self, size: int) -> bytes:
        if size > self._most:
            raise Refusal(413, f"an event is over the limit of {self._most:,} bytes")
        return await self._reader.readexactly(size)


class _Session:
    """Audio is transcribed, unless `detect` came before it."""

    def __init__(self, shared: Shared, host: str, streams: Budget, limits: Limits) -> None:
        self._shared, self._host, self._streams, self._limits = shared, host, streams, limits
        self._names: list[str] | None = None  # of the wake words that `detect` asked for
        self._task: Transcription | WakeDetection | None = None
        self._format: tuple[int, int, int] | None = None
        self._held = ExitStack()

    @property
    def detects(self) -> bool:
        return self._names is not None

    async def answer(self, event: Event) -> list[Eventable]:
        answers: list[Eventable] = []
        if Describe.is_type(event.type):
            return [describe(self._shared.wake_words())]
        if Ping.is_type(event.type):
            return [Pong(Ping.from_event(event).text)]
        if AudioChunk.is_type(event.type):
            chunk = AudioChunk.from_event(event)
            samples = mix(self._decode(chunk))
            return await self._current().hear(samples, chunk.rate, chunk.timestamp)
        if AudioStop.is_type(event.type):
            answers = await self._current().finish()
        elif Detect.is_type(event.type):
            self._names = list(Detect.from_event(event).names or [])
        elif Transcribe.is_type(event.type):
            self._names = None
        elif not AudioStart.is_type(event.type):
            return []  # the protocol says to ignore what is not known
        self.forget_audio()
        return answers

    def forget_audio(self) -> None:
        self._held.close()
        self._task = self._format = None

    def _current(self) -> Transcription | WakeDetection:
        if self._task is None:
            shared, host, names = self._shared, self._host, self._names
            self._task = (
                Transcription(shared, host) if names is None else WakeDetection(shared, host, names)
            )
            self._held.callback(self._task.close)
        return self._task

    def _decode(self, chunk: AudioChunk) -> Array:
        if self._format is None:
            check_format("stream", chunk.rate, chunk.channels)
            check_rate(chunk.rate, self._limits)
            self._held.enter_context(self._streams.one())
            self._decoder = PcmDecoder("stream", ENCODINGS[_WIDTHS[chunk.width]], chunk.channels)
            self._format = chunk.rate, chunk.width, chunk.channels
        if self._format != (chunk.rate, chunk.width, chunk.channels):
            raise AudioError("stream: the format of the audio changed")
        return self._decoder.push(chunk.audio)
