"""Printing. Results go to standard output; notes, errors and progress to standard error."""

import io
import json
import sys
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from asr.util.text import UNPRINTABLE, printable

if TYPE_CHECKING:
    from asr.training.progress import Progress

_UNLIMITED = 1_000_000  # columns: a table is never folded or cut


def show(text: object = "", flush: bool = False) -> None:
    print(printable(text), flush=flush)


def show_json(value: object, flush: bool = False) -> None:
    """As UTF-8, whatever the locale, with what a terminal would act on escaped."""
    text = json.dumps(value, allow_nan=False, ensure_ascii=False)
    text = UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(encoding="utf-8")
    print(text, flush=flush)


def tell(text: object) -> None:
    with suppress(OSError):  # a note that cannot be shown must not stop the work
        print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def working() -> Iterator[Progress]:
    """For long work: a progress bar if there is a terminal, and a word about any compiling."""
    from asr.jit.compiler import on_first_compile

    on_first_compile(lambda: tell("Compiling for this computer; later runs start at once."))
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich import progress
    from rich.console import Console

    # It is drawn only when told to, because a drawing thread would rule out forking.
    with progress.Progress(
        progress.TextColumn("{task.description:<12}"),
        progress.BarColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("")
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total, refresh=True
        )


def table(
    rows: Sequence[Sequence[object]], left: Collection[int] = (0,), gap: int = 2
) -> list[str]:
    """Aligned lines; the columns in `left` are text, and the rest numbers."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, gap))
    for column in range(len(rows[0])):
        grid.add_column(justify="left" if column in left else "right", no_wrap=True)
    for row in rows:
        grid.add_row(*(Text(_anchored(printable(cell))) for cell in row))
    lines = Console(width=_UNLIMITED).render_lines(grid, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


def show_table(rows: Sequence[Sequence[object]], left: Collection[int] = (0,)) -> None:
    print("\n".join(table(rows, left)))


def _anchored(text: str) -> str:
    """A left-to-right mark stops an Arabic or Hebrew label from reversing the cells after it."""
    backwards = any(unicodedata.bidirectional(char) in ("R", "AL") for char in text)
    return f"\u200e{text}\u200e" if backwards else text
