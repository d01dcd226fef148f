"""What a connection's audio is for: one command's text, or the wake words in it."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from wyoming.asr import Transcript
from wyoming.event import Eventable
from wyoming.wake import Detection, NotDetected

from asr.live.dialogue import CommandListener
from asr.live.reports import Report, Reporter
from asr.recognizer import Event
from asr.server.defaults import Defaults
from asr.server.model import ServedModel
from asr.server.streams import LiveStream
from asr.server.wyoming.handover import SEAM, Handovers, Tail
from asr.util.arrays import Array
from asr.util.text import listing

_TAIL_SECONDS = 2.0  # a client that streams on for longer after a detection has kept the sound

log = logging.getLogger(__name__)


class Shared(NamedTuple):
    """By all connections."""

    model: ServedModel
    defaults: Defaults
    handovers: Handovers

    def wake_words(self) -> Sequence[str]:
        """Those that are offered. With none chosen, any word of a model of commands can be one."""
        recognizer = self.model.recognizer
        if self.defaults.wake or self.defaults.grammar:
            return self.defaults.wake_words(recognizer)
        return recognizer.words


class Transcription:
    """It answers as soon as the command is over, and ignores the rest of the audio."""

    def __init__(self, shared: Shared, host: str) -> None:
        self._shared, self._host, self._answered = shared, host, False
        self._start = np.empty(0, np.float32)
        self._stream: LiveStream[CommandListener] | None = None

    async def hear(self, samples: Array, rate: int, _timestamp: int | None) -> list[Eventable]:
        model, defaults, handovers = self._shared
        if self._answered:
            return []
        if self._stream is None:
            self._start = samples = np.append(self._start, samples)
            if len(samples) < SEAM:
                return []
            samples = await handovers.claim(self._host, rate, samples)
            options = defaults.options() | {"wake": defaults.wake}
            self._stream = await LiveStream.open(model, CommandListener, rate, **options)
        text = self._stream.reporter.command(await self._stream.feed(samples))
        self._answered = text is not None
        return [] if text is None else [Transcript(text)]

    async def finish(self) -> list[Eventable]:
        """The text is empty for no match, since Home Assistant takes an error as a failure."""
        if self._answered:
            return []
        stream = self._stream
        return [Transcript((stream and stream.reporter.command(await stream.flush())) or "")]

    def close(self) -> None:
        pass


class WakeDetection:
    def __init__(self, shared: Shared, host: str, names: Sequence[str]) -> None:
        self._shared, self._host, offered = shared, host, shared.wake_words()
        if not names and not shared.defaults.wake and len(offered) != 1:
            log.warning("Wyoming: no wake word is chosen; choose one there, or give --wake")
            offered = []
        if unknown := [name for name in names if name not in offered]:
            log.warning("Wyoming: %s is not among the wake words", listing(unknown))
        self._wanted = set(offered) & set(names or offered)
        self._stream: LiveStream[Reporter] | None = None
        self._tail: Tail | None = None
        self._timestamp: int | None = None
        self._detected = False

    async def hear(self, samples: Array, rate: int, timestamp: int | None) -> list[Eventable]:
        model, defaults, handovers = self._shared
        self._timestamp = timestamp
        self._stream = stream = self._stream or await LiveStream.open(
            model, Reporter, rate, rejected=False, anywhere=True, threshold=defaults.threshold
        )
        if tail := self._tail:
            tail.samples = np.append(tail.samples, samples)
            if len(tail.samples) > _TAIL_SECONDS * rate:
                self._withdraw()
        if words := self._among_wanted(await stream.feed(samples)):
            self._withdraw()
            self._tail = Tail(self._host, rate, stream.reporter.sound(words[-1].end).samples)
            handovers.offer(self._tail)
        return self._detections(words)

    async def finish(self) -> list[Eventable]:
        found = self._detections(
            self._among_wanted(await self._stream.flush() if self._stream else [])
        )
        return found if self._detected else [NotDetected()]

    def close(self) -> None:
        if self._tail:
            self._shared.handovers.close(self._tail)

    def _withdraw(self) -> None:
        if self._tail:
            self._shared.handovers.withdraw(self._tail)
        self._tail = None

    def _among_wanted(self, reports: list[Report]) -> list[Event]:
        return [one for one in reports if isinstance(one, Event) and one.word in self._wanted]

    def _detections(self, words: list[Event]) -> list[Eventable]:
        """Each is stamped like the chunk that completed it, as Home Assistant expects."""
        self._detected |= bool(words)
        return [Detection(one.word, self._timestamp or round(1000 * one.end)) for one in words]
