"""`asr listen`."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import asr
from asr.cli import options as o
from asr.cli.console import show, show_json, tell, working
from asr.cli.recognize import describe, nearest
from asr.util.errors import SettingsError

if TYPE_CHECKING:
    from asr.audio import Stream
    from asr.live.reports import Report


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
    wake: o.Wake = None,
    as_json: o.Json = False,
    rate: o.Rate = None,
    encoding: o.Encoding = None,
    device: o.Device = None,
    rejected: Annotated[bool, Option("--rejected", help="Also print what got no word.")] = False,
    run: Annotated[
        str | None,
        Option(metavar="COMMAND", help="Run this in a shell for each word, which is in $ASR_WORD."),
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep what was heard, in word folders.")
    ] = None,
) -> None:
    """Print each word of a stream as it ends, or act on it."""
    from asr.live import Rejection, warm_up
    from asr.live.actions import Keeper, Runner
    from asr.live.reports import Reporter

    recognizer = asr.load(model)
    reporter_at = partial(
        Reporter,
        recognizer,
        rejected=rejected,
        threshold=threshold,
        count=count,
        grammar=grammar,
        anywhere=anywhere,
        wake=wake,
    )
    with working():
        reporter_at(recognizer.rate)  # a bad option shows before the microphone is opened
        warm_up(recognizer)
    keeper = Keeper(save, recognizer.words) if save else None
    # What the command prints must not get among the JSON.
    running = Runner(run, sys.stderr if as_json else None) if run else nullcontext()
    with (
        suppress(KeyboardInterrupt),
        running as runner,
        _open(source, rate, encoding, device) as stream,
    ):
        reporter = reporter_at(stream.rate)
        if source is None:
            tell("Listening; Ctrl-C stops.")
        for report in reporter.listen(stream.blocks):
            files = keeper.keep(reporter, report) if keeper else []
            if as_json:
                show_json(reporter.as_json(report), flush=True)
            else:
                show(f"{report.start:7.2f} {report.end:7.2f}  {_text(report)}", flush=True)
            if runner and not isinstance(report, Rejection):
                runner.run(report, files)


def _text(report: Report) -> str:
    from asr.recognizer import Event, Sentence

    if isinstance(report, Sentence):
        return describe(report)
    if isinstance(report, Event):
        return f"{report.word}  ({report.confidence:.2f})"
    return f"no word ({report.reason}){nearest(report)}  ({report.confidence:.2f})"


def _open(
    source: str | None, rate: int | None, encoding: str | None, device: str | None
) -> AbstractContextManager[Stream]:
    from asr.audio.files import described, open_audio
    from asr.audio.pcm import USUAL_RATE
    from asr.recording.microphone import open_microphone

    if source is None:
        if rate or encoding:
            raise SettingsError("--rate and --encoding describe a file or -, not the microphone")
        return open_microphone(device)
    if device:
        raise SettingsError("--device names a microphone, so it takes no file")
    if source == "-":
        return open_audio(described(sys.stdin.buffer, rate, encoding, USUAL_RATE))
    return open_audio(described(source, rate, encoding))
