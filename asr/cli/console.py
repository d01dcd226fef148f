"""Printing. Results go to standard output; notes, errors and progress to standard error."""

import json
import sys
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from asr.text import printable

if TYPE_CHECKING:
    from asr.training.progress import Progress

_CLEAR_LINE = "\r\x1b[K"
_BAR = 24


def show(text: object = "", flush: bool = False) -> None:
    print(printable(text), flush=flush)


def show_json(value: object, flush: bool = False) -> None:
    print(json.dumps(value, allow_nan=False), flush=flush)


def tell(text: object) -> None:
    print(_CLEAR_LINE * sys.stderr.isatty() + printable(text), file=sys.stderr, flush=True)


@contextmanager
def working() -> Iterator["Progress"]:
    """For long work: a progress bar if there is a terminal, and a word about any compiling."""
    from asr.jit import on_first_compile

    def progress(stage: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            bar = ("#" * (_BAR * done // max(total, 1))).ljust(_BAR, ".")
            print(f"{_CLEAR_LINE}{stage:<12} {bar}", end="", file=sys.stderr, flush=True)

    on_first_compile(lambda: tell("Compiling for this computer; later runs start at once."))
    try:
        yield progress
    finally:
        print(_CLEAR_LINE * sys.stderr.isatty(), end="", file=sys.stderr, flush=True)


def width(text: str) -> int:
    """Terminal columns: two for a wide character, none for an accent."""
    if text.isascii():
        return len(text)
    visible = [char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf")]
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in visible)


def table(
    rows: Sequence[Sequence[object]], left: Collection[int] = (0,), gap: int = 2
) -> list[str]:
    """Aligned lines; the columns in `left` are text, and the rest numbers."""
    cells = [[_anchored(printable(cell)) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - width(cell))
        return cell + space if column in left else space + cell

    return [(" " * gap).join(map(padded, range(len(row)), row)).rstrip() for row in cells]


def show_table(rows: Sequence[Sequence[object]], left: Collection[int] = (0,)) -> None:
    print("\n".join(table(rows, left)))


def _anchored(text: str) -> str:
    """A left-to-right mark stops an Arabic or Hebrew label from reversing the cells after it."""
    backwards = any(unicodedata.bidirectional(char) in ("R", "AL") for char in text)
    return f"\u200e{text}\u200e" if backwards else text
