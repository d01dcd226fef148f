"""`asr tune`."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Context, Option

import asr
from asr.cli import options as o
from asr.cli.console import show, show_json, show_table, working
from asr.cli.train import summarize
from asr.util.output import check_result_path


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _numbers(text: str) -> list[int]:
    if not all(map(str.isdecimal, _names(text))):
        raise BadParameter(f"'{text}' is not a list of whole numbers, such as 5,8,12.")
    return list(map(int, _names(text)))


_Names = Annotated[Any, Option(parser=_names, metavar="A,B,...", help="Those to try.")]
_Numbers = Annotated[Any, Option(parser=_numbers, metavar="N,N,...", help="Those to try.")]


def tune(
    context: Context,
    data: o.Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Save the chosen model.")
    ] = None,
    features: _Names = None,
    emission: _Names = None,
    states: _Numbers = None,
    mixtures: _Numbers = None,
    codebook_size: _Numbers = None,
    textbook: o.Textbook = False,
    with_: o.With = None,
    without: o.Without = None,
    window_ms: _Numbers = None,
    hop_ms: _Numbers = None,
    order: _Numbers = None,
    coefficients: _Numbers = None,
    by: o.By = None,
    folds: o.Folds = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE.csv", help="Write each result.")] = None,
    plot: o.Plot = None,
    pattern: o.Pattern = None,
    jobs: o.Jobs = None,
) -> None:
    """Compare settings, and save the best small model.

    Every combination of the settings given, or else a few around the defaults, is cross-validated
    on the same folds. The smallest model within one standard error of the best is then trained on
    all the data.
    """
    from asr.evaluation.tune import default_candidates, grid
    from asr.model.file import check_model_path

    started = time.perf_counter()
    if output:
        check_model_path(output)
    for path, kind in ((csv, "table"), (plot, "plot")):
        if path:
            check_result_path(path, kind, data)
    lists = {name: own for name, own in o.settings_in(context).items() if isinstance(own, list)}
    lists |= {name: [value] for name, value in o.refinements_in(context).items()}
    chosen = lists or textbook
    candidates = (
        grid(**lists, textbook=[textbook], seed=[seed]) if chosen else default_candidates(seed)
    )
    with working() as progress:
        tuning = asr.tune(
            data, candidates, by=by, folds=folds, pattern=pattern, jobs=jobs, progress=progress
        )
    if output:
        tuning.recognizer.save(output)
    if csv:
        from asr.evaluation.report import write_trials

        write_trials(tuning, csv)
    if plot:
        from asr.evaluation.plots import plot_tuning

        plot_tuning(tuning.trials, plot)
    evaluation = tuning.chosen.evaluation
    if as_json:
        show_json(
            {"by": evaluation.held_out, "folds": evaluation.folds, "trials": tuning.as_rows()}
        )
        return
    show(f"Held out {evaluation.held_out}s, in {evaluation.folds} folds.")
    rows = [
        [
            "*" * (trial is tuning.chosen),
            str(trial.settings),
            str(trial.evaluation.overall),
            f"{trial.training_seconds:.1f} s",
            f"{1000 * trial.clip_seconds:.2f} ms",
            f"{trial.model_bytes / 1000:,.0f} kB",
        ]
        for trial in tuning.trials
    ]
    show_table([["", "settings", "accuracy", "train", "clip", "file"], *rows], left=(0, 1))
    show("* the smallest within one standard error of the best")
    if output:
        summarize(tuning.recognizer, output, started)
