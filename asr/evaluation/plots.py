"""Pictures of an evaluation, a model and a single decision.

Each goes to a path, in the format of its suffix, or to a binary file object as PNG.
"""

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from asr.audio import Clip
from asr.decoding import FILLER
from asr.evaluation.crossval import Trial
from asr.evaluation.metrics import Evaluation
from asr.recognizer import Recognizer, Sentence
from asr.util.output import Destination, check_result_path, write_result
from asr.util.text import printable

_BLUE, _RED, _GREY = "#1f6fb2", "#c8401f", "#b5bec7"
_MOST_LABELS = 120  # on one axis
_LONGEST_LABEL = 24


def plot_confusion(evaluation: Evaluation, path: Destination) -> None:
    """The confusion matrix, with mistakes in red."""
    confusion, n = evaluation.confusion, len(evaluation.labels)
    side = float(np.clip(2.5 + 0.26 * n, 5, 22))
    with _figure(path, (side, side), evaluation.labels) as figure:
        axes = figure.subplots()
        share = np.sqrt(confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1))
        depth = np.where(confusion > 0, 0.15 + 0.85 * share, 0)
        colours = np.where(np.eye(n, dtype=bool)[..., None], *map(_rgb, (_BLUE, _RED)))
        axes.imshow(1 - depth[..., None] * (1 - colours), interpolation="nearest")
        size = 9 if n <= 60 else 6
        for i, j in np.argwhere(confusion) if n <= _MOST_LABELS else ():
            colour = "white" if depth[i, j] > 0.65 else "black"
            axes.text(j, i, confusion[i, j], ha="center", va="center", color=colour, size=size - 1)
        for axis in "xy":
            _label(axes, axis, np.arange(n), evaluation.labels, size)
        axes.set(xlabel="heard", ylabel="said")
        counted = "words" if evaluation.strings else "clips"
        axes.set_title(f"{evaluation.overall} of {evaluation.total:,} {counted} correct")


def plot_trade_off(evaluation: Evaluation, path: Destination) -> None:
    """A listener's false triggers, by threshold."""
    assert evaluation.listening
    points = evaluation.listening.trade_off()
    with _figure(path, (6, 4), ()) as figure:
        axes, thresholds = figure.subplots(), [point.threshold for point in points]
        axes.plot(thresholds, [point.false_triggers_per_hour for point in points], "o-", color=_RED)
        axes.axvline(evaluation.threshold, color=_GREY)
        axes.set(xlabel="threshold", ylabel="false triggers per hour", ylim=0)


def plot_tuning(trials: Sequence[Trial], path: Destination) -> None:
    """Each candidate's accuracy with its 95% interval, the best at the top."""
    names = [str(trial.settings) for trial in trials]
    with _figure(path, (9, float(np.clip(1.2 + 0.28 * len(names), 3, 40))), ()) as figure:
        axes, shares = figure.subplots(), [trial.evaluation.overall for trial in trials]
        values = 100 * np.array([share.value or 0 for share in shares])
        ends = 100 * np.array([share.interval for share in shares]).T
        axes.errorbar(
            values, range(len(names)), xerr=abs(ends - values), fmt="o", color=_BLUE, ecolor=_GREY
        )
        axes.set_yticks(range(len(names)), names, size=9)
        axes.set(
            xlabel="accuracy, percent", ylim=(len(names) - 0.4, -0.6), title="Cross-validation"
        )


def plot_model(recognizer: Recognizer, path: Destination) -> None:
    """Convergence, then the transitions and emissions of every word's states side by side."""
    hmms = recognizer.model.hmms
    order = hmms.topology.words.argsort(kind="stable")
    hmms = hmms.take(order[hmms.topology.words[order] != FILLER])
    edges, words = hmms.topology.bounds - 1, [recognizer.words[w] for w in hmms.topology.words]
    states = np.arange(1, edges[-1] + 1)
    with _figure(path, (float(np.clip(len(states) / 28, 10, 30)), 9), words) as figure:
        curve, transitions, emitted = figure.subplots(3, height_ratios=[2, 1, 4])
        history = recognizer.summary.history
        curve.plot(range(1, len(history) + 1), history, "o-", color=_BLUE)
        curve.set(title="Convergence", xlabel="iteration", ylabel="log likelihood per frame")
        curve.locator_params(axis="x", integer=True)
        image = transitions.imshow(
            hmms.topology.transitions[states].T, aspect="auto", cmap="Blues", vmin=0, vmax=1
        )
        transitions.set_yticks(range(3), ["stay", "next", "skip"])
        transitions.set_title("Transition matrix: its three diagonals")
        figure.colorbar(image, pad=0.01, aspect=6)

        picture = hmms.family.picture(hmms.emissions.take(states))
        colours = {"cmap": "RdBu_r", "norm": CenteredNorm()} if picture.signed else {}
        image = emitted.imshow(picture.values, aspect="auto", **colours)
        emitted.set(title=f"Emissions: {picture.title}", ylabel=picture.rows)
        figure.colorbar(image, pad=0.01)
        for axes in (transitions, emitted):
            for edge in edges[1:-1] if len(words) <= _MOST_LABELS else ():
                axes.axvline(edge - 0.5, color="black", linewidth=0.6)
        transitions.set_xticks([])
        _label(emitted, "x", (edges[:-1] + edges[1:] - 1) / 2, words)


def plot_explanation(recognizer: Recognizer, clip: Clip, path: Destination, **rows: Any) -> None:
    """The spectrogram, the best path through the states, and each word's score.

    With a `count` or a `grammar`, every word of the row is marked, and has its confidence shown.
    """
    result, found = recognizer.recognize(clip, **rows), recognizer.trace(clip, **rows)
    if isinstance(result, Sentence):
        bars, answer = [(one.word, one.confidence) for one in result.guess], result.text
        titles = {"title": "The words in turn", "xlabel": "confidence"}
    else:
        bars, answer = list(result.alternatives), result.word
        titles = {"title": "Scores", "xlabel": "log likelihood over background"}
    words, values = zip(*bars[:_MOST_LABELS], strict=True)
    height = float(np.clip(1 + 0.2 * len(words), 5.5, 24))
    with _figure(path, (11, height), recognizer.words) as figure:
        panels = figure.subplot_mosaic("ac;bc", width_ratios=[2, 1], height_ratios=[3, 2])
        rate = recognizer.rate
        extent = 0, clip.seconds, 0, rate / 2000
        decibels = _spectrogram(clip.at(rate), rate)
        panels["a"].imshow(decibels, origin="lower", aspect="auto", extent=extent, cmap="magma")
        panels["a"].set(title="Spectrogram", ylabel="kHz")
        panels["b"].sharex(panels["a"])
        panels["b"].step(found.analysis.times, found.analysis.states, where="mid", color=_BLUE)
        panels["b"].set(xlabel="seconds", ylabel="state (0 is background)", xlim=extent[:2])
        panels["b"].locator_params(axis="y", integer=True)
        names = [_short(recognizer.words[word]) for word in found.words]
        panels["b"].secondary_xaxis("top").set_xticks(found.edges[found.spans].mean(axis=1), names)
        colours = [_BLUE] * len(names) + [_GREY] * len(words)
        panels["c"].barh(range(len(words)), values, color=colours[: len(words)])
        _label(panels["c"], "y", np.arange(len(words)), words)
        panels["c"].set(**titles, ylim=(len(words) - 0.4, -0.6))
        answer = f"no word ({result.reason})" if answer is None else _short(answer)
        figure.suptitle(f"Heard {answer}\u200e, confidence {result.confidence:.2f}")


def _spectrogram(samples: np.ndarray, rate: int) -> np.ndarray:
    """(bins, frames) decibels below the peak."""
    import librosa

    from asr.jit.cache import use_temporary_cache

    window = rate // 40
    samples = np.pad(samples, (0, max(0, 2 * window - len(samples))))
    try:
        stft = librosa.stft
    except RuntimeError:  # librosa cannot be imported without somewhere to cache compiled code
        use_temporary_cache()
        stft = librosa.stft
    spectrum = abs(stft(samples, n_fft=2 * window, win_length=window, hop_length=window // 5))
    return librosa.amplitude_to_db(spectrum / spectrum.max(initial=1e-30), top_db=70)


@contextmanager
def _figure(
    path: Destination, inches: tuple[float, float], labels: Sequence[str]
) -> Iterator[Figure]:
    """A figure that is saved on leaving. Labels are plain text in it, never formulas."""
    kind = "png"
    if isinstance(path, str | os.PathLike):
        check_result_path(path, "plot")
        kind = Path(path).suffix[1:].lower()
    style = {"text.parse_math": False, "text.usetex": False, "font.family": _fonts(labels)}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(inches, dpi=110, layout="constrained")
        yield figure
        picture = io.BytesIO()
        figure.savefig(picture, format=kind)
    write_result(path, picture.getvalue())


def _fonts(labels: Sequence[str]) -> list[str]:
    """Matplotlib's own font, and then installed ones for any script that it lacks."""
    missing, families = {ord(char) for label in labels for char in _short(label)}, []
    upright = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    regular = sorted(upright, key=lambda f: font_manager.fontManager.score_weight(f.weight, 400))
    for font in sorted(regular, key=lambda f: (f.name != "DejaVu Sans", "Sans" not in f.name)):
        if not missing:
            break
        if "Last Resort" not in font.name and os.path.exists(font.fname):
            covered = missing & font_manager.get_font(font.fname).get_charmap().keys()
            families += [font.name] * bool(covered)
            missing -= covered
    return list(dict.fromkeys(["DejaVu Sans", *families]))


def _label(axes: Axes, axis: str, at: np.ndarray, labels: Sequence[str], size: int = 9) -> None:
    step = -(-len(labels) // _MOST_LABELS)
    texts = [_short(label) for label in labels[::step]]
    if axis == "y":
        axes.set_yticks(at[::step], texts, size=size)
    else:
        axes.set_xticks(at[::step], texts, size=size)
        for text in axes.get_xticklabels():
            text.set_rotation(90 * (len(text.get_text()) > 2))


def _short(label: str) -> str:
    text = printable(label)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def _rgb(colour: str) -> np.ndarray:
    return np.array(matplotlib.colors.to_rgb(colour))
