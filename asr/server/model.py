"""The model being served. Whenever its file changes, by whatever hand, the new one takes over."""

import asyncio
import hashlib
import logging
from pathlib import Path
from typing import NamedTuple

from asr.live import warm_up
from asr.recognizer import Recognizer, load
from asr.util.errors import AsrError, ModelError
from asr.util.text import printable

_POLL_SECONDS = 1.0

log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    recognizer: Recognizer
    digest: str  # of its file; empty for the built-in model
    size: int  # bytes
    saved_at: float | None  # Unix time; None for the built-in model


class ServedModel:
    """Until `path` exists, the built-in model stands in."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._lock = path, asyncio.Lock()
        self._stamp = self._stat()
        self.loaded = _warm(path if self._stamp else None)
        self.fault: str | None = None  # why the file no longer holds the model being served

    @property
    def recognizer(self) -> Recognizer:
        return self.loaded.recognizer

    async def refresh(self) -> None:
        """A file that has gone, or cannot be read, leaves the old model in place."""
        async with self._lock:
            if (stamp := self._stat()) == self._stamp:
                return
            self._stamp = stamp
            try:
                self.loaded, self.fault = await asyncio.to_thread(_warm, self.path), None
            except AsrError as error:
                log.warning("%s; the model before it is still served", error)
                self.fault = printable(error) if stamp or self.loaded.digest else None

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self.refresh()

    def _stat(self) -> tuple[float, int, int] | None:
        try:
            found = self.path.stat() if self.path else None
        except OSError:
            return None
        return found and (found.st_mtime, found.st_size, found.st_ino)


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _warm(path: Path | None) -> Loaded:
    warm_up(recognizer := load(path))
    if path is None:
        return Loaded(recognizer, "", 0, None)
    try:
        content, saved_at = path.read_bytes(), path.stat().st_mtime
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    return Loaded(recognizer, file_digest(content), len(content), saved_at)
