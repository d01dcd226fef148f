"""Decoding files: soundfile reads what it can, and PyAV the rest."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np
import soundfile

from asr.arrays import Array
from asr.audio.samples import as_floats, check_format
from asr.errors import AudioError

EXTENSIONS = frozenset(
    ".3gp .aac .aif .aifc .aiff .amr .au .caf .flac .m4a .mka .mp3 .mp4 .oga .ogg .opus .rf64 "
    ".sph .w64 .wav .wave .weba .webm .wma".split()
)

MAX_BYTES = 1 << 28  # of a recording that is not given as a path
_BLOCK_FRAMES = 1 << 16
# Only containers that hold their own audio: a playlist would make FFmpeg open other files.
_FFMPEG = {
    "format_whitelist": "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,ogg,w64,wav",
    "protocol_whitelist": "none",
}
# libsndfile reads a cut file without complaint, and says so only in its log.
_SHORTFALL = re.compile(r"(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)")
UNKNOWN_LENGTH = 0x7F000000  # programs that write to a pipe put this or more in the header
_MIN_SHARE = 0.9  # of the stated length; lossy formats state theirs loosely


File = str | os.PathLike[str] | bytes | IO[bytes]


class Stream(NamedTuple):
    rate: int
    blocks: Iterator[Array]  # float32, (frames,) or (frames, channels)
    seconds: float = 0.0  # as the header states it; 0 if it does not


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """We read straight through, so soundfile need not seek before and after each block."""
        return False


def file_name(file: File) -> str:
    """What to call it in a message."""
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    return name if isinstance(name := getattr(file, "name", None), str) else "audio data"


def content_of(file: IO[bytes] | bytes) -> bytes:
    """The rest of a file object's bytes."""
    try:
        content = file.read(MAX_BYTES + 1) if hasattr(file, "read") else file
        while hasattr(file, "read") and (more := file.read(MAX_BYTES + 1 - len(content))):
            content += more
        content = bytes(content)
    except (OSError, ValueError, TypeError) as error:
        raise AudioError(f"{file_name(file)}: cannot be read as bytes ({error})") from None
    if len(content) > MAX_BYTES:
        raise AudioError(f"{file_name(file)}: more than {MAX_BYTES:,} bytes; give it as a path")
    return content


@contextmanager
def open_audio(file: File) -> Iterator[Stream]:
    """Decode a file block by block. The format is told from the content, not the name."""
    name = file_name(file)
    content = None if isinstance(file, str | os.PathLike) else content_of(file)
    try:
        # By descriptor, or libsndfile would take `-` for standard input, and `.raw` at its word.
        flags = os.O_RDONLY | getattr(os, "O_BINARY", 0)
        sound = _Sound(os.open(name, flags) if content is None else io.BytesIO(content))
    except soundfile.LibsndfileError:
        pass
    except (OSError, ValueError) as error:
        raise AudioError(f"{name}: {getattr(error, 'strerror', error)}") from None
    else:
        with sound:
            if sound.frames:
                yield _from_soundfile(name, sound)
                return
    if content is None and not os.path.isfile(name):
        raise AudioError(f"{name}: not a file of audio, but a directory, device or pipe")
    if (os.path.getsize(name) if content is None else len(content)) == 0:
        raise AudioError(f"{name}: the file is empty")
    with (
        open(name, "rb") if content is None else io.BytesIO(content) as data,
        _from_ffmpeg(name, data) as stream,
    ):
        yield stream


def _from_soundfile(name: str, sound: soundfile.SoundFile) -> Stream:
    rate, channels, frames = sound.samplerate, sound.channels, sound.frames
    check_format(name, rate, channels)
    log = sound.extra_info
    if "should be" in log and (cut := _SHORTFALL.search(log)):
        stated, found = map(int, cut.groups())
        if found + 8 < stated < UNKNOWN_LENGTH:
            raise AudioError(f"{name}: truncated, with {found} of {stated} bytes of audio")
    known = soundfile.SoundFile.seekable(sound) and frames < UNKNOWN_LENGTH
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"  # NumPy converts faster

    def blocks() -> Iterator[Array]:
        left = frames
        while left:
            block = np.empty((min(left, _BLOCK_FRAMES), channels), dtype)
            try:
                block = block[: sound.buffer_read_into(block, dtype)]
            except soundfile.LibsndfileError as error:
                raise AudioError(f"{name}: damaged or truncated ({error.error_string})") from None
            if len(block) == 0:
                break
            left -= len(block)
            yield as_floats(name, block)
        _check_length(name, (frames - left) / rate, known * frames / rate)

    return Stream(rate, blocks(), known * frames / rate)


@contextmanager
def _from_ffmpeg(name: str, file: IO[bytes]) -> Iterator[Stream]:
    import av

    # Before PyAV 19, which Python 3.11 cannot have, a tag that is not UTF-8 is an error.
    old = int(av.__version__.partition(".")[0]) < 19
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if old else {}

    def decode() -> Iterator[tuple[int, Array]]:
        rate, count = 0, 0
        try:
            with av.open(file, "r", container_options=_FFMPEG, **lenient) as source:
                if not source.streams.audio:
                    raise AudioError(f"{name}: the file has no audio track")
                to_float = av.AudioResampler("fltp")
                for frame in source.decode(audio=0):
                    rate = frame.sample_rate
                    check_format(name, rate, frame.layout.nb_channels)
                    for converted in to_float.resample(frame):
                        count += converted.samples
                        yield rate, as_floats(name, converted.to_ndarray().T)
                if count == 0:
                    raise AudioError(f"{name}: the file holds no samples")
                # These two state their length; FFmpeg guesses it for others.
                if source.format.name.startswith(("mov", "matroska")):
                    _check_length(name, count / rate, (source.duration or 0) / av.time_base)
        except (av.FFmpegError, OSError, ValueError):
            cause = "damaged or truncated" if count else "not audio in a known format, or damaged"
            raise AudioError(f"{name}: {cause}") from None

    decoded = decode()
    try:
        rate, first = next(decoded)
        yield Stream(rate, chain([first], (block for _, block in decoded)))
    finally:
        decoded.close()  # type: ignore[attr-defined]


def _check_length(name: str, found: float, stated: float) -> None:
    if found < _MIN_SHARE * stated:
        raise AudioError(f"{name}: truncated, with {found:.2f} of {stated:.2f} s of audio")
