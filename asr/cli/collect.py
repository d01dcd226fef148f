"""Commands that make takes, and look them over."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import asr
from asr.cli import options as o
from asr.cli.console import show, show_json, show_table, working
from asr.model.settings import RECORDED_TAKES, SYNTHESIZED_TAKES
from asr.util.text import count, natural_order


def record(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the takes are kept.")],
    words: Annotated[list[str], Argument(metavar="WORD...", help='Words, or "short phrases".')],
    takes: Annotated[int, Option(min=1, max=1000, help="Takes of each word.")] = RECORDED_TAKES,
    device: o.Device = None,
) -> None:
    """Record takes of words from the microphone.

    Stop at any time: the same command carries on, and no take is ever overwritten.
    """
    from asr.recording.microphone import open_microphone
    from asr.recording.recorder import Recorder

    recorder = Recorder(folder, words, takes)
    if recorder.missing:
        with open_microphone(device) as stream:
            recorder.record(stream, lambda text: show(text, flush=True))
    show(f"{folder} has at least {count(takes, 'take')} of each word.")
    show(f"Next: asr train {shlex.quote(str(folder))} -o my.asr")


def synthesize(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the takes are kept.")],
    words: Annotated[
        list[str] | None,
        Argument(metavar="[WORD...]", help="Words; or LABEL=TEXT, to spell one otherwise."),
    ] = None,
    grammar: Annotated[
        Path | None,
        Option(metavar="FILE", help="Say the words of this JSGF grammar, inside its sentences."),
    ] = None,
    language: Annotated[str, Option(help="A name from `espeak-ng --voices`.")] = "en",
    takes: Annotated[
        int, Option(min=1, max=1000, help="Synthesized takes of each word.")
    ] = SYNTHESIZED_TAKES,
) -> None:
    """Make takes of typed words with espeak-ng, in place of recording them.

    A word's synthesized takes of another text or language go to the folder's trash. Real takes
    stay, and more can be added at any time.
    """
    pairs = (word.partition("=") for word in words or ())
    texts = {label: text or label for label, _, text in pairs}
    made = asr.synthesize(folder, texts, language, takes, grammar=grammar)
    show(f"Added {count(len(made), 'synthesized take')} to {folder}.")
    show(f"Next: asr train {shlex.quote(str(folder))} -o my.asr")


def check(
    data: o.Data, as_json: o.Json = False, pattern: o.Pattern = None, jobs: o.Jobs = None
) -> None:
    """Count the takes, and find the bad ones.

    Lists takes that are unreadable, silent, clipped or duplicated, or that sound like another word
    than their label. The exit status is 1 if any cannot be read.
    """
    with working() as progress:
        found = asr.check(data, pattern=pattern, jobs=jobs, progress=progress)
    if as_json:
        show_json({**found._asdict(), "problems": [p._asdict() for p in found.problems]})
    else:
        for title, counts in (("word", found.words), ("speaker", found.speakers)):
            if counts:
                names = sorted(counts, key=natural_order)
                show_table([[title, "takes"], *([name, counts[name]] for name in names)])
                show()
        for line in [*found.notes, *(problem.message for problem in found.problems)]:
            show(line)
        kinds = Counter(problem.kind for problem in found.problems)
        verdict = ", ".join(f"{n} {kind}" for kind, n in kinds.items()) or "no problems found"
        show(f"{count(sum(found.words.values()), 'take')}: {verdict}")
    if any(problem.kind == "unreadable" for problem in found.problems):
        raise typer.Exit(1)
