"""Takes become examples of one word each: long pauses are shortened, and transcripts cut up."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.arrays import Array, Packed, bounds_of, runs
from asr.corpus import NEGATIVES
from asr.recognizer import Model
from asr.training.takes import Takes
from asr.training.transcripts import word_bounds

FLUENT = "fluent"  # the variant of a word that was said among others
# A pause in a phrase keeps this much. Its states can stretch, but cannot shrink by more than half.
_PAUSE_SECONDS = 0.24
_CONTEXT_SECONDS = 0.4  # around a word that is cut out, for its features to be as they were
_GUIDES = 10  # isolated takes of each word, to help align the transcripts
_WHOLE = -(10**6), 10**6


class Cuts(NamedTuple):
    takes: Takes  # those given, then the words cut out of them
    chosen: Array  # indices of the takes in use
    spans: Array  # (takes, 2) frames that hold the word
    rooms: Array  # (takes, 2) frames that hold no other word; far past the ends, if there is none
    notes: list[str]


def cut(
    takes: Takes,
    chosen: Array,
    noise_clips: Callable[[], Packed],
    known: Model | None,
    jobs: int | None,
) -> Cuts:
    """`known` is a model to align with at first, and `noise_clips` makes spectra without words."""
    whole = _with_short_pauses(takes, chosen)
    if not (strings := [i for i in chosen.tolist() if len(takes.utterances[i].text) > 1]):
        return whole
    wanted = Counter({word: _GUIDES for i in strings for word in takes.utterances[i].text})
    alone, guides = np.setdiff1d(chosen, strings, assume_unique=True), []
    for i in alone.tolist():
        wanted[takes.words[i]] -= 1
        guides += [i] * (wanted[takes.words[i]] >= 0)
    texts = [takes.utterances[i].labels for i in strings + guides]
    spectra = whole.takes.spectra.take(np.array(strings + guides))
    found = word_bounds(spectra, texts, takes.front_end, noise_clips(), known, jobs)
    aligned = {i: own for i, own in zip(strings, found, strict=False) if own is not None}
    notes = [
        f"left out {takes.name(i)}: too short for its text" for i in strings if i not in aligned
    ]
    return _with_words(whole._replace(chosen=alone, notes=notes), aligned)


def _with_short_pauses(takes: Takes, chosen: Array) -> Cuts:
    (spans, quiet), spectra = takes.sound, takes.spectra
    rooms = np.tile(_WHOLE, (len(takes), 1))
    edge = takes.analyzer.frames_in(_PAUSE_SECONDS / 2)
    starts, ends = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2).T
    owners = spectra.bounds.searchsorted(starts, "right") - 1
    phrases = np.array([not (len(u.text) > 1 or u.word in NEGATIVES) for u in takes.utterances])
    spare = np.maximum(ends - starts - 2 * edge, 0) * phrases[owners]
    if spare.any():
        lost = np.bincount(owners, spare, len(takes)).astype(np.int64)
        rows = np.delete(spectra.rows, runs(starts + edge, spare), axis=0)
        takes = replace(takes, spectra=Packed(rows, bounds_of(spectra.lengths - lost)))
        spans = spans - lost[:, None] * [0, 1]
    return Cuts(takes, chosen, spans, rooms, [])


def _with_words(cuts: Cuts, aligned: dict[int, Array]) -> Cuts:
    """`aligned` has the (words, 2) frames of some takes."""
    if not aligned:
        return cuts
    takes, context = cuts.takes, cuts.takes.analyzer.frames_in(_CONTEXT_SECONDS)
    owners = np.repeat(list(aligned), [len(own) for own in aligned.values()])
    spans = np.vstack(list(aligned.values()))
    rooms = np.vstack(
        [np.c_[[_WHOLE[0], *own[:-1, 1]], [*own[1:, 0], _WHOLE[1]]] for own in aligned.values()]
    )
    starts = np.maximum(spans[:, 0] - context, 0)
    lengths = np.minimum(spans[:, 1] + context, takes.spectra.lengths[owners]) - starts
    rows = takes.spectra.rows[runs(takes.spectra.bounds[owners] + starts, lengths)]
    words = [
        takes.utterances[i]._replace(word=word, text=(), variant=FLUENT)
        for i in aligned
        for word in takes.utterances[i].text
    ]
    more = replace(
        takes,
        utterances=takes.utterances + words,
        spectra=Packed.join([takes.spectra, Packed(rows, bounds_of(lengths))]),
        fingerprints=np.append(takes.fingerprints, takes.fingerprints[owners]),
        clipped=np.append(takes.clipped, takes.clipped[owners]),
    )
    return Cuts(
        more,
        np.append(cuts.chosen, np.arange(len(takes), len(more))),
        np.vstack([cuts.spans, spans - starts[:, None]]),
        np.vstack([cuts.rooms, rooms - starts[:, None]]),
        cuts.notes,
    )
