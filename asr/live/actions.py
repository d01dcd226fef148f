"""What `asr listen` can do with a word besides printing it: keep its sound, or run a command."""

import json
import logging
import os
import subprocess
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self

from asr.live.listener import Listener, Rejection
from asr.recognizer import Event, Sentence
from asr.recording.word_folders import WordFolders
from asr.util.errors import OutputError

MOST_COMMANDS = 64  # running at once
_MARGIN_SECONDS = 0.2
_TURN_SECONDS = 0.25  # that a command has to itself, so that quick ones run in order

log = logging.getLogger(__name__)


class Keeper:
    """Files what was heard in word folders. Rejected sounds go where nothing trains on them."""

    def __init__(self, folder: str | os.PathLike[str], words: Iterable[str]) -> None:
        self._folders = WordFolders(folder)
        for word in words:
            self._folders.folder(word)  # one that cannot name a folder fails now

    def keep(self, listener: Listener[Any], heard: Event | Sentence | Rejection) -> list[Path]:
        """A take for each word. A full disk is logged, and does not stop the listening."""
        try:
            return self._keep(listener, heard)
        except OutputError as error:
            log.warning("--save: %s", error)
            return []

    def _keep(self, listener: Listener[Any], heard: Event | Sentence | Rejection) -> list[Path]:
        start, end = heard.start - _MARGIN_SECONDS, heard.end + _MARGIN_SECONDS
        if isinstance(heard, Rejection):
            aside = WordFolders(self._folders.root / ".rejected")
            return [aside.add(heard.reason, listener.sound(start, end))]
        words = heard.words if isinstance(heard, Sentence) else [heard]
        starts = [start, *(word.end for word in words[:-1])]
        ends = [*(word.start for word in words[1:]), end]
        clips = (
            listener.sound(max(word.start - _MARGIN_SECONDS, a), min(word.end + _MARGIN_SECONDS, b))
            for word, a, b in zip(words, starts, ends, strict=True)
        )
        return [self._folders.add(one.word, clip) for one, clip in zip(words, clips, strict=True)]


class Runner:
    """Runs a shell command for each word, from a thread of its own. Leaving waits for them."""

    def __init__(self, command: str, output: IO[str] | None = None) -> None:
        self._command, self._output = command, output
        self._waiting: SimpleQueue[dict[str, str] | None] = SimpleQueue()
        self._running: list[subprocess.Popen[bytes]] = []
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._waiting.put(None)
        if kind is not KeyboardInterrupt:
            self._thread.join()

    def run(self, heard: Event | Sentence, files: Iterable[Path] = ()) -> None:
        """Returns at once. The command itself never holds anything that was heard."""
        times = {"start": round(heard.start, 3), "end": round(heard.end, 3)}
        values = {
            "WORD": heard.best if isinstance(heard, Sentence) else heard.word,
            "TAGS": " ".join(heard.tags) if isinstance(heard, Sentence) else "",
            "CONFIDENCE": heard.confidence,
            "START": times["start"],
            "END": times["end"],
            "JSON": json.dumps(heard.as_dict() | times, ensure_ascii=False),
            "FILES": "\n".join(map(str, files)),
        }
        self._waiting.put({f"ASR_{name}": str(value) for name, value in values.items()})

    def _work(self) -> None:
        while (variables := self._next()) is not None:
            self._tidy()
            if len(self._running) >= MOST_COMMANDS:
                log.warning("--run: skipped a word, as %d commands are running", MOST_COMMANDS)
                continue
            try:
                self._start(variables)
            except (OSError, ValueError) as error:
                log.warning("--run: cannot start the command: %s", error)
        for process in self._running:
            process.wait()
        self._tidy()

    def _next(self) -> dict[str, str] | None:
        while self._running:
            with suppress(Empty):
                return self._waiting.get(timeout=_TURN_SECONDS)
            self._tidy()
        return self._waiting.get()

    def _start(self, variables: dict[str, str]) -> None:
        # Standard input may be the audio, so the command must not read it.
        process = subprocess.Popen(
            self._command,
            shell=True,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
        )
        self._running.append(process)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TURN_SECONDS)
        self._tidy()

    def _tidy(self) -> None:
        for process in [process for process in self._running if process.poll() is not None]:
            self._running.remove(process)
            if process.returncode:
                log.warning("--run: the command ended with status %d", process.returncode)
