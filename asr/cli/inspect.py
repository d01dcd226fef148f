"""Commands that look inside a model, and inside one of its answers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import asr
from asr.cli import options as o
from asr.cli.console import show, show_table
from asr.cli.recognize import describe
from asr.util.output import check_result_path
from asr.util.text import count as counted

if TYPE_CHECKING:
    from asr.audio import Clip

_RIVALS = 4


def inspect(
    model: Annotated[
        Path | None,
        Argument(metavar="[MODEL]", help="Model file.  [default: built-in English digits]"),
    ] = None,
    plot: o.Plot = None,
) -> None:
    """Show a model's words, settings and training.

    The plot shows convergence, and the transition and emission matrices.
    """
    if plot:
        check_result_path(plot, "plot", [model])
    recognizer = asr.load(model)
    settings, summary, hmms = recognizer.settings, recognizer.summary, recognizer.model.hmms
    show_table(
        [
            ["features", f"{settings.features} at {recognizer.rate} Hz"],
            ["emission", f"{settings.emission}, {hmms.family.describe(hmms.emissions)}"],
            ["settings", f"{settings}"],
            ["words", f"{counted(sum(summary.takes), 'take')}, {summary.seconds:,.0f} s of sound"],
            ["speakers", summary.speakers or "not named"],
            ["negatives", summary.negatives],
            ["training", counted(len(summary.history), "Baum-Welch iteration")],
            ["adapted", counted(summary.adaptations, "time")],
        ],
        left=(0, 1),
    )
    show()
    sizes = (hmms.topology.sizes[hmms.topology.chains(w)] for w in range(len(recognizer.words)))
    states = (" + ".join(map(str, own)) for own in sizes)
    rows = zip(recognizer.words, summary.takes, states, strict=True)
    show_table([("word", "takes", "states"), *rows])
    if plot:
        from asr.evaluation.plots import plot_model

        plot_model(recognizer, plot)


def explain(
    file: Annotated[str, Argument(metavar="FILE", help="A recording.")],
    model: o.Model = None,
    count: o.Count = None,
    grammar: o.Grammar = None,
    plot: o.Plot = None,
) -> None:
    """Show why a recording got its answer.

    Prints every word's score. The plot adds the spectrogram and the best path through the states.
    For words in a row, each gets its time and the scores in its place.
    """
    from asr.audio import load

    if plot:
        check_result_path(plot, "plot", [file, model, grammar])
    recognizer, clip = asr.load(model), load(file)
    rows = rows_in(recognizer, clip, count, grammar)
    result = recognizer.recognize(clip, **rows)
    show(f"{file}: {describe(result)}")
    if isinstance(result, asr.Sentence):
        scores = recognizer.trace(clip, **rows).scores
        table = [["start", "end", "word", "confidence", "scores in its place"]]
        for (word, start, end, sure), own in zip(result.guess, scores, strict=True):
            best = (f"{recognizer.words[at]} {own[at]:.1f}" for at in (-own).argsort()[:_RIVALS])
            table.append([f"{start:.2f}", f"{end:.2f}", word, f"{sure:.2f}", ", ".join(best)])
        show_table(table, left=(2, 4))
    else:
        show_table([["word", "score"], *([w, f"{score:.1f}"] for w, score in result.alternatives)])
    if plot:
        from asr.evaluation.plots import plot_explanation

        plot_explanation(recognizer, clip, plot, **rows)


def rows_in(
    recognizer: asr.Recognizer, clip: Clip, count: Any, grammar: Path | None
) -> dict[str, Any]:
    """The options to look inside with. Unasked, a clip that holds several words is a row."""
    unasked = count is None and grammar is None
    if unasked and recognizer.recognize(clip).reason == asr.Reason.SEVERAL_WORDS:
        count = 1, None
    return {"count": count, "grammar": grammar}
