"""Commands that make recordings and models."""

import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import asr
from asr.cli import options as o
from asr.cli.console import show, show_table, working
from asr.output import check_not_an_input
from asr.text import count, listing

if TYPE_CHECKING:
    from asr.recognizer import Recognizer


def train(
    data: o.Data,
    output: o.Output,
    features: o.Features = "learned",
    emission: o.Emission = "gmm",
    states: o.States = None,
    mixtures: o.Mixtures = None,
    codebook_size: o.CodebookSize = None,
    seed: o.Seed = 0,
    pattern: o.Pattern = None,
    jobs: o.Jobs = None,
) -> None:
    """Train a model on labelled recordings.

    Takes need no trimming. Those under _unknown_, _silence_ or _background_noise_ teach the model
    what is not a word.
    """
    from asr.recognizer.model_file import check_model_path

    started = time.perf_counter()
    check_model_path(output)
    with working() as progress:
        recognizer = asr.train(
            data,
            pattern=pattern,
            jobs=jobs,
            progress=progress,
            features=features,
            emission=emission,
            states=states,
            mixtures=mixtures,
            codebook_size=codebook_size,
            seed=seed,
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
    from asr.recognizer.model_file import check_model_path

    started = time.perf_counter()
    check_model_path(output)
    check_not_an_input(output, [model])
    base = asr.load(model)
    with working() as progress:
        recognizer = asr.adapt(base, data, pattern=pattern, jobs=jobs, progress=progress)
    _save(recognizer, output, started)
    if added := [word for word in recognizer.words if word not in base.words]:
        show(f"New words: {listing(added)}")


def tune(
    data: o.Data,
    output: o.Output,
    by: o.By = None,
    folds: o.Folds = None,
    seed: o.Seed = 0,
    pattern: o.Pattern = None,
    jobs: o.Jobs = None,
) -> None:
    """Compare settings, and save the best small model.

    Features, families and sizes are cross-validated on the same folds. The smallest model within
    one standard error of the best is then trained on all the data.
    """
    from asr.evaluation.tune import default_candidates
    from asr.recognizer.model_file import check_model_path

    started = time.perf_counter()
    check_model_path(output)
    with working() as progress:
        tuning = asr.tune(
            data,
            default_candidates(seed),
            by=by,
            folds=folds,
            pattern=pattern,
            jobs=jobs,
            progress=progress,
        )
    tuning.recognizer.save(output)
    evaluation = tuning.chosen.evaluation
    show(f"Held out {evaluation.held_out}s, in {evaluation.folds} folds.")
    rows = [["", "features", "emission", "states", "size", "accuracy", "train", "clip", "file"]]
    for trial in tuning.trials:
        settings = trial.settings
        rows.append(
            [
                "*" * (trial is tuning.chosen),
                settings.features,
                settings.emission,
                str(settings.states or "auto"),
                str(settings.mixtures or settings.codebook_size or "auto"),
                str(trial.evaluation.overall),
                f"{trial.training_seconds:.1f} s",
                f"{1000 * trial.clip_seconds:.2f} ms",
                f"{trial.model_bytes / 1000:,.0f} kB",
            ]
        )
    show_table(rows, left=(0, 1, 2))
    show("* the smallest within one standard error of the best")
    _summarize(tuning.recognizer, output, started)


def record(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the takes are kept.")],
    words: Annotated[list[str], Argument(metavar="WORD...", help='Words, or "short phrases".')],
    takes: Annotated[int, Option(min=1, max=1000, help="Takes of each word.")] = 5,
    device: o.Device = None,
) -> None:
    """Record takes of words from the microphone.

    Stop at any time: the same command carries on, and no take is ever overwritten.
    """
    from asr.live.microphone import open_microphone
    from asr.live.recorder import Recorder

    recorder = Recorder(folder, words, takes)
    if recorder.missing:
        with open_microphone(device) as stream:
            recorder.record(stream, lambda text: show(text, flush=True))
    show(f"{folder} has at least {count(takes, 'take')} of each word.")
    show(f"Next: asr train {shlex.quote(str(folder))} -o my.asr")


def _save(recognizer: "Recognizer", output: Path, started: float) -> None:
    recognizer.save(output)
    _summarize(recognizer, output, started)


def _summarize(recognizer: "Recognizer", output: Path, started: float) -> None:
    summary, settings = recognizer.summary, recognizer.settings
    speakers = f" by {count(summary.speakers, 'speaker')}" if summary.speakers else ""
    show(f"{count(len(recognizer.words), 'word')}: {listing(recognizer.words)}")
    show(
        f"{count(sum(summary.takes), 'take')}{speakers}; {settings.features} at "
        f"{recognizer.rate} Hz, {settings.emission} emissions"
    )
    size, seconds = output.stat().st_size / 1000, time.perf_counter() - started
    show(f"Saved {output} ({size:,.0f} kB) in {seconds:.1f} s")
