"""How much each trial counts: what the probabilities assume, beyond what the episodes hold.

It takes less time to count a trial several times than to make several.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from labels import WHOLE, Trial
from vocabulary import MANY_TAKES


class Times(NamedTuple):
    """How many times a word or gap counts, by its labels."""

    right: float = 1
    wrong: float = 1
    alone: float = 1
    not_alone: float = 1


# A trial gets the product of the rows whose tags it has.
PRIORS = {
    # The owner is the one who talks most near a model. Others speak to it mostly in its words.
    ("own", "clean"): Times(wrong=1.7),
    ("family", "clean"): Times(right=4),
    # Where it is noisy, more of what is said is not meant for the model. But speech beside a word
    # is then more often the background's than the talker's.
    ("disturbed", "clip"): Times(wrong=2),
    ("disturbed", "other"): Times(wrong=1.7),
    ("disturbed", "extended"): Times(wrong=0.1, not_alone=0.1),
    ("disturbed", "two"): Times(wrong=0.2),
    # A model of many takes mostly hears its words, but is no less often left listening.
    ("many",): Times(right=6),
    ("many", "long"): Times(wrong=10),
    # Those who speak to a typed grammar seldom stray from it by just one word.
    ("sentences", "run"): Times(right=25),
    ("sentences", "unrelated"): Times(wrong=5),
    # Otherwise, being wrong by one word is the usual way to be wrong.
    **{(kind,): Times(wrong=3) for kind in ("short", "less", "more", "changed", "partial")},
    ("extended",): Times(wrong=3, not_alone=3),
    # A listener hears far more talk and noise for each word than can be made.
    ("long", "talk"): Times(wrong=5, not_alone=8),
    ("long", "cries"): Times(wrong=5, not_alone=8),
    ("long", "noise"): Times(wrong=25),
    ("clip", "noise"): Times(wrong=5),
    ("unrelated",): Times(wrong=5),
    # If a knock is the word, a household's knocks may well be it.
    ("noise", "sounds"): Times(wrong=0.02),
    # What runs into a command is mostly another. Words are put inside talk for `anywhere`.
    ("in a row",): Times(alone=2.5),
    ("in talk",): Times(not_alone=0.3),
}
UNHEARD = "commands", "arabic", "an4", "synthesized", "sounds"
HEARD_SHARE = 0.5  # of the other groups' trials, in each epoch
TWIN_SHARE = 0.03
TAKES, MARGINS, OFFERED_MARGINS = 12, slice(7, 9), slice(17, 19)  # columns of the summaries


def chosen(trials: list[Trial], rng: np.random.Generator) -> list[Trial]:
    """The encoder is surer of speech that it was trained on than it will be of any user's."""
    return [one for one in trials if one.tags[4] in UNHEARD or rng.random() < HEARD_SHARE]


def weights_of(trial: Trial) -> tuple[np.ndarray, float]:
    """For each output, (segments, 3); and for the confidence."""
    many = trial.words == 1 and trial.summaries[0, TAKES] > np.log1p(MANY_TAKES * 0.8) / 3
    right, wrong, alone, not_alone = _times((*trial.tags, *["many"] * bool(many)))
    each = np.where(trial.labels, [right, alone, 1], [wrong, not_alone, 1])
    in_a_clip, in_a_stream = right if trial.right else wrong, each[0, 0] * each[0, 1]
    whole = in_a_clip if trial.tags[0] in WHOLE else in_a_stream
    return trial.weight * trial.weights * each, trial.weight * whole


@cache
def _times(tags: tuple[str, ...]) -> np.ndarray:
    return np.prod([Times(), *(row for own, row in PRIORS.items() if {*own} <= {*tags})], axis=0)


def with_twin(trial: Trial, rng: np.random.Generator) -> Trial:
    """Now and then, as if the vocabulary also had a word that sounds the same as one of these."""
    at = rng.integers(trial.words)
    if rng.random() > TWIN_SHARE or not trial.labels[at, 0]:
        return trial
    summaries, labels, margin = trial.summaries.copy(), trial.labels.copy(), rng.exponential(2)
    margins = margin / (margin + np.array([10, 80]))
    if trial.words == 1 or rng.random() < 0.3:
        summaries[at, OFFERED_MARGINS], labels[at, 0] = margins, 0.5
    else:  # the grammar rules the twin out, so it may even score better
        margins *= rng.choice([-1, 1])
    summaries[at, MARGINS] = margins
    return trial._replace(summaries=summaries, labels=labels)
