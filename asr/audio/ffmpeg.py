"""Every format that is not plain WAV or FLAC, through PyAV."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

from asr.audio.samples import as_floats, check_format
from asr.audio.stream import Stream, check_length
from asr.util.arrays import Array
from asr.util.errors import AudioError

# Only containers that hold their own audio: a playlist would make FFmpeg open other files.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,ircam,matroska,mov,mp3,"
    "mpeg,mpegts,nistsphere,ogg,shn,sox,tta,voc,w64,wav,wv",
    "protocol_whitelist": "none",
}
_LIVE = {"probesize": "2048", "analyzeduration": "1"}
_STATE_THEIR_LENGTH = "aiff", "au", "caf", "flac", "matroska", "mov", "nistsphere", "w64", "wv"
_TAG = re.compile(b"ID3|TAG|LYRICS")  # where two files were joined
_MP3_BYTES = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)


@contextmanager
def ffmpeg_stream(name: str, file: Any) -> Iterator[Stream]:
    """`file` has `read`, and `seek` unless it is a pipe."""
    with closing(_decoded(name, file)) as decoded:
        rate, first = next(decoded)
        yield Stream(rate, chain([first], (block for _, block in decoded)))


def _decoded(name: str, file: Any) -> Generator[tuple[int, Array]]:
    import av

    # Before PyAV 19, a tag that is not UTF-8 is an error.
    old = int(av.__version__.partition(".")[0]) < 19
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if old else {}
    options, count = _OPTIONS if hasattr(file, "seek") else _OPTIONS | _LIVE, 0
    try:
        with av.open(file, "r", container_options=options, **lenient) as source:
            if not source.streams.audio:
                raise AudioError(f"{name}: the file has no audio track")
            if source.format.name == "flac":  # its frames have checksums
                source.streams.audio[0].codec_context.options = {"err_detect": "crccheck+explode"}
            for frame in _converted(name, _frames(source)):
                rate, count = frame.sample_rate, count + frame.samples
                yield rate, as_floats(name, frame.to_ndarray().T)
            if count == 0:
                raise AudioError(f"{name}: the file is truncated, or holds no samples")
            check_length(name, count / rate, _stated_seconds(source, file, count / rate))
    except av.FFmpegError, OSError, ValueError:
        cause = "damaged or truncated" if count else "not audio in a known format, or damaged"
        raise AudioError(f"{name}: {cause}") from None


def _frames(source: Any) -> Iterator[Any]:
    import av

    for packet in source.demux(audio=0):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            if not _TAG.search(bytes(packet)):
                raise


def _converted(name: str, frames: Iterator[Any]) -> Iterator[Any]:
    """Planar floats with the first frame's rate and channels, however those change later."""
    import av

    resampler, wanted, last = None, None, None
    for frame in frames:
        if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != last:
            check_format(name, frame.sample_rate, frame.layout.nb_channels)
            yield from resampler.resample(None) if resampler else ()
            wanted = wanted or (frame.layout, frame.sample_rate)
            resampler, last = av.AudioResampler("fltp", *wanted), kind
        assert resampler
        yield from resampler.resample(frame)
    yield from resampler.resample(None) if resampler else ()


def _stated_seconds(source: Any, file: Any, found: float) -> float:
    """Of the sound alone; 0 where FFmpeg would only be guessing."""
    import av

    track = source.streams.audio[0]
    if source.format.name == "mp3" and hasattr(file, "seek"):
        size = file.seek(0, 2)
        file.seek(0)
        stated = _MP3_BYTES.search(file.read(1 << 16))
        return found * int.from_bytes(stated[1]) / size if stated else 0
    if not source.format.name.startswith(_STATE_THEIR_LENGTH):
        return 0
    if track.duration:
        return float(track.duration * track.time_base)
    return (source.duration or 0) / av.time_base * (len(source.streams) == 1)
