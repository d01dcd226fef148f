"""The microphone, through sounddevice and PortAudio."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from asr.arrays import Array
from asr.audio.files import Stream
from asr.errors import AudioError

_BLOCK_SECONDS = 0.02
log = logging.getLogger(__name__)


@contextmanager
def open_microphone(device: str | None = None) -> Iterator[Stream]:
    """`device` is a number or part of a name from `python -m sounddevice`."""
    try:
        import sounddevice
    except OSError:
        raise AudioError(
            "microphone: PortAudio is missing. Install it with `sudo apt install libportaudio2` "
            "(Debian, Ubuntu), `sudo dnf install portaudio` or `brew install portaudio`"
        ) from None
    chosen = int(device) if device and device.isdecimal() else device
    try:
        info = sounddevice.query_devices(chosen, "input")
        rate = int(info["default_samplerate"])
        # Two channels, because an audio interface may have the microphone on either.
        channels = min(info["max_input_channels"], 2)
        with sounddevice.InputStream(rate, 0, chosen, channels, "float32") as stream:

            def blocks() -> Iterator[Array]:
                while True:
                    block, overflowed = stream.read(int(rate * _BLOCK_SECONDS))
                    if overflowed:
                        log.warning("microphone: some audio was lost; the computer is too busy")
                    yield block

            yield Stream(rate, blocks())
    except (sounddevice.PortAudioError, ValueError) as error:
        raise AudioError(
            f"microphone: cannot record ({error}). Connect one, or pick one from "
            "`python -m sounddevice` with --device. With PulseAudio or PipeWire, install "
            "libasound2-plugins or pipewire-alsa"
        ) from None
