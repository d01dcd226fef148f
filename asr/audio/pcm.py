"""Raw samples, and WAVs whose headers cannot be trusted, passed on as soon as they arrive."""

import io
import os
import re
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from asr.audio.samples import as_floats, check_format
from asr.audio.stream import Stream
from asr.util.arrays import Array
from asr.util.errors import AudioError


class Encoding(NamedTuple):
    width: int  # bytes
    subtype: str  # libsndfile's
    endian: str = "LITTLE"
    spare_bits: int = 0  # above the sample's own


ENCODINGS = {
    "s16le": Encoding(2, "PCM_16"),
    "s16be": Encoding(2, "PCM_16", "BIG"),
    "s24le": Encoding(3, "PCM_24"),
    "s24_32le": Encoding(4, "PCM_32", spare_bits=8),  # ALSA's S24_LE
    "s32le": Encoding(4, "PCM_32"),
    "f32le": Encoding(4, "FLOAT"),
    "f64le": Encoding(8, "DOUBLE"),
    "u8": Encoding(1, "PCM_U8"),
    "mulaw": Encoding(1, "ULAW"),
    "alaw": Encoding(1, "ALAW"),
}
USUAL_RATE = 16_000  # of a live stream that states none
_UNKNOWN_LENGTH = 0x7F000000  # programs that write to a pipe put this or more in the header
_MAX_HEADER = 1 << 24
_BLOCK_BYTES = 1 << 16
_PLAIN = re.compile(rb"RIFF....WAVEfmt \x10\0\0\0\x01\0.{12}\x10\0data....", re.DOTALL)
_PLAIN_FIELDS = struct.Struct("<22xHI12xI")  # channels, rate, and bytes of samples
_SMALL_BYTES = 1 << 20


class Pipe:
    """A binary file, read forwards only, and never waiting for more than is needed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._read, self._held = getattr(file, "read1", file.read), b""

    def peek(self, size: int) -> bytes:
        """Fewer only at the end."""
        while len(self._held) < size and (more := self._read(max(size, _BLOCK_BYTES))):
            self._held += more
        return self._held[:size]

    def take(self, size: int) -> bytes:
        self.peek(size)
        return self.read(size)

    def read(self, size: int) -> bytes:
        """As many as have come, and at least one before the end."""
        self.peek(1)
        found, self._held = self._held[:size], self._held[size:]
        return found


class PcmDecoder:
    """Raw samples, in pieces that may end anywhere."""

    def __init__(self, name: str, encoding: Encoding, channels: int = 1) -> None:
        self._name, self._encoding, self._channels, self._held = name, encoding, channels, b""

    def push(self, more: bytes) -> Array:
        """(frames, channels) float32."""
        (width, subtype, endian, spare_bits), data = self._encoding, self._held + more
        whole = len(data) - len(data) % (width * self._channels)
        data, self._held = data[:whole], data[whole:]
        if self._encoding == ENCODINGS["s16le"] or not data:  # NumPy is far quicker
            block = np.frombuffer(data, "<i2").reshape(-1, self._channels)
        else:
            import soundfile

            block, _ = soundfile.read(
                io.BytesIO(data),
                dtype="int32" if spare_bits else "float32",
                always_2d=True,
                format="RAW",
                samplerate=1,
                channels=self._channels,
                subtype=subtype,
                endian=endian,
            )
        return as_floats(self._name, np.left_shift(block, spare_bits) if spare_bits else block)


class _Header(NamedTuple):
    rate: int
    channels: int
    encoding: Encoding | None  # None if it is compressed
    size: int  # bytes
    data_size: int | None


def raw_stream(name: str, pipe: Pipe, rate: int, encoding: str) -> Stream:
    """Mono samples with no header."""
    check_format(name, rate)
    return Stream(rate, _blocks(name, pipe, _Header(rate, 1, ENCODINGS[encoding], 0, None)))


def plain_wav(path: str | os.PathLike[str]) -> tuple[Array, int] | None:
    """(frames, channels) int16 and their rate, if it is the usual small 16-bit file.

    Opening that with libsndfile would take as long as recognizing it.
    """
    try:
        size = os.stat(path).st_size  # a pipe has none, and must not be opened twice
        if not 0 < size < _SMALL_BYTES:
            return None
        file = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            content = os.read(file, size)
        finally:
            os.close(file)
    except OSError, ValueError:
        return None
    if not (match := _PLAIN.match(content)):
        return None
    channels, rate, length = _PLAIN_FIELDS.unpack_from(content)
    if not (channels and length == len(content) - match.end() and length % (2 * channels) == 0):
        return None
    return np.ndarray((length // 2 // channels, channels), "<i2", content, match.end()), rate


def wav_stream(name: str, pipe: Pipe) -> Stream | None:
    """This WAV and any that follow it, as from `cat`. None, with nothing read, if compressed."""
    first = _header(name, pipe)

    def blocks() -> Iterator[Array]:
        header = first
        while True:
            pipe.take(header.size)
            yield from _blocks(name, pipe, header)
            while (start := pipe.peek(_BLOCK_BYTES // 64)) and not _is_wav(start):
                # Past any metadata at the end.
                pipe.take(at if (at := start.find(b"RIFF", 1)) > 0 else max(len(start) - 3, 1))
            if not start:
                return
            if (header := _header(name, pipe))[:2] != first[:2] or not header.encoding:
                raise AudioError(f"{name}: a second WAV follows, with another rate or channels")

    return Stream(first.rate, blocks()) if first.encoding else None


def _is_wav(start: bytes) -> bool:
    return start[:4] == b"RIFF" and start[8:12] == b"WAVE"


def _header(name: str, pipe: Pipe) -> _Header:
    import soundfile

    at, form, size = 12, b"", 0
    while at < _MAX_HEADER and len(chunk := pipe.peek(at + 8)[at:]) == 8:
        at, size = at + 8, int.from_bytes(chunk[4:], "little")
        if chunk[:4] == b"data":
            break
        form = pipe.peek(at + 16)[at:] if chunk[:4] == b"fmt " else form
        at += size + size % 2
    try:
        info = soundfile.info(io.BytesIO(pipe.peek(min(at, _MAX_HEADER))))
    except soundfile.LibsndfileError:
        return _Header(0, 0, None, at, None)
    check_format(name, info.samplerate, info.channels)
    known = (one for one in ENCODINGS.values() if one[1:] == (info.subtype, "LITTLE", 0))
    padded = struct.unpack("<H10xHH", form.ljust(16)) == (1, 4 * info.channels, 24)
    encoding = ENCODINGS["s24_32le"] if padded else next(known, None)
    length = size if 0 < size < _UNKNOWN_LENGTH else None
    return _Header(info.samplerate, info.channels, encoding, at, length)


def _blocks(name: str, pipe: Pipe, header: _Header) -> Iterator[Array]:
    assert header.encoding
    decoder, left = PcmDecoder(name, header.encoding, header.channels), header.data_size
    while left != 0 and (more := pipe.read(min(_BLOCK_BYTES, left or _BLOCK_BYTES))):
        left = None if left is None else left - len(more)
        if len(block := decoder.push(more)):
            yield block
    # Some programs count the header in the length.
    if left and left > header.size:
        raise AudioError(f"{name}: truncated, {left:,} bytes before the end that its header gives")
