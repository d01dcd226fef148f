"""`asr features`."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

import asr
from asr.cli import options as o
from asr.cli.console import show, tell
from asr.cli.inspect import rows_in
from asr.util.errors import AudioError, OutputError, SettingsError
from asr.util.output import FRAMES_HEADER, check_result_path, write_atomically
from asr.util.text import count as counted

if TYPE_CHECKING:
    from asr.util.arrays import Array


def features(
    context: Context,
    source: Annotated[str, Argument(metavar="FILE_OR_FOLDER")],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="OUT", help="FILE.npy or FILE.csv; for a folder, a folder."
        ),
    ],
    features: o.Features = None,
    textbook: o.Textbook = False,
    with_: o.With = None,
    without: o.Without = None,
    window_ms: o.Window = None,
    hop_ms: o.Hop = None,
    order: o.Order = None,
    coefficients: o.Coefficients = None,
    model: Annotated[
        Path | None, Option("--model", "-m", help="Its own features, codewords and states.")
    ] = None,
    count: o.Count = None,
    grammar: o.Grammar = None,
    csv: Annotated[bool, Option("--csv", help="For a folder: write CSV, not .npy.")] = False,
) -> None:
    """Write a recording's features, as frames x coefficients.

    With a model, NAME.codewords, NAME.states and NAME.words go beside NAME.
    """
    from asr.audio import load

    options, failed, done = o.settings_in(context), False, 0
    if model and (without or any(options.values())):
        raise SettingsError("a model has its own features, so it takes no options for them")
    if not model and (count or grammar):
        raise SettingsError("--count and --grammar need a model, with -m")
    recognizer = asr.load(model) if model else None
    for path, target in _targets(source, output, ".csv" if csv else ".npy").items():
        try:
            if recognizer:
                rows = rows_in(recognizer, load(path), count, grammar)
                found = recognizer.trace(path, **rows)
                _, vectors, codewords, states = found.analysis
                arrays = {"": vectors, ".codewords": codewords, ".states": states}
                arrays[".words"] = found.by_frame
            else:
                arrays = {"": asr.extract_features(path, **options)}
        except AudioError as error:
            failed = True
            tell(f"asr: {error}")
            continue
        if path != source:
            target.parent.mkdir(parents=True, exist_ok=True)
        for infix, array in arrays.items():
            if array is not None:
                _write(target.with_suffix(infix + target.suffix), array, [path, model])
        done += 1
    show(f"Wrote the features of {counted(done, 'recording')} to {output}")
    raise typer.Exit(int(failed))


def _targets(source: str, output: Path, suffix: str) -> dict[str, Path]:
    from asr.corpus import audio_files

    if not os.path.isdir(source):
        return {source: output}
    targets: dict[Path, str] = {}
    for path in audio_files(source):
        target = (output / os.path.relpath(path, source)).with_suffix(suffix)
        if targets.setdefault(target, path) != path:
            raise OutputError(f"{target}: cannot write: {targets[target]} and {path} both need it")
    if not targets:
        raise AudioError(f"{source}: there are no audio files in it")
    return {path: target for target, path in targets.items()}


def _write(path: Path, array: Array, inputs: list[str | Path | None]) -> None:
    import numpy as np

    check_result_path(path, "matrix", inputs)
    content = io.BytesIO()
    if path.suffix.lower() == ".npy":
        np.save(content, array)
    else:
        np.savetxt(content, array, "%.9g", ",", header=FRAMES_HEADER, comments="")
    write_atomically(path, content.getvalue())
