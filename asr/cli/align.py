"""`asr align`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

import asr
from asr.cli import options as o
from asr.cli.console import show, tell, working
from asr.util.text import count


def align(
    data: o.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where they go.")],
    model: o.Model = None,
    format: Annotated[
        Literal["textgrid", "audacity", "ctm"], Option(help="A TextGrid has the states too.")
    ] = "textgrid",
    pattern: o.Pattern = None,
    jobs: o.Jobs = None,
) -> None:
    """Write the times of each recording's words.

    The folder gets a copy of each recording, with its label file. `asr train` can read it.
    """
    with working():
        found = asr.align(asr.load(model), data, pattern=pattern, jobs=jobs)
    for line in [*(f"note: {note}" for note in found.notes), *(f"asr: {e}" for e in found.errors)]:
        tell(line)
    show(f"Wrote the times of {count(len(found.write(output, format)), 'recording')} to {output}")
    raise typer.Exit(int(bool(found.errors)))
