"""Commands that run a model on sound."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import asr
from asr.cli import options as o
from asr.cli.console import show, show_json, show_table, tell, working
from asr.cli.recognize import describe
from asr.errors import AudioError
from asr.output import check_result_path

if TYPE_CHECKING:
    from asr.audio.files import Stream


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
    threshold: o.Threshold = None,
    as_json: o.Json = False,
    rate: Annotated[int, Option(help="Rate of raw PCM, which is mono 16-bit.")] = 16000,
    device: o.Device = None,
    rejected: Annotated[bool, Option("--rejected", help="Also print what got no word.")] = False,
) -> None:
    """Print each word of a stream as it ends."""
    from asr.live.listener import Rejection, warm_up

    def report(word: str | None, start: float, end: float, confidence: float, **more: str) -> None:
        if as_json:
            times = {"start": round(start, 3), "end": round(end, 3)}
            show_json({"word": word, **times, "confidence": confidence, **more}, flush=True)
        else:
            heard = f"no word ({more['reason']})" if word is None else word
            show(f"{start:7.2f} {end:7.2f}  {heard}  ({confidence:.2f})", flush=True)

    def report_rejection(one: Rejection) -> None:
        report(None, one.start, one.end, one.confidence, reason=one.reason, best=one.best)

    recognizer = asr.load(model)
    with working():
        warm_up(recognizer)
    with _open(source, rate, device) as stream, suppress(KeyboardInterrupt):
        listener = asr.Listener(
            recognizer,
            stream.rate,
            threshold=threshold,
            on_rejected=report_rejection if rejected else None,
        )
        if source is None:
            tell("Listening; Ctrl-C stops.")
        for event in listener.listen(stream.blocks):
            report(*event)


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
