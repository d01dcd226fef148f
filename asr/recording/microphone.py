"""The microphone, through sounddevice and PortAudio."""

import atexit
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from asr.audio import Stream
from asr.util.arrays import Array
from asr.util.errors import AudioError

_BLOCK_SECONDS = 0.02
_MUTE_SECONDS = 2.5  # of nothing but zeros, from the start
_STALL_SECONDS = 3.0
_SOUND_SERVER = (
    "With PulseAudio or PipeWire, start it, and install libasound2-plugins or pipewire-alsa"
)
log = logging.getLogger(__name__)


@contextmanager
def open_microphone(device: str | None = None) -> Iterator[Stream]:
    """`device` is a number or part of a name from `python -m sounddevice`."""
    sounddevice = _sounddevice()
    chosen = int(device) if device and device.isdecimal() else device
    try:
        info = sounddevice.query_devices(chosen, "input")
        rate = int(info["default_samplerate"])
        # Two channels, because an audio interface may have the microphone on either.
        stream = sounddevice.InputStream(
            rate, 0, chosen, min(info["max_input_channels"], 2), "float32"
        )
        stream.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        raise AudioError(
            f"microphone: cannot record ({error}). Connect one, or pick one from "
            f"`python -m sounddevice` with --device. {_SOUND_SERVER}"
        ) from None

    reader = _Reader(stream, int(rate * _BLOCK_SECONDS))
    try:
        yield Stream(rate, _unless_mute(reader.blocks()))
    finally:
        if reader.stop():
            stream.close()
        else:  # PortAudio is stuck, and shutting it down would wait for it
            atexit.unregister(sounddevice._exit_handler)


class _Reader:
    """In a thread of its own, since a read may never return once its device is unplugged."""

    def __init__(self, stream: Any, frames: int) -> None:
        self._stream, self._frames = stream, frames
        self._asked, self._read = SimpleQueue[bool](), SimpleQueue[Any]()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def blocks(self) -> Iterator[Array]:
        while True:
            self._asked.put(True)
            try:
                found = self._read.get(timeout=_STALL_SECONDS)
            except Empty:
                raise AudioError(
                    "microphone: it has stopped giving sound. Is it unplugged?"
                ) from None
            if isinstance(found, Exception):
                raise AudioError(f"microphone: it stopped ({found})")
            block, overflowed = found
            if overflowed:
                log.warning("microphone: some audio was lost; the computer is too busy")
            yield block

    def stop(self) -> bool:
        """Whether it has."""
        self._asked.put(False)
        self._thread.join(_STALL_SECONDS / 3)
        return not self._thread.is_alive()

    def _work(self) -> None:
        while self._asked.get():
            try:
                self._read.put(self._stream.read(self._frames))
            except Exception as error:
                self._read.put(error)


def _unless_mute(blocks: Iterator[Array]) -> Iterator[Array]:
    for block in islice(blocks, round(_MUTE_SECONDS / _BLOCK_SECONDS)):
        yield block
        if block.any():
            yield from blocks
    raise AudioError(
        "microphone: it gives only zeros. It is muted, or this program has no permission to "
        "use it: see the system's privacy settings"
    )


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError:
        raise AudioError(
            "microphone: PortAudio is missing. Install it with `sudo apt install libportaudio2` "
            "(Debian, Ubuntu), `sudo dnf install portaudio` or `brew install portaudio`"
        ) from None
    except Exception as error:  # its own PortAudioError, which cannot be imported either
        raise AudioError(
            f"microphone: no sound server answers ({error}). {_SOUND_SERVER}"
        ) from None
    return sounddevice
