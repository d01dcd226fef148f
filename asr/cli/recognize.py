"""`asr recognize`."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, Annotated

import typer

import asr
from asr.cli import options as o
from asr.cli.console import show, show_json, tell
from asr.util.errors import AsrError, AudioError

if TYPE_CHECKING:
    from asr.audio import Source
    from asr.live import Rejection
    from asr.recognizer import Recognizer, Result, Sentence

_ADVICE = {"several words": "use --count or --grammar"}
# Up to here, interpreting the kernels is quicker than loading numba.
_FEW_FILES, _FEW_SECONDS, _USUAL_STATES = 24, 15.0, 200


def recognize(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE_OR_FOLDER...", help="One word, or one row, per file. - is standard input."
        ),
    ],
    model: o.Model = None,
    scoring: o.Scoring = "viterbi",
    threshold: o.Threshold = None,
    count: o.Count = None,
    grammar: o.Grammar = None,
    as_json: o.Json = False,
    rate: o.Rate = None,
    encoding: o.Encoding = None,
    jobs: o.Jobs = None,
) -> None:
    """Name the word in each recording, or the row of words.

    A file that cannot be read does not stop the rest, but makes the exit status 1.
    """
    from asr.audio.files import described
    from asr.jit import interpreted

    recognizer = asr.load(model)
    # Standard input cannot be handed to another process.
    jobs = 1 if "-" in files else jobs
    found, queued = tee(_expand(files))
    opened = (sys.stdin.buffer if path == "-" else path for path, error in queued if not error)
    listed = (described(file, rate, encoding) for file in opened)
    sources, small = _sized_up(recognizer, listed)
    results = recognizer.recognize_many(
        sources, scoring=scoring, threshold=threshold, count=count, grammar=grammar, jobs=jobs
    )
    failed = False
    with interpreted() if small and count is None and grammar is None else nullcontext():
        for path, error in found:
            result = error or next(results)
            if isinstance(result, AsrError):
                failed = True
                if as_json:
                    show_json({"path": path, "error": str(result)})
                else:
                    tell(f"asr: {result}")
            elif as_json:
                show_json({"path": path, **result.as_dict()})
            else:
                show(f"{path}: {describe(result)}")
    raise typer.Exit(int(failed))


def describe(result: Result | Sentence) -> str:
    if result.reason is None:
        tags = "".join(f" {{{tag}}}" for tag in getattr(result, "tags", ()))
        return f"{result.best}{tags}  ({result.confidence:.2f})"
    advice = f"; {_ADVICE[result.reason]}" if result.reason in _ADVICE else ""
    return f"no word ({result.reason}{advice}){nearest(result)}"


def nearest(result: Result | Sentence | Rejection) -> str:
    """What a rejected sound was most like, with a question mark after a row's doubted word."""
    if result.reason in ("silence", "too short", "noise"):
        return ""
    if len(guess := getattr(result, "guess", ())) < 2:
        return f"; nearest: {result.best}"
    doubted = getattr(result, "doubted", None)
    return "; nearest: " + " ".join(
        one.word + "?" * (at == doubted) for at, one in enumerate(guess)
    )


def _sized_up(recognizer: Recognizer, paths: Iterator[Source]) -> tuple[Iterable[Source], bool]:
    """The recordings, already read if they are few; and whether they are little work."""
    from asr.audio import Clip, try_load

    first = list(islice(paths, _FEW_FILES + 1))
    # A pipe can be read only once, so it must not be tried here and then again for its error.
    if len(first) > _FEW_FILES or not all(isinstance(p, str) and os.path.isfile(p) for p in first):
        return chain(first, paths), len(first) == 1
    clips = list(map(try_load, first))
    seconds = sum(clip.seconds for clip in clips if isinstance(clip, Clip))
    work = seconds * max(recognizer.model.hmms.emissions.n_states / _USUAL_STATES, 1)
    pairs = zip(clips, first, strict=True)
    return [clip if isinstance(clip, Clip) else path for clip, path in pairs], work < _FEW_SECONDS


def _expand(paths: list[str]) -> Iterator[tuple[str, AsrError | None]]:
    """Each file, or a folder together with what is wrong with it."""
    for path in paths:
        if path == "-" or not os.path.isdir(path):
            yield path, None
            continue
        from asr.corpus import audio_files

        error: AsrError | None = AudioError(f"{path}: there are no audio files in it")
        try:
            for file in audio_files(path):
                error = None
                yield file, None
        except AsrError as unreadable:
            error = unreadable
        if error:
            yield path, error
