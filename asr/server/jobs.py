"""The work that is done apart from the server: training, testing and checking the takes."""

import os
from collections import Counter
from contextlib import suppress
from itertools import compress
from pathlib import Path

from asr.audio import Source, Stretch
from asr.corpus import SYNTHESIZED, read_corpus
from asr.corpus.utterance import SENTENCES
from asr.evaluation.advice import needing_takes
from asr.evaluation.check import suspects
from asr.evaluation.crossval import plan_folds, run_trials
from asr.evaluation.metrics import NO_WORD, Outcome
from asr.model.settings import Settings
from asr.server import schemas
from asr.server.catalog import Listing
from asr.server.worker import Send
from asr.training.progress import Progress, quiet
from asr.training.reading import read_takes
from asr.training.takes import Takes
from asr.training.train import fit
from asr.util.errors import CorpusError
from asr.util.text import printable

# Each of the library's stages in plain words, and the part of the whole work that it spans.
_STAGES = {
    "reading": ("Reading the takes", 0.05, 0.1),
    "augmenting": ("Making varied copies of the takes", 0.1, 0.2),
    "Baum-Welch": ("Learning the words", 0.2, 0.35),
    "contrasting": ("Learning to tell the words apart", 0.35, 0.45),
    "folds": ("Testing each take", 0.45, 1.0),
}


def train(report: Send, root: Path, listing: Listing) -> None:
    """Reports the `model`, and fields of `schemas.Training` as they become known."""

    def progress(stage: str, done: int, total: int) -> None:
        text, start, end = _STAGES[stage]
        report("state", {"stage": text, "done": start + (end - start) * done / total})

    settings, takes = Settings(), _read(root, listing, progress)
    report("state", {"unusable": list(takes.lost_words)})
    takes.report_for_training()
    report("model", fit(takes, settings, progress=progress).recognizer)

    evaluation, identities = None, _identities(listing)
    with suppress(CorpusError):  # too few takes to hold any out, which the advice then says
        folds = plan_folds(takes, None, None)
        evaluation = run_trials(takes, [settings], folds, None, None, progress)[0].evaluation
        wrong = [_mistake(one, identities) for one in evaluation.outcomes if not one.correct]
        report("state", {"evaluation": evaluation.as_dict(), "mistakes": wrong})
    usable = compress(takes.utterances, takes.usable)
    recorded = Counter(one.word for one in usable if one.variant != SYNTHESIZED)
    own = {one.label for one in listing}  # the others are only in synthesized sentences
    advice = needing_takes(
        {word: recorded[word] for word in takes.vocabulary if word in own}, evaluation
    )
    report("state", {"advice": advice})


def check(report: Send, root: Path, listing: Listing) -> None:
    """Reports each `problem`."""
    takes, identities = _read(root, listing, quiet), _identities(listing)
    for source, kind, detail in suspects(takes, None, quiet):
        # Clipping is a fact of the whole file.
        part = _seconds(source) if kind != "clipped" else None
        message = within(root, detail) + ("" if part is None else f", at {part[0]:.1f} s")
        take = identities[_file(source)]
        report("problem", schemas.Problem(take=take, kind=kind, message=message))
    for note in takes.misfits():
        report("problem", schemas.Problem(take=None, kind="misfit", message=within(root, note)))


def within(root: Path, text: object) -> str:
    """A message, with the takes in it named as they are inside the folder."""
    return printable(str(text).replace(os.path.join(root, ""), ""))


def _read(root: Path, listing: Listing, progress: Progress) -> Takes:
    """Each folder is a word, as the page shows it. The speakers are those of `asr train`."""
    words = {take.path: one.label for one in listing for take in one.takes}
    speakers: dict[Path, str | None] = {}
    with suppress(CorpusError):
        named = read_corpus(root).utterances
        if all(words.get(_file(one.source)) in (one.word, SENTENCES) for one in named):
            speakers = {_file(one.source): one.speaker for one in named}
    corpus = read_corpus([(path, word, speakers.get(path)) for path, word in words.items()])
    return read_takes(corpus, Settings(), None, progress)


def _identities(listing: Listing) -> dict[Path, str]:
    return {take.path: take.identity for one in listing for take in one.takes}


def _file(source: Source) -> Path:
    return Path(source.path if isinstance(source, Stretch) else source)  # type: ignore[arg-type]


def _seconds(source: Source) -> tuple[float, float] | None:
    return (source.start, source.end) if isinstance(source, Stretch) else None


def _mistake(outcome: Outcome, identities: dict[Path, str]) -> schemas.Mistake:
    return schemas.Mistake(
        take=identities[_file(outcome.source)],
        seconds=_seconds(outcome.source),
        said=outcome.truth,
        heard=None if outcome.answer == NO_WORD else outcome.answer,
        nearest=outcome.best,
        confidence=outcome.confidence,
    )
