"""Testing a recognizer on labelled recordings."""

from asr.corpus import NEGATIVES, Data, read_corpus
from asr.errors import AudioError, CorpusError
from asr.evaluation.metrics import Evaluation, Outcome
from asr.recognizer import Recognizer
from asr.settings import Scoring
from asr.text import count, listing, natural_order


def evaluate(
    recognizer: Recognizer,
    data: Data,
    *,
    pattern: str | None = None,
    scoring: Scoring = "viterbi",
    threshold: float | None = None,
    jobs: int | None = None,
) -> Evaluation:
    """Recognize every utterance. Files that cannot be read are listed, and not counted.

    Args:
        recognizer: To test.
        data, pattern, jobs: As in `train`.
        scoring, threshold: As in `Recognizer.recognize`.

    Raises:
        CorpusError: The data cannot be read, or none of its recordings can.
    """
    utterances, notes = read_corpus(data, pattern=pattern, part="test", vocabulary=recognizer.words)
    results = recognizer.recognize_many(
        (utterance.source for utterance in utterances),
        scoring=scoring,
        threshold=threshold,
        jobs=jobs,
        fingerprints=True,
    )
    outcomes, errors, trained_on, leaked = [], [], set(recognizer.model.fingerprints.tolist()), 0
    for utterance, result in zip(utterances, results, strict=True):
        if isinstance(result, AudioError):
            errors.append(str(result))
        else:
            outcomes.append(Outcome.of(utterance, result))
            leaked += result.fingerprint in trained_on
    if not outcomes:
        raise CorpusError(f"none of the recordings can be read; the first is {errors[0]}")

    notes = list(notes)
    if leaked:
        notes.append(
            f"{leaked:,} of {count(len(outcomes), 'test clip')} were in the training set, so "
            "the accuracy is too high"
        )
    if strange := {u.word for u in utterances} - {*recognizer.words, *NEGATIVES}:
        words = listing(sorted(strange, key=natural_order))
        notes.append(f"not in the model, so counted as mistakes: {words}")
    return Evaluation(recognizer.words, outcomes, recognizer.threshold(threshold), errors, notes)
