"""Commands that make models."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Context

import asr
from asr.cli import options as o
from asr.cli.console import show, working
from asr.util.output import check_not_an_input
from asr.util.text import count, listing

if TYPE_CHECKING:
    from asr.recognizer import Recognizer


def train(
    context: Context,
    data: o.Data,
    output: o.Output,
    features: o.Features = None,
    emission: o.Emission = None,
    states: o.States = None,
    mixtures: o.Mixtures = None,
    codebook_size: o.CodebookSize = None,
    textbook: o.Textbook = False,
    with_: o.With = None,
    without: o.Without = None,
    window_ms: o.Window = None,
    hop_ms: o.Hop = None,
    order: o.Order = None,
    coefficients: o.Coefficients = None,
    seed: o.Seed = 0,
    pattern: o.Pattern = None,
    jobs: o.Jobs = None,
) -> None:
    """Train a model on labelled recordings.

    Takes need no trimming. Those under _unknown_, _silence_ or _background_noise_ teach the model
    what is not a word.
    """
    from asr.model.file import check_model_path

    started = time.perf_counter()
    check_model_path(output)
    with working() as progress:
        recognizer = asr.train(
            data,
            pattern=pattern,
            jobs=jobs,
            progress=progress,
            **o.settings_in(context),
        )
    _save(recognizer, output, started)


def adapt(
    data: o.Data,
    output: o.Output,
    model: o.Model = None,
    pattern: o.Pattern = None,
    jobs: o.Jobs = None,
) -> None:
    """Fit a model to a new voice, or add words.

    One take a word helps, and the original recordings are not needed.
    """
    from asr.model.file import check_model_path

    started = time.perf_counter()
    check_model_path(output)
    check_not_an_input(output, [model])
    base = asr.load(model)
    with working() as progress:
        recognizer = asr.adapt(base, data, pattern=pattern, jobs=jobs, progress=progress)
    _save(recognizer, output, started)
    if added := [word for word in recognizer.words if word not in base.words]:
        show(f"New words: {listing(added)}")


def _save(recognizer: Recognizer, output: Path, started: float) -> None:
    recognizer.save(output)
    summarize(recognizer, output, started)


def summarize(recognizer: Recognizer, output: Path, started: float) -> None:
    summary, settings = recognizer.summary, recognizer.settings
    speakers = f" by {count(summary.speakers, 'speaker')}" if summary.speakers else ""
    speakers += f", {summary.synthesized:,} of them synthesized" if summary.synthesized else ""
    show(f"{count(len(recognizer.words), 'word')}: {listing(recognizer.words)}")
    show(
        f"{count(sum(summary.takes), 'take')}{speakers}; {settings.features} at "
        f"{recognizer.rate} Hz, {settings.emission} emissions"
    )
    size, seconds = output.stat().st_size / 1000, time.perf_counter() - started
    show(f"Saved {output} ({size:,.0f} kB) in {seconds:.1f} s")
