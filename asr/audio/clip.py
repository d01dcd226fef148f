"""A whole, short recording in memory."""

import os
import threading
from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from asr.arrays import Array
from asr.audio.files import File, file_name, open_audio
from asr.audio.samples import Mixer, as_floats, check_format
from asr.errors import AudioError

MAX_SECONDS = 60.0
_MAX_VALUES = 1 << 26  # samples over all channels: 256 MB
_GROUP_SAMPLES = 1 << 21
_reading = threading.Lock()

Source = File | tuple[ArrayLike, int]


class Clip(NamedTuple):
    samples: Array  # (frames,) float32, full scale 1
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def fingerprint(self) -> int:
        """64 bits that are equal for equal samples, whatever file or lossless format held them."""
        import hashlib

        digest = hashlib.sha256(np.ascontiguousarray(self.samples).data).digest()
        return int.from_bytes(digest[:8], "little", signed=True)

    def at(self, rate: int) -> Array:
        """The samples at another rate."""
        if rate == self.rate:
            return self.samples
        import soxr

        # Digital silence and an offset would both ring in the resampler's filter.
        varying = np.flatnonzero(np.diff(self.samples))
        if len(varying) == 0:
            return np.zeros(len(self.samples) * rate // self.rate, np.float32)
        first, last = varying[0] + 1, varying[-1] + 1
        sound = self.samples[first:last] if last > first else self.samples
        resampled = soxr.resample(sound - sound.mean(), self.rate, rate)
        silence = np.array([first, len(self.samples) - last]) * rate // self.rate
        return np.pad(resampled, silence + 1)


def is_source(value: object) -> TypeGuard[Source]:
    """Whether it is one recording, as opposed to a collection of them."""
    if isinstance(value, tuple):
        return len(value) == 2 and isinstance(value[1], int | float | np.number)
    return isinstance(value, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(
        value, "read"
    )


def name_of(source: Source) -> str:
    """What to call a source in a message."""
    return "array" if isinstance(source, tuple) else file_name(source)


def load(source: Source, *, first_seconds: float | None = None) -> Clip:
    """Read a file, or check `(samples, rate)`, and mix it to mono.

    A recording past the length limit is refused, unless only its `first_seconds` are asked for.
    """
    if not (len(source) == 2 if isinstance(source, tuple) else is_source(source)):
        raise AudioError(
            "a recording is a path, bytes, a file object, or an array of samples with its rate"
        )
    name = name_of(source)
    if isinstance(source, tuple):
        array, rate = np.asarray(source[0]), source[1]
        check_format(name, rate, array.shape[1] if array.ndim == 2 else 1)
        if first_seconds and array.ndim:
            array = array[: int(first_seconds * rate)]
        _check_size(name, len(array) / rate if array.ndim else 0, array.size)
        samples = as_floats(name, array)
    else:
        with open_audio(source) as (rate, stream, stated):
            _check_size(name, 0 if first_seconds else stated, 0)
            blocks, frames = [], 0
            for block in stream:
                blocks.append(block)
                frames += len(block)
                if first_seconds and frames >= first_seconds * rate:
                    break
                _check_size(name, frames / rate, frames * block.shape[1])
        samples = blocks[0] if len(blocks) == 1 else np.concatenate(blocks or [np.empty(0)])
    if len(samples) == 0:
        raise AudioError(f"{name}: there are no samples")
    return Clip(Mixer()(samples), int(rate))


def try_load(source: Source, *, first_seconds: float | None = None) -> Clip | AudioError:
    """`load`, for batches in which one bad recording must not stop the rest."""
    try:
        return load(source, first_seconds=first_seconds)
    except AudioError as error:
        return error.with_traceback(None)


def load_in_groups(sources: list[Source]) -> Iterator[list[Clip | AudioError]]:
    """`try_load` each, few enough at a time that long recordings do not fill the memory."""
    done = 0
    while done < len(sources):
        group, samples = list[Clip | AudioError](), 0
        # Opening a file is mostly Python. Threads that do it at once only pass the GIL back and
        # forth, and are slower than one; so they take turns, and compute in between.
        with _reading:
            while done < len(sources) and samples < _GROUP_SAMPLES:
                group.append(clip := try_load(sources[done]))
                samples += len(clip.samples) if isinstance(clip, Clip) else 0
                done += 1
        yield group


def _check_size(name: str, seconds: float, values: int) -> None:
    if seconds > MAX_SECONDS or values > _MAX_VALUES:
        raise AudioError(
            f"{name}: too long for one word (the limit is {MAX_SECONDS:g} s and "
            f"{_MAX_VALUES:,} samples); use `asr listen` for long recordings"
        )
