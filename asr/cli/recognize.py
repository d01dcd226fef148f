"""`asr recognize`, kept apart from typer, which takes longer to start than a file to recognize."""

import os
from collections.abc import Iterator
from itertools import tee
from typing import TYPE_CHECKING

import asr
from asr.cli.console import show, show_json, tell
from asr.errors import AsrError, AudioError
from asr.settings import DEFAULT_THRESHOLD, Scoring

if TYPE_CHECKING:
    from asr.recognizer import Result


def plain_arguments(arguments: list[str]) -> tuple[list[str], str | None, bool] | None:
    """Files, model and `--json`, if the command line is `recognize` with nothing else on it."""
    if arguments[:1] != ["recognize"] or os.name == "nt":  # there typer also expands wildcards
        return None
    files, model, as_json, rest = [], None, False, iter(arguments[1:])
    for argument in rest:
        if argument == "--json":
            as_json = True
        elif argument in ("-m", "--model") and (value := next(rest, None)):
            model = value
        elif argument.startswith("-"):
            return None
        else:
            files.append(argument)
    return (files, model, as_json) if files else None


def recognize_files(
    files: list[str],
    model: str | os.PathLike[str] | None,
    as_json: bool,
    scoring: Scoring = "viterbi",
    threshold: float = DEFAULT_THRESHOLD,
    jobs: int | None = None,
) -> int:
    """Print a line for each file, and return the exit status."""
    recognizer = asr.load(model)
    found, queued = tee(_expand(files))
    results = recognizer.recognize_many(
        (path for path, error in queued if not error),
        scoring=scoring, threshold=threshold, jobs=jobs,
    )  # fmt: skip
    failed = False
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
    return int(failed)


def describe(result: "Result") -> str:
    if result.word is None:
        return f"no word ({result.reason})"
    return f"{result.word}  ({result.confidence:.2f})"


def _expand(paths: list[str]) -> Iterator[tuple[str, AsrError | None]]:
    """Each file, or a folder together with what is wrong with it."""
    for path in paths:
        if not os.path.isdir(path):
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
