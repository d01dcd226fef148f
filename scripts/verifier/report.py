"""How a verifier does on held-out trials."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from labels import Trial

from asr.recognizer.result import LIKELY
from asr.util.arrays import Packed
from asr.verifier import Evidence, Verifier

BINS = 0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.001


def judged(verifier: Verifier, trial: Trial) -> tuple[float, bool]:
    """The confidence that the product would give, and whether the reading is right.

    A word in talk is heard as with `anywhere`, and the other streams as without.
    """
    segments = np.column_stack([trial.segments, np.zeros(len(trial.segments), np.int64)])
    frames = Packed.of([np.float32(trial.frames)])
    said, alone, _, clear = verifier(Evidence(frames, segments, trial.summaries))
    if trial.tags[0] in ("clip", "row", "run"):
        return said.prod() * clear.prod(), trial.labels[:, 0].all()
    if trial.tags[0] in ("in talk", "long"):
        return said[0], trial.labels[0, 0] > 0
    return said[0] * alone[0], trial.labels[0, :2].all()


def report(verifier: Verifier, trials: Sequence[Trial]) -> None:
    sure, right = np.array([judged(verifier, one) for one in trials]).T
    accepted, rows = sure >= LIKELY, defaultdict(list)
    for at, (how, kind, voice, condition, *_) in enumerate(one.tags for one in trials):
        rows[how, kind, *(voice, condition) * (how == "clip" and kind in ("word", "other"))].append(
            at
        )
    print(
        "| Heard as | Trials | Right and accepted, % | Wrong and accepted, % |\n|---|---|---|---|"
    )
    for tags, own in sorted(rows.items()):
        good, bad = (100 * np.mean(accepted[own] & (right[own] == x)) for x in (1, 0))
        print(f"| {', '.join(filter(None, tags))} | {len(own)} | {good:.1f} | {bad:.1f} |")
    print("\n| Confidence | Clips and rows | Mean, % | Right, % |\n|---|---|---|---|")
    whole = np.array([one.tags[0] in ("clip", "row", "run") for one in trials])
    for low, high in itertools.pairwise(BINS):
        own = whole & (low <= sure) & (sure < high)
        means = (f"{100 * one[own].mean():.1f}" for one in (sure, right))
        print(f"| {low} to {min(high, 1)} | {own.sum()} | {' | '.join(means)} |")
