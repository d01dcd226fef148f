"""Reading the text files that describe a corpus."""

import os
from pathlib import Path

from asr.errors import CorpusError

MAX_BYTES = 1 << 28


def text_of(path: str) -> str:
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise CorpusError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CorpusError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CorpusError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def lines_of(path: str) -> list[tuple[int, str]]:
    """Those that are not blank, stripped, each with its number."""
    lines = enumerate(map(str.strip, text_of(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line]
