"""How much each trial counts: what the probabilities assume, beyond what the episodes hold.

It takes less time to count a trial several times than to make several.
"""

import numpy as np
from labels import Trial
from vocabulary import MANY_TAKES

# What is not the word counts so many times, in trials with these tags.
NEGATIVES = {
    "long": 4.0,  # a listener hears far more talk and noise for each word than can be made
    "disturbed": 3.0,  # where there is noise, more of what is said is not meant for the model
}
# Its owner is the one who says what is nearly a model's word, and is heard well enough to tell.
NEAR_KINDS, OWNER_NEAR = ("near", "partial", "extended"), 1.5
OWN_NOISE = 0.1  # if a knock is the word, a household's knocks may well be it
# What is the word counts so many times.
FAMILY = 3.0  # in a quiet room, others speak to a model mostly in its words
CORPUS, TAKES = 4.0, 12  # a model of many takes mostly hears its words; their column
ROW = 2.5  # of being alone: what runs into a command is mostly another command
# Words are put inside talk for the sake of `anywhere`. They are seldom said there.
IN_TALK, EXTENDED = 0.2, 3.0  # the weights of such a word's not being alone
UNHEARD = "commands", "arabic", "an4", "synthesized", "sounds"
HEARD_SHARE = 0.5  # of the other groups' trials, in each epoch
TWIN_SHARE, MARGINS, OFFERED_MARGINS = 0.03, slice(7, 9), slice(17, 19)  # the last two are columns


def chosen(trials: list[Trial], rng: np.random.Generator) -> list[Trial]:
    """The encoder is surer of speech that it was trained on than it will be of any user's."""
    return [one for one in trials if one.tags[4] in UNHEARD or rng.random() < HEARD_SHARE]


def weights_of(trial: Trial) -> np.ndarray:
    how, kind, voice, scene, group, _ = trial.tags
    negative = np.prod([NEGATIVES.get(tag, 1) for tag in trial.tags])
    negative *= OWNER_NEAR if voice == "own" and kind in NEAR_KINDS else 1
    negative *= OWN_NOISE if (kind, group) == ("noise", "sounds") else 1
    not_alone = EXTENDED if kind == "extended" else 1 if how != "in talk" else IN_TALK
    wrong = np.float32([negative, not_alone * NEGATIVES.get(how, 1), 1])
    right = np.float32(
        [FAMILY if (voice, scene) == ("family", "clean") else 1, ROW if how == "in a row" else 1, 1]
    )
    right *= CORPUS if trial.summaries[0, TAKES] > np.log1p(MANY_TAKES * 0.8) / 3 else 1
    return trial.weights * trial.weight * np.where(trial.labels, right, wrong)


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
