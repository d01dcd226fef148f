"""Testing a recognizer on labelled recordings."""

from collections.abc import Iterator, Sequence
from typing import Any

from asr.audio import MAX_SECONDS, Source, Stretch, is_longer
from asr.corpus import NEGATIVES, SYNTHESIZED, Data, Utterance, read_corpus
from asr.decoding.grammar import Count, GrammarSource
from asr.evaluation.listening import Listening, listen_to
from asr.evaluation.metrics import Evaluation, Share, scored
from asr.live.spotter import PHRASE_SECONDS
from asr.model.settings import Scoring
from asr.parallel import ordered_map
from asr.recognizer import Recognizer, Result, Sentence
from asr.util.errors import AudioError, CorpusError
from asr.util.text import count as counted
from asr.util.text import listing, natural_order


def evaluate(
    recognizer: Recognizer,
    data: Data,
    *,
    pattern: str | None = None,
    scoring: Scoring = "viterbi",
    threshold: float | None = None,
    count: Count | None = None,
    grammar: GrammarSource | None = None,
    anywhere: bool = False,
    jobs: int | None = None,
) -> Evaluation:
    """Recognize every utterance. Files that cannot be read are listed, and not counted.

    Recordings with timed labels, and long ones with no word, are also heard by a `Listener`.

    Args:
        recognizer: To test.
        data, pattern, jobs: As in `train`.
        scoring, threshold, count, grammar: As in `Recognizer.recognize`. Without the last two,
            transcripts may have any number of words.
        anywhere: As in `Listener`.

    Raises:
        CorpusError: The data cannot be read, or none of its recordings can.
    """
    corpus = read_corpus(
        data,
        pattern=pattern,
        part="test",
        vocabulary=recognizer.words,
        spellings=recognizer.model.spellings,
    )
    recorded = [one for one in corpus.utterances if one.variant != SYNTHESIZED]
    if not recorded:
        raise CorpusError("all the takes are synthesized, and so test nothing; record some")
    if made := len(corpus.utterances) - len(recorded):
        corpus.notes.append(f"left out {counted(made, 'synthesized take')}")
    clips, long = _sorted_out(recorded)
    options: dict[str, Any] = {"threshold": threshold, "grammar": grammar}
    in_rows = count is None and grammar is None and any(utterance.text for utterance in clips)
    results = recognizer.recognize_many(
        (utterance.source for utterance in clips),
        scoring=scoring,
        jobs=jobs,
        fingerprints=True,
        count=(1, None) if in_rows else count,
        **options,
    )
    errors, trained_on, leaked = [], set(recognizer.model.fingerprints.tolist()), []

    def answers() -> Iterator[tuple[Utterance, Result | Sentence]]:
        for utterance, result in zip(clips, results, strict=True):
            if isinstance(result, AudioError):
                errors.append(str(result))
            else:
                leaked.append(result.fingerprint in trained_on)
                yield utterance, result

    outcomes, strings = scored(answers())

    def hear(source: Source) -> Listening | str:
        try:
            return listen_to(
                recognizer, source, long[source], count=count, anywhere=anywhere, **options
            )
        except AudioError as error:
            return str(error)

    heard = list(ordered_map(hear, long, jobs))
    errors = list(dict.fromkeys([*errors, *(one for one in heard if isinstance(one, str))]))
    parts = [one for one in heard if isinstance(one, Listening)]
    if not (outcomes or parts):
        raise CorpusError(f"none of the recordings can be read; the first is {errors[0]}")
    return Evaluation(
        recognizer.words,
        outcomes,
        recognizer.threshold(threshold),
        errors,
        [*corpus.notes, *_warnings(recognizer, clips, Share.of(leaked))],
        strings=strings,
        listening=Listening.join(parts) if parts else None,
        settings=recognizer.settings,
        rate=recognizer.rate,
    )


def _sorted_out(utterances: list[Utterance]) -> tuple[list[Utterance], dict[Any, list[Utterance]]]:
    """What to recognize as clips; and the files to listen to, each with its timed labels."""
    clips, long = [], dict[Any, list[Utterance]]()
    for utterance in utterances:
        source = utterance.source
        long_and_wordless = utterance.word in NEGATIVES and is_longer(source, PHRASE_SECONDS)
        if isinstance(source, Stretch):
            long.setdefault(source.path, []).append(utterance)
        elif long_and_wordless:
            long.setdefault(source, [])
        if not (long_and_wordless and is_longer(source, MAX_SECONDS)):
            clips.append(utterance)
    return clips, long


def _warnings(recognizer: Recognizer, clips: Sequence[Utterance], leaked: Share) -> list[str]:
    notes = []
    if leaked.hits:
        notes.append(
            f"{leaked.hits:,} of {counted(leaked.total, 'test clip')} were in the training set, so "
            "the accuracy is too high"
        )
    if strange := {word for u in clips for word in u.labels} - {*recognizer.words, *NEGATIVES}:
        words = listing(sorted(strange, key=natural_order))
        notes.append(f"not in the model, so counted as mistakes: {words}")
    return notes
