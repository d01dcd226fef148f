"""Commands that run a model on sound."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import asr
from asr.cli import options as o
from asr.cli.console import show, show_json, show_table, tell, working
from asr.cli.recognize import describe, recognize_files
from asr.errors import AudioError
from asr.output import check_result_path
from asr.settings import DEFAULT_THRESHOLD

if TYPE_CHECKING:
    from asr.audio.files import Stream


def recognize(
    files: Annotated[list[str], Argument(metavar="FILE_OR_FOLDER...", help="One word a file.")],
    model: o.Model = None,
    scoring: o.Scoring = "viterbi",
    threshold: o.Threshold = DEFAULT_THRESHOLD,
    as_json: o.Json = False,
    jobs: o.Jobs = None,
) -> None:
    """Name the word in each recording.

    A file that cannot be read does not stop the rest, but makes the exit status 1.
    """
    raise typer.Exit(recognize_files(files, model, as_json, scoring, threshold, jobs))


def listen(
    source: Annotated[
        str | None,
        Argument(
            metavar="[FILE | -]",
            help="A long recording, or - for WAV or raw PCM on standard input.  "
            "[default: the microphone]",
        ),
    ] = None,
    model: o.Model = None,
    threshold: o.Threshold = DEFAULT_THRESHOLD,
    as_json: o.Json = False,
    rate: Annotated[int, Option(help="Rate of raw PCM, which is mono 16-bit.")] = 16000,
    device: o.Device = None,
) -> None:
    """Print each word of a stream as it ends."""
    from asr.live.listener import warm_up

    recognizer = asr.load(model)
    with working():
        warm_up(recognizer)
    with _open(source, rate, device) as stream, suppress(KeyboardInterrupt):
        listener = asr.Listener(recognizer, stream.rate, threshold=threshold)
        if source is None:
            tell("Listening; Ctrl-C stops.")
        for word, start, end, confidence in listener.listen(stream.blocks):
            if as_json:
                times = {"start": round(start, 3), "end": round(end, 3)}
                show_json({"word": word, **times, "confidence": confidence}, flush=True)
            else:
                show(f"{start:7.2f} {end:7.2f}  {word}  ({confidence:.2f})", flush=True)


def explain(
    file: Annotated[str, Argument(metavar="FILE", help="A recording of one word.")],
    model: o.Model = None,
    plot: o.Plot = None,
) -> None:
    """Show why a recording got its answer.

    Prints every word's score. The plot adds the spectrogram and the best path through the states.
    """
    from asr.audio import load

    if plot:
        check_result_path(plot, "plot", [file])
    recognizer, clip = asr.load(model), load(file)
    result = recognizer.recognize(clip)
    show(f"{file}: {describe(result)}")
    show_table(
        [["word", "score"], *([word, f"{score:.1f}"] for word, score in result.alternatives)]
    )
    if plot:
        from asr.evaluation.plots import plot_explanation

        plot_explanation(recognizer, clip, plot)


def _open(source: str | None, rate: int, device: str | None) -> AbstractContextManager["Stream"]:
    from asr.audio import open_audio
    from asr.live.microphone import open_microphone
    from asr.live.pipe import open_pipe

    if source == "-":
        pipe: Any = sys.stdin.buffer
        return nullcontext(open_pipe(pipe, rate))
    if source and source.lower().endswith((".raw", ".pcm")):
        raise AudioError(f"{source}: give raw PCM on standard input: asr listen - < {source}")
    return open_microphone(device) if source is None else open_audio(source)
