"""A file or an array becomes mono float32 samples at a rate."""

from asr.audio.batches import batches, load_in_groups
from asr.audio.clip import (
    MAX_SECONDS,
    Clip,
    Source,
    is_longer,
    is_source,
    load,
    name_of,
    try_load,
)
from asr.audio.files import EXTENSIONS, Raw, open_audio
from asr.audio.stream import Stream
from asr.audio.stretches import Stretch

__all__ = [
    "EXTENSIONS",
    "MAX_SECONDS",
    "Clip",
    "Raw",
    "Source",
    "Stream",
    "Stretch",
    "batches",
    "is_longer",
    "is_source",
    "load",
    "load_in_groups",
    "name_of",
    "open_audio",
    "try_load",
]
