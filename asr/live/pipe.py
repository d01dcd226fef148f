"""WAV or raw PCM from a pipe, passed on as soon as it arrives."""

import io
from collections.abc import Iterator
from typing import Protocol

import soundfile

from asr.arrays import Array
from asr.audio.files import UNKNOWN_LENGTH, Stream
from asr.audio.samples import as_floats, check_format
from asr.errors import AudioError

NAME = "standard input"
_SAMPLE_BYTES = {
    "PCM_U8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}
_OTHER_FORMATS = (
    b"fLaC",
    b"OggS",
    b"ID3",
    b"FORM",
    b"RIFX",
    b"RF64",
    b".snd",
    b"caff",
    b"\x1aE\xdf\xa3",
)
_MAX_HEADER = 1 << 20


class Pipe(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def read1(self, size: int, /) -> bytes: ...


def open_pipe(pipe: Pipe, raw_rate: int) -> Stream:
    """Without a WAV header, the bytes are mono 16-bit little-endian samples at `raw_rate`."""
    start = pipe.read(12)
    if not start:
        raise AudioError(f"{NAME}: it is empty")
    if start.startswith(_OTHER_FORMATS) or start[4:8] == b"ftyp":
        raise AudioError(f"{NAME}: takes WAV or raw PCM only; give other formats as a file")
    if not start.startswith(b"RIFF"):
        check_format(NAME, raw_rate)
        return Stream(raw_rate, _blocks(pipe, start, None, raw_rate, 1, "PCM_16"))

    first = _wav(pipe, start)
    return Stream(first.rate, _joined(pipe, first))


def _joined(pipe: Pipe, stream: Stream) -> Iterator[Array]:
    """The samples of this WAV and of any that follow it, as from `cat *.wav`."""
    rate = stream.rate
    while True:
        yield from stream.blocks
        recent = b""
        while recent[:4] != b"RIFF" or recent[8:] != b"WAVE":  # past any metadata at the end
            if not (byte := pipe.read(1)):
                return
            recent = (recent + byte)[-12:]
        if (stream := _wav(pipe, recent)).rate != rate:
            raise AudioError(f"{NAME}: the rate changes from {rate} to {stream.rate} Hz")


def _wav(pipe: Pipe, start: bytes) -> Stream:
    header, size = start, 0
    while len(chunk := pipe.read(8)) == 8:
        size = int.from_bytes(chunk[4:], "little")
        header += chunk
        if chunk[:4] == b"data" or len(header) + size > _MAX_HEADER:
            break
        header += pipe.read(size + size % 2)
    try:
        info = soundfile.info(io.BytesIO(header))
    except soundfile.LibsndfileError as error:
        raise AudioError(f"{NAME}: damaged WAV header ({error.error_string})") from None
    check_format(NAME, info.samplerate, info.channels)
    if info.subtype not in _SAMPLE_BYTES:
        raise AudioError(f"{NAME}: {info.subtype_info} cannot be read from a pipe")
    length = size if 0 < size < UNKNOWN_LENGTH else None
    blocks = _blocks(pipe, b"", length, info.samplerate, info.channels, info.subtype)
    return Stream(info.samplerate, blocks)


def _blocks(
    pipe: Pipe, data: bytes, left: int | None, rate: int, channels: int, subtype: str
) -> Iterator[Array]:
    frame_bytes = _SAMPLE_BYTES[subtype] * channels
    while more := pipe.read1(1 << 16 if left is None else min(1 << 16, left)):
        left = None if left is None else left - len(more)
        data += more
        if whole := len(data) - len(data) % frame_bytes:
            block, _ = soundfile.read(
                io.BytesIO(data[:whole]),
                dtype="float32",
                format="RAW",
                samplerate=rate,
                channels=channels,
                subtype=subtype,
                endian="LITTLE",
            )
            data = data[whole:]
            yield as_floats(NAME, block)
    if left:
        raise AudioError(f"{NAME}: truncated, {left:,} bytes before the end that its header gives")
