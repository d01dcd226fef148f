"""Fit `asr.confidence.similarity.Weights` to the shipped encoder, and print them.

Small models of random vocabularies are trained on the training speakers of commands and arabic,
and hear other training speakers say those words and others. No test speaker is used.

    PYTHONPATH=scripts python scripts/encoder/calibrate.py
"""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from splits import Utterances, part

import asr
from asr.audio import load
from asr.confidence.similarity import Weights

MODELS, CLIPS = 24, 150  # for each corpus; of its words and of others, for each model
OTHER_WORD_ODDS = 3  # so that the default threshold lets few through


def trials(utterances: Utterances, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    """Per model: (clips, evidence), if the best word is right, and if the clip has its word."""
    words, speakers = (sorted({u[field] for u in utterances}) for field in (1, 2))
    for _ in range(MODELS):
        size = min(rng.choice([1, 2, 4, 7, 20]), len(words) - 2)
        known = set(rng.choice(words, size, replace=False))
        heard = set(rng.choice(speakers, 2 * len(speakers) // 3, replace=False))
        shuffled, takes = [utterances[i] for i in rng.permutation(len(utterances))], []
        count = rng.choice([2, 5, 5, 12, 40])
        for word in sorted(known):
            takes += [u for u in shuffled if u.word == word and u.speaker in heard][:count]
        rest, recognizer = [u for u in shuffled if u.speaker not in heard], asr.train(takes)
        test = [
            u
            for own in (True, False)
            for u in [u for u in rest if (u.word in known) == own][:CLIPS]
        ]
        model, judge = recognizer.model, recognizer.judge
        spectra = model.front_end.analyzer.clips([load(u.source).at(recognizer.rate) for u in test])
        rows, best = [], []
        for frames in judge.frames(spectra.powers, model.confidence.decision.pause_activity):
            alignment = judge.scorer.align(frames.features, table=frames.table)
            rows.append(model.confidence.evidence(alignment, model.front_end, model.hmms.topology))
            best += [model.words[word] for word in alignment.chosen]
        right = np.array([u.word for u in test]) == best
        yield (
            np.vstack(rows)[:, : len(Weights._fields)],
            right,
            np.array([u.word in known for u in test]),
        )


def fitted(found: list[tuple[np.ndarray, ...]]) -> Weights:
    evidence, right, _ = map(np.concatenate, zip(*found, strict=True))
    weights = [np.where(own, 1 / own.sum(), OTHER_WORD_ODDS / (~own).sum()) for *_, own in found]
    regression = LogisticRegression(C=100, fit_intercept=False, max_iter=1000)
    regression.fit(evidence, right, CLIPS * np.concatenate(weights))
    return Weights(*regression.coef_[0].round(1).tolist())


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print(
        fitted(
            [one for name in ("commands", "arabic") for one in trials(part(f"{name}/train"), rng)]
        )
    )
