"""How much each trial counts: what the probabilities assume, beyond what the episodes hold.

It takes less time to count a trial several times than to make several.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from labels import WHOLE, Trial


class Times(NamedTuple):
    """How many times a word or gap counts, by its labels."""

    right: float = 1
    wrong: float = 1
    alone: float = 1
    not_alone: float = 1


# A trial gets the product of the rows whose tags it has.
PRIORS = {
    # The owner is the one who talks most near a model. Others speak to it mostly in its words.
    ("own", "clean"): Times(wrong=1.3),
    ("strangers", "clean"): Times(right=1.5),
    ("family", "clean"): Times(right=5),
    # Where it is noisy, more of what is said is not meant for the model. But speech beside a word
    # is then more often the background's than the talker's.
    ("disturbed", "clip"): Times(wrong=2.8),
    ("disturbed", "other"): Times(wrong=1.7),
    ("disturbed", "extended"): Times(wrong=0.08, not_alone=0.05),
    ("disturbed", "two"): Times(wrong=0.2),
    ("disturbed", "alone"): Times(alone=5),
    ("over talk",): Times(right=2, alone=1.5),
    # A model of many takes mostly hears its words, but is no less often left listening.
    ("many takes",): Times(right=7),
    ("many takes", "long"): Times(wrong=25),
    **{("many takes", how): Times(wrong=2) for how in ("row", "run")},
    # Those who speak to a typed grammar seldom stray from a long sentence by just one word.
    ("sentences", "run"): Times(right=2),
    ("sentences", "run", "many words"): Times(right=25),
    ("sentences", "unrelated"): Times(wrong=5),
    # Otherwise, being wrong by one word is the usual way to be wrong.
    **{(kind,): Times(wrong=3) for kind in ("short", "less", "more", "changed")},
    **{("row", kind): Times(wrong=2) for kind in ("near", "other")},
    ("sentences", "unknown"): Times(wrong=2),
    # A listener reads a row at every pause, when it may still be unfinished.
    ("too-long",): Times(wrong=5),
    ("extended",): Times(wrong=3, not_alone=12),
    # The corpora yield few long phrases, and people use many.
    ("many states", "clip"): Times(right=2, wrong=3),
    ("many states", "clip", "own"): Times(right=3),
    ("many states", "clip", "partial"): Times(wrong=2),
    # A listener hears far more talk and noise for each word than can be made.
    ("long", "talk"): Times(wrong=12, not_alone=30),
    ("long", "cries"): Times(wrong=12),
    ("long", "noise"): Times(wrong=30),
    ("clip", "noise"): Times(wrong=5),
    ("unrelated",): Times(wrong=5),
    # If a knock is the word, a household's knocks may well be it.
    ("noise", "sounds"): Times(wrong=0.02),
    ("sounds", "alone"): Times(right=4),
    # What runs into a command is mostly another command.
    ("in a row",): Times(alone=2.5),
}
UNHEARD = "commands", "arabic", "an4", "synthesized", "sounds"
HEARD_SHARE = 0.5  # of the other groups' trials, in each epoch
TWIN_SHARE, MANY_TAKES, MANY_STATES, MANY_WORDS = 0.03, 40, 28, 5
# Columns of the summaries.
STATES, TAKES, MARGINS, OFFERED_MARGINS = 11, 12, slice(7, 9), slice(17, 19)


def chosen(trials: list[Trial], rng: np.random.Generator) -> list[Trial]:
    """The encoder is surer of speech that it was trained on than it will be of any user's."""
    return [one for one in trials if one.tags[4] in UNHEARD or rng.random() < HEARD_SHARE]


def weights_of(trial: Trial) -> tuple[np.ndarray, float]:
    """For each output, (segments, 3); and for the confidence."""
    many = {
        "many takes": trial.summaries[0, TAKES] > np.log1p(MANY_TAKES) / 3,
        "many states": trial.summaries[0, STATES] > MANY_STATES / (MANY_STATES + 15),
        "many words": trial.words >= MANY_WORDS,
    }
    how, kind, *others = trial.tags
    tags = how, *kind.replace("long", "too-long").split(), *others, *filter(many.get, many)
    right, wrong, alone, not_alone = _times(tags)
    each = np.where(trial.labels, [right, alone, 1], [wrong, not_alone, 1])
    # In a stream, `alone` must stay the probability given that the word was said.
    whole = (right if trial.right else wrong) * (how in WHOLE)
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
