"""Which words would gain from more takes."""

from collections import Counter
from collections.abc import Mapping

from asr.corpus import NEGATIVES
from asr.evaluation.metrics import NO_WORD, Evaluation
from asr.model.settings import RECORDED_TAKES
from asr.util.text import count, listing

_GOOD_RECALL = 0.9


def needing_takes(recorded: Mapping[str, int], evaluation: Evaluation | None) -> dict[str, str]:
    """Each such word with the reason, given its usable recorded takes and a cross-validation."""
    advice = {}
    for word in (word for word in recorded if word not in NEGATIVES):
        own = [one for one in evaluation.outcomes if one.truth == word] if evaluation else []
        mistakes = Counter(one.answer for one in own if not one.correct)
        if mistakes.total() > (1 - _GOOD_RECALL) * len(own) + 1e-9:
            rivals = [answer for answer, _ in mistakes.most_common() if answer != NO_WORD]
            how = f"heard as {listing(rivals, 3)}" if rivals else "rejected"
            advice[word] = f"{mistakes.total()} of {count(len(own), 'take')} missed: {how}"
        elif not recorded[word]:
            advice[word] = f"only synthesized takes, which cannot test it; record {RECORDED_TAKES}"
        elif recorded[word] < RECORDED_TAKES:
            advice[word] = f"{count(recorded[word], 'recorded take')}; aim for {RECORDED_TAKES}"
    return advice
