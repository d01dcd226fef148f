"""How much each trial counts: what the probabilities assume, beyond what the episodes hold.

It takes less time to count a trial several times than to make several.
"""

import numpy as np
from labels import WHOLE, Trial
from vocabulary import MANY_TAKES

# What is not the word counts so many times.
DISTURBED = 2.5  # where there is noise, more of what is said is not meant for the model
# A listener hears far more talk and noise for each word than can be made. Talk matters most to one
# that wants its words alone.
LONG, LONG_AND_ALONE = {"talk": 5.0, "noise": 25.0, "cries": 5.0}, 40.0
OWN_NOISE = 0.02  # if a knock is the word, a household's knocks may well be it
OWNER = 1.7  # the owner is the one who talks most near a model, and is heard well enough to tell
ONE_OFF, ONE_OFF_KINDS = 3.0, ("short", "less", "more", "changed", "extended")  # wrong by a word
# What is the word counts so many times.
FAMILY = 7.0  # in a quiet room, others speak to a model mostly in its words
CORPUS, TAKES = 6.0, 12  # a model of many takes mostly hears its words; their column
SENTENCE = 5.0  # those who speak to a typed grammar seldom stray from it by just one word
ROW = 2.5  # of being alone: what runs into a command is mostly another command
# Words are put inside talk for the sake of `anywhere`. They are seldom said there.
IN_TALK, EXTENDED = 0.3, 3.0  # the weights of such a word's not being alone
UNHEARD = "commands", "arabic", "an4", "synthesized", "sounds"
HEARD_SHARE = 0.5  # of the other groups' trials, in each epoch
TWIN_SHARE, MARGINS, OFFERED_MARGINS = 0.03, slice(7, 9), slice(17, 19)  # the last two are columns


def chosen(trials: list[Trial], rng: np.random.Generator) -> list[Trial]:
    """The encoder is surer of speech that it was trained on than it will be of any user's."""
    return [one for one in trials if one.tags[4] in UNHEARD or rng.random() < HEARD_SHARE]


def weights_of(trial: Trial) -> tuple[np.ndarray, float]:
    """For each output, (segments, 3); and for the confidence."""
    how, kind, voice, scene, group, _ = trial.tags
    wrong = (DISTURBED if scene == "disturbed" else 1) * (LONG[kind] if how == "long" else 1)
    wrong *= OWN_NOISE if (kind, group) == ("noise", "sounds") else 1
    wrong *= OWNER if (voice, scene) == ("own", "clean") else 1
    wrong *= ONE_OFF if kind in ONE_OFF_KINDS else 1
    wrong *= LONG["talk"] if kind == "unrelated" or (how, kind) == ("clip", "noise") else 1
    right = FAMILY if (voice, scene) == ("family", "clean") else 1
    right *= SENTENCE if voice == "sentences" and how in WHOLE else 1
    many = trial.words == 1 and trial.summaries[0, TAKES] > np.log1p(MANY_TAKES * 0.8) / 3
    right *= CORPUS if many else 1
    alone = ROW if how == "in a row" else 1
    not_alone = EXTENDED if kind == "extended" else {"in talk": IN_TALK, "long": 10}.get(how, 1)
    each = np.where(trial.labels, [right, alone, 1], [wrong, not_alone, 1])
    if how == "long" and kind != "noise":
        wrong = LONG_AND_ALONE
    elif how not in WHOLE and trial.labels[0, 0]:
        right, wrong = right * alone, right * not_alone
    if how == "long" and many:  # it is no less often left listening
        wrong *= CORPUS
    return trial.weight * trial.weights * each, trial.weight * (right if trial.right else wrong)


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
