"""Takes become examples of one word each: long pauses are shortened, and transcripts cut up."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asr.model.model import Model
from asr.training.takes import Takes
from asr.training.transcripts import word_bounds
from asr.util.arrays import Array, Packed

FLUENT = "fluent"  # the variant of a word that was said among others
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
    shortened, spans = takes.shortened
    whole = Cuts(shortened, chosen, spans, np.tile(_WHOLE, (len(takes), 1)), [])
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
    ends = np.minimum(spans[:, 1] + context, takes.spectra.lengths[owners])
    words = [
        whole._replace(word=word, text=(), variant=whole.variant or FLUENT)
        for whole in map(takes.utterances.__getitem__, aligned)
        for word in whole.text
    ]
    more = takes.parts(
        np.append(np.arange(len(takes)), owners),
        np.vstack([takes.extents, np.column_stack([starts, ends])]),
        takes.utterances + words,
    )
    return Cuts(
        more,
        np.append(cuts.chosen, np.arange(len(takes), len(more))),
        np.vstack([cuts.spans, spans - starts[:, None]]),
        np.vstack([cuts.rooms, rooms - starts[:, None]]),
        cuts.notes,
    )
