"""Fitting a model to a new voice, and teaching it new words, without its original recordings.

Adapting only adds chains. The background, the trained chains and the verifier stay exactly as they
are.
"""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np

from asr.corpus import NOISE, SYNTHESIZED, UNKNOWN, Data, read_corpus
from asr.decoding import BACKGROUND, FILLER
from asr.decoding.scoring import Scorer
from asr.decoding.word_models import WordModels
from asr.model.model import Model, Summary
from asr.recognizer import Recognizer
from asr.training import sizing
from asr.training.agreement import agreement
from asr.training.batch import FOLDS, Batch, take_counts
from asr.training.baum_welch import Trained, baum_welch
from asr.training.chains import Label, owners_of
from asr.training.discriminate import discriminate
from asr.training.examples import examples_of
from asr.training.handicaps import fit_handicaps
from asr.training.progress import Progress, quiet
from asr.training.reading import read_takes
from asr.training.recipes import recipe_for
from asr.training.reestimate import soft_counts
from asr.training.start import start_chains
from asr.training.takes import vocabulary_of
from asr.training.training_set import TrainingSet
from asr.util.arrays import Array
from asr.util.errors import CorpusError

MOST_ADDED = 5  # chains, for each word
_ROUNDS = 2

log = logging.getLogger(__name__)


def adapt(
    recognizer: Recognizer,
    data: Data,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
) -> Recognizer:
    """A new recognizer: it also knows these takes' voice, and any new words among them.

    Args:
        recognizer: To start from. It stays as it is.
        data, pattern, jobs, progress: As in `train`.

    Raises:
        CorpusError: The data cannot be read or is only noise, or a word has no usable take.
    """
    model, old = recognizer.model, recognizer.model.hmms
    corpus = read_corpus(
        data, pattern=pattern, part="train", vocabulary=model.words, spellings=model.spellings
    )
    takes = read_takes(corpus, model.front_end, jobs, progress)
    takes.report_for_training()
    if all(word in NOISE for word in takes.words[takes.usable]):
        raise CorpusError(
            "there is nothing to adapt to: no usable take is labelled with a word. Add some, or "
            f"put the sounds that set the model off under {UNKNOWN}"
        )
    rng = np.random.default_rng(model.settings.seed)
    training_set = TrainingSet.of(takes, None, model.settings, rng, jobs, model)
    for note in training_set.notes:
        log.warning("%s", note)
    found = examples_of(training_set, model.front_end, rng, jobs)
    by_label = dict(zip(training_set.labels, found, strict=True))

    sources, examples = _sources(model, by_label)
    added = _voice(model, sources, examples, rng, jobs, progress)
    labels, by_fold = _labels(model, sources), [added] * FOLDS
    counts = model.chain_takes[sources] + take_counts(examples)
    alike = [model.agreement[old.topology.states(sources)]]
    if new := [label for label in by_label if label.word not in model.words]:
        plan, own = sizing.plan(training_set, new, model.settings), [by_label[one] for one in new]
        trained = baum_welch(start_chains(old, plan, own, jobs), plan, jobs, progress)
        by_fold = [added.joined(_held_out(trained, new, fold)) for fold in range(FOLDS)]
        added = added.joined(trained.models)
        labels, examples = labels + [label.word for label in new], examples + own
        counts = np.vstack([counts, take_counts(own)])
        alike.append(agreement(trained.models, own, model.front_end, jobs)[1:])

    kept = _kept(model, labels, examples)
    if not _covers(training_set.labels, model.words):
        added = replace(added, handicaps=fit_handicaps(by_fold, examples, old.take(kept), jobs))
    labels = _labels(model, kept) + labels
    words, hmms = vocabulary_of(labels), old.take(kept).joined(added)
    adapted = replace(
        model,
        words=words,
        hmms=replace(hmms, topology=replace(hmms.topology, words=owners_of(labels, words))),
        added_chains=model.added_chains + len(hmms.topology) - len(old.topology),
        chain_takes=np.vstack([model.chain_takes[kept], counts]),
        agreement=np.vstack([model.agreement[np.r_[0, old.topology.states(kept)]], *alike]),
        summary=_summed(model, training_set, words),
        fingerprints=np.union1d(model.fingerprints, training_set.fingerprints),
    )
    return Recognizer(adapted)


def _labels(model: Model, chains: Array) -> list[str]:
    owners = model.hmms.topology.words[chains]
    return [UNKNOWN if word == FILLER else model.words[word] for word in owners]


def _covers(labels: list[Label], words: tuple[str, ...]) -> bool:
    """Whether every word gets the new voice, so that none is left at a disadvantage."""
    recorded = [label for label in labels if label.variant != SYNTHESIZED]
    return set(words) <= {label.word for label in recorded or labels}


def _without_handicaps(model: Model, chains: Array) -> WordModels:
    return replace(model.hmms.take(chains), handicaps=0.0)


def _nearest(model: Model, chains: Array, examples: list[Batch]) -> int:
    """The one of these chains that fits the examples best."""
    scorer = Scorer(_without_handicaps(model, chains).apart())
    totals = np.sum([scorer.scores(batch.features).sum(axis=0) for batch in examples], axis=0)
    return int(chains[totals.argmax()])


def _sources(model: Model, examples: dict[Label, list[Batch]]) -> tuple[Array, list[list[Batch]]]:
    """The chains to copy for the new voice, and each one's examples: those that it fits best."""
    chosen: dict[int, list[Batch]] = {}
    for label, batches in examples.items():
        if label.word in model.words:
            chains = model.hmms.topology.chains(model.words.index(label.word))
            chosen.setdefault(_nearest(model, chains, batches), []).extend(batches)
    return np.array(sorted(chosen), np.int64), [chosen[chain] for chain in sorted(chosen)]


def _voice(
    model: Model,
    sources: Array,
    examples: list[list[Batch]],
    rng: np.random.Generator,
    jobs: int | None,
    progress: Progress,
) -> WordModels:
    """Copies of the `sources`, moved towards their examples and then apart."""
    start = models = _without_handicaps(model, sources)
    for done in range(_ROUNDS):
        progress("adapting", done, _ROUNDS)
        statistics = soft_counts(models, examples, None, jobs).emissions
        statistics[start.emissions.rows(np.array([BACKGROUND]))] = 0
        models = replace(start, emissions=start.family.adapted(start.emissions, statistics))
    if model.settings.mmi:
        models = discriminate(models, examples, rng, jobs, progress).models
    return start.take([]).joined(models)


def _held_out(trained: Trained, labels: list[Label], fold: int) -> WordModels:
    """The new words as they would be without a fold of their examples; then the fillers, whole.

    A chain's lead on examples that it has learned is too large, and so is a handicap from it.
    That errs on the old words' side, but a new word has no other chain to be heard by.
    """
    chains, words = np.arange(len(labels)), sum(label.word != UNKNOWN for label in labels)
    return (
        trained.without_fold(fold).take(chains[:words]).joined(trained.models.take(chains[words:]))
    )


def _kept(model: Model, labels: list[str], examples: list[list[Batch]]) -> Array:
    """The old chains that stay, once there is a new one for each of the `labels`.

    Where a label has no room left, a new chain replaces the added one that is most like it.
    A word's first chain stays, even if adapting taught the word.
    """
    topology = model.hmms.topology
    kept, spare = np.ones(len(topology), bool), dict[str, list[int]]()
    added = np.arange(len(topology) - model.added_chains, len(topology))
    for chain, label in zip(added.tolist(), _labels(model, added), strict=True):
        if label == UNKNOWN or chain != topology.chains(topology.words[chain])[0]:
            spare.setdefault(label, []).append(chain)
    new = Counter[str]()
    for label, own in zip(labels, examples, strict=True):
        new[label] += 1
        room = max(MOST_ADDED, recipe_for(model.front_end).filler_chains if label == UNKNOWN else 0)
        if (chains := spare.get(label)) and len(chains) + new[label] > room:
            chains.remove(replaced := _nearest(model, np.array(chains), own))
            kept[replaced] = False
    return np.flatnonzero(kept)


def _summed(model: Model, training_set: TrainingSet, words: tuple[str, ...]) -> Summary:
    old, new = model.summary, training_set.summary([])
    before = dict(zip(model.words, old.takes, strict=True))
    added = dict(zip(training_set.words, new.takes, strict=True))
    return Summary(
        takes=tuple(before.get(w, 0) + added.get(w, 0) for w in words),
        negatives=old.negatives + new.negatives,
        speakers=old.speakers + new.speakers,
        seconds=old.seconds + new.seconds,
        history=old.history,
        adaptations=old.adaptations + 1,
        synthesized=old.synthesized + new.synthesized,
    )
