"""Finding each word in takes that hold several, by embedded Baum-Welch.

The models of a transcript's words are joined into one HMM, and all of them are re-estimated
together (Young and others, The HTK Book). These models are small, and serve only to align.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from asr.decoding import BACKGROUND, Decoder, Topology, in_turn
from asr.decoding.topology import least_frames
from asr.decoding.word_models import WordModels
from asr.families.gmm import Gmm
from asr.features import Features, FrontEnd
from asr.hmm.baum_welch import expect
from asr.model.model import Model
from asr.parallel import ordered_map
from asr.training.batch import Batch
from asr.training.recipes import recipe_for
from asr.training.reestimate import segmental_counts
from asr.util.arrays import Array, Packed

_ROUNDS, _ITERATIONS = 2, 5  # each round sizes the models anew
_FRAMES_PER_STATE, _STATE_RANGE = 2.0, (3, 40)
_TRANSITIONS = 0.55, 0.35, 0.1


class Guide(NamedTuple):
    words: Sequence[str]
    hmms: WordModels


def word_bounds(
    spectra: Packed,
    texts: Sequence[Sequence[str]],
    front_end: FrontEnd,
    noise_clips: Packed,
    known: Model | None,
    jobs: int | None,
) -> list[Array | None]:
    """For each take, (words, 2) first and after-last frames; None if its words cannot fit.

    The first guess comes from the `known` model, or else from the takes that hold just one word.
    Nothing else can show where two words part that always come together.
    """
    # A text that not even the smallest models can fit would cost memory, and mislead the rest.
    needed = least_frames(_STATE_RANGE[0]) * np.array([len(text) for text in texts])
    found: dict[int, Array | None] = {}
    if fitting := np.flatnonzero(needed <= spectra.lengths).tolist():
        kept = spectra.take(np.array(fitting)), [texts[at] for at in fitting]
        found = dict(zip(fitting, _bounds(*kept, front_end, noise_clips, known, jobs), strict=True))
    return [found.get(at) for at in range(len(texts))]


def _bounds(
    spectra: Packed,
    texts: Sequence[Sequence[str]],
    front_end: FrontEnd,
    noise_clips: Packed,
    known: Model | None,
    jobs: int | None,
) -> list[Array | None]:
    features = front_end.extract(spectra)
    if known is None:
        front_end = front_end.fitted(features.vectors.rows[features.activity > 0.5])
        features = front_end.extract(spectra)
    takes = [features.take(np.array([at])) for at in range(len(features))]
    numbers = {word: at for at, word in enumerate(sorted({w for text in texts for w in text}))}
    rows = [[numbers[word] for word in text] for text in texts]
    noise = front_end.extract(noise_clips).vectors
    guide = Guide(known.words, known.hmms) if known else _guide(takes, texts, front_end, noise)
    bounds = [_first_guess(*pair, guide) for pair in zip(takes, texts, strict=True)]
    for _ in range(_ROUNDS):
        models = _started(takes, rows, bounds, front_end, noise)
        for _ in range(_ITERATIONS):
            models = embedded_step(models, takes, rows, jobs)
        found = [_aligned(models, *pair) for pair in zip(takes, rows, strict=True)]
        bounds = [old if new is None else new for old, new in zip(bounds, found, strict=True)]
    return [
        None if own is None else (own + shift).clip(0, length)
        for own, shift, length in zip(found, features.shifts, spectra.lengths, strict=True)
    ]


def embedded_step(
    models: WordModels, takes: Sequence[Features], rows: Sequence[Sequence[int]], jobs: int | None
) -> WordModels:
    """One iteration, on takes that each hold a row of chains. The transitions stay."""

    def counts(at: int) -> tuple[Array, Array] | None:
        if len(takes[at].strength) < models.topology.least_frames[rows[at]].sum():
            return None
        trellis, emits = models.topology.trellis(rows[at])
        states, ties = np.unique(emits, return_inverse=True)
        found = expect(trellis, models.emissions.take(states), takes[at].vectors, ties=ties)
        return models.emissions.rows(states), found.emissions

    statistics = np.zeros(models.emissions.statistics_shape)
    for own, found in filter(None, ordered_map(counts, range(len(takes)), jobs)):
        statistics[own] += found
    # The background keeps to noise: a word that is misplaced at first must not be taken for it.
    statistics[models.emissions.rows(np.array([BACKGROUND]))] = 0
    learned = models.family.estimate(models.emissions, statistics)
    return models.take([]).joined(replace(models, emissions=learned))


def _guide(
    takes: Sequence[Features], texts: Sequence[Sequence[str]], front_end: FrontEnd, noise: Packed
) -> Guide | None:
    """From the takes of single words, if there are any."""
    if not (alone := [at for at, text in enumerate(texts) if len(text) == 1]):
        return None
    words, rows = np.unique([texts[at] for at in alone], return_inverse=True)
    bounds = [_first_guess(takes[at], texts[at], None) for at in alone]
    own = [takes[at] for at in alone]
    return Guide(words.tolist(), _started(own, rows.tolist(), bounds, front_end, noise))


def _first_guess(take: Features, text: Sequence[str], known: Guide | None) -> Array:
    """Words that no model knows share the sound between their neighbours evenly."""
    bounds = np.full((len(text), 2), -1)
    if known and (places := [at for at, word in enumerate(text) if word in known.words]):
        found = _aligned(known.hmms, take, [known.words.index(text[at]) for at in places])
        bounds[places] = -1 if found is None else found
    for unplaced, run in groupby(range(len(text)), lambda at: bounds[at, 0] < 0):
        if unplaced and (own := list(run)):
            first = bounds[own[0] - 1, 1] if own[0] else 0
            last = bounds[own[-1] + 1, 0] if own[-1] + 1 < len(text) else len(take.strength)
            first = min(first, last - 1) if last else 0
            sound = (take.activity[first : max(last, 1)] + 1e-3).cumsum()
            shares = (np.arange(len(own))[:, None] + [0.03, 0.97]) * sound[-1] / len(own)
            bounds[own] = first + sound.searchsorted(shares) + [0, 1]
    return bounds


def _started(
    takes: Sequence[Features],
    rows: Sequence[Sequence[int]],
    bounds: Sequence[Array],
    front_end: FrontEnd,
    noise: Packed,
) -> WordModels:
    """One Gaussian per state, from cutting each word evenly."""
    pieces = Features.join([take.cut(*own.T) for take, own in zip(takes, bounds, strict=True)])
    words, examples, sizes = np.concatenate(rows), [], []
    for word in range(words.max() + 1):
        own = pieces.take(np.flatnonzero(words == word))
        examples.append([Batch(own, spans=own.vectors.lengths[:, None] * [0, 1])])
        sizes.append(np.median(np.add.reduceat(own.activity, own.vectors.bounds[:-1])))
    states = (np.array(sizes) / _FRAMES_PER_STATE).round().clip(*_STATE_RANGE).astype(np.int64)
    family = Gmm(least_variance=recipe_for(front_end).least_variance)
    background = family.background(noise.rows, noise.rows, front_end, 1, 1)
    emissions = background.joined([family.blank(background, int(states.sum()))])
    topology = Topology.start(np.arange(len(states)), states, _TRANSITIONS)
    models = WordModels(topology, family, emissions)  # type: ignore[arg-type]
    statistics = segmental_counts(models, examples, noise, 1).emissions
    return replace(
        models, emissions=family.estimate(family.started(emissions, statistics), statistics)
    )


def _aligned(models: WordModels, take: Features, words: Sequence[int]) -> Array | None:
    table = models.log_likelihoods(take, pause_activity=models.topology.pauses.activity)
    found = Decoder(in_turn(words), models.topology).best(table)
    return np.array([(word.start, word.end) for word in found.words]) if found else None
