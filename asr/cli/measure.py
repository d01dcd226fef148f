"""Commands that test a model."""

from typer import Context

import asr
from asr.cli import options as o
from asr.cli.console import working


def evaluate(
    data: o.Data,
    model: o.Model = None,
    scoring: o.Scoring = "viterbi",
    threshold: o.Threshold = None,
    count: o.Count = None,
    grammar: o.Grammar = None,
    anywhere: o.Anywhere = False,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
    csv: o.Csv = None,
    pattern: o.Pattern = None,
    jobs: o.Jobs = None,
) -> None:
    """Test a model: accuracy and a confusion matrix.

    Transcripts get word and string error rates. Long recordings, with timed labels or with no
    words, get the misses and false triggers of `asr listen`.
    """
    from asr.cli.results import Outputs

    outputs = Outputs(as_json, plot, report, csv)
    outputs.check([*data, model, grammar])
    evaluation = asr.evaluate(
        asr.load(model),
        data,
        pattern=pattern,
        scoring=scoring,
        threshold=threshold,
        count=count,
        grammar=grammar,
        anywhere=anywhere,
        jobs=jobs,
    )
    outputs.deliver(evaluation)


def crossval(
    context: Context,
    data: o.Data,
    by: o.By = None,
    folds: o.Folds = None,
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
    threshold: o.Threshold = None,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
    csv: o.Csv = None,
    pattern: o.Pattern = None,
    jobs: o.Jobs = None,
) -> None:
    """Train and test in one go, by cross-validation."""
    from asr.cli.results import Outputs

    outputs = Outputs(as_json, plot, report, csv)
    outputs.check([*data])
    with working() as progress:
        evaluation = asr.crossval(
            data,
            by=by,
            folds=folds,
            pattern=pattern,
            threshold=threshold,
            jobs=jobs,
            progress=progress,
            **o.settings_in(context),
        )
    outputs.deliver(evaluation)
