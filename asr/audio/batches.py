"""Reading many recordings, in order and in bounded memory."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from asr.audio.clip import Clip, Source, load_stretches, try_load
from asr.audio.stretches import Stretch
from asr.util.errors import AudioError

_GROUP_SAMPLES = 1 << 21
_reading = threading.Lock()


def batches[T](
    items: Iterable[T], size: int, source: Callable[[T], Any] = lambda item: item
) -> Iterator[list[T]]:
    """About `size` at a time. Stretches that one pass over their file can read stay together."""
    batch: list[T] = []
    for item in items:
        if len(batch) >= size and not _follows(source(batch[-1]), source(item)):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


def load_in_groups(
    sources: Sequence[Source], first_seconds: Sequence[float | None] | None = None
) -> Iterator[list[Clip | AudioError]]:
    """`try_load` each, few enough at a time that long recordings do not fill the memory."""
    clips, left = _load_each(sources, first_seconds or [None] * len(sources)), len(sources)
    while left:
        group, samples = list[Clip | AudioError](), 0
        # Opening a file is mostly Python. Threads that do it at once only pass the GIL back and
        # forth, and are slower than one; so they take turns, and compute in between.
        with _reading:
            while left and samples < _GROUP_SAMPLES:
                group.append(clip := next(clips))
                samples += len(clip.samples) if isinstance(clip, Clip) else 0
                left -= 1
        yield group


def _load_each(
    sources: Sequence[Any], limits: Sequence[float | None]
) -> Iterator[Clip | AudioError]:
    for timed, run in groupby(
        zip(sources, limits, strict=True), lambda one: type(one[0]) is Stretch
    ):
        if timed:
            for together in batches(run, 1, lambda one: one[0]):
                yield from load_stretches(*zip(*together, strict=True))
        else:
            yield from (try_load(source, first_seconds=limit) for source, limit in run)


def _follows(one: object, other: object) -> bool:
    if not (isinstance(one, Stretch) and isinstance(other, Stretch)):
        return False
    return one.path == other.path and one.start <= other.start
