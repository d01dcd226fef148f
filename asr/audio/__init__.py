"""A file or an array becomes mono float32 samples at a rate."""

from asr.audio.clip import (
    MAX_SECONDS,
    Clip,
    Source,
    is_source,
    load,
    load_in_groups,
    name_of,
    try_load,
)
from asr.audio.files import EXTENSIONS, open_audio

__all__ = [
    "EXTENSIONS",
    "MAX_SECONDS",
    "Clip",
    "Source",
    "is_source",
    "load",
    "load_in_groups",
    "name_of",
    "open_audio",
    "try_load",
]
