"""What a recording on the command line stands for."""

import sys
from typing import TYPE_CHECKING

from asr.errors import SettingsError

if TYPE_CHECKING:
    from asr.audio.files import File, Raw

_TELEPHONE_RATE = 8000


def source_of(path: str, rate: int | None, encoding: str | None) -> "File | Raw":
    """`-` is standard input."""
    from asr.audio import Raw

    file: File = sys.stdin.buffer if path == "-" else path
    if rate is None and encoding in ("mulaw", "alaw"):
        rate = _TELEPHONE_RATE
    if rate is None and encoding:
        raise SettingsError("--encoding needs --rate")
    return file if rate is None else Raw(file, rate, encoding)
