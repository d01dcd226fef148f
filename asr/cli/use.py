"""Commands that run a model on sound."""

from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import asr
from asr.cli import options as o
from asr.cli.console import show, show_json, show_table, tell, working
from asr.cli.inputs import source_of
from asr.cli.recognize import describe
from asr.errors import SettingsError
from asr.output import check_result_path

if TYPE_CHECKING:
    from asr.audio import Stream

_USUAL_RATE = 16_000


def listen(
    source: Annotated[
        str | None,
        Argument(
            metavar="[FILE | -]",
            help="A long recording, or - for standard input, where --rate is 16000 by default.  "
            "[default: the microphone]",
        ),
    ] = None,
    model: o.Model = None,
    threshold: o.Threshold = None,
    count: o.Count = None,
    grammar: o.Grammar = None,
    anywhere: o.Anywhere = False,
    wake: Annotated[
        str | None, Option(metavar="WORD", help="Report commands only for 5 s after this word.")
    ] = None,
    as_json: o.Json = False,
    rate: o.Rate = None,
    encoding: o.Encoding = None,
    device: o.Device = None,
    rejected: Annotated[bool, Option("--rejected", help="Also print what got no word.")] = False,
) -> None:
    """Print each word of a stream as it ends."""
    from asr.live.listener import Rejection, warm_up
    from asr.recognizer import Event, Sentence

    def report(heard: Event | Sentence) -> None:
        text = (
            describe(heard)
            if isinstance(heard, Sentence)
            else f"{heard.word}  ({heard.confidence:.2f})"
        )
        write(heard.as_dict(), text, heard.start, heard.end)

    def report_rejection(one: Rejection) -> None:
        empty: dict[str, Any] = {"text": None, "words": [], "tags": []}
        nothing = empty if count or grammar else {"word": None}
        text = f"no word ({one.reason})  ({one.confidence:.2f})"
        write(nothing | one._asdict(), text, one.start, one.end)

    def write(fields: dict[str, Any], text: str, start: float, end: float) -> None:
        if as_json:
            show_json(fields | {"start": round(start, 3), "end": round(end, 3)}, flush=True)
        else:
            show(f"{start:7.2f} {end:7.2f}  {text}", flush=True)

    recognizer = asr.load(model)
    options: dict[str, Any] = {
        "threshold": threshold,
        "count": count,
        "grammar": grammar,
        "anywhere": anywhere,
        "wake": wake,
    }
    with working():
        asr.Listener(recognizer, **options)  # a bad option shows before the microphone is opened
        warm_up(recognizer)
    with _open(source, rate, encoding, device) as stream, suppress(KeyboardInterrupt):
        listener = asr.Listener(
            recognizer,
            stream.rate,
            on_rejected=report_rejection if rejected else None,
            **options,
        )
        if source is None:
            tell("Listening; Ctrl-C stops.")
        for event in listener.listen(stream.blocks):
            report(event)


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
        check_result_path(plot, "plot", [file, model])
    recognizer, clip = asr.load(model), load(file)
    result = recognizer.recognize(clip)
    show(f"{file}: {describe(result)}")
    show_table(
        [["word", "score"], *([word, f"{score:.1f}"] for word, score in result.alternatives)]
    )
    if plot:
        from asr.evaluation.plots import plot_explanation

        plot_explanation(recognizer, clip, plot)


def _open(
    source: str | None, rate: int | None, encoding: str | None, device: str | None
) -> AbstractContextManager["Stream"]:
    from asr.audio import open_audio
    from asr.live.microphone import open_microphone

    if source is None:
        if rate or encoding:
            raise SettingsError("--rate and --encoding describe a file or -, not the microphone")
        return open_microphone(device)
    if device:
        raise SettingsError("--device names a microphone, so it takes no file")
    if source == "-" and rate is None and encoding not in ("mulaw", "alaw"):
        rate = _USUAL_RATE
    return open_audio(source_of(source, rate, encoding))
