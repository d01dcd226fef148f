"""What the verifier is told of a reading: some numbers for each frame, word and gap."""

from typing import NamedTuple, Self

import numpy as np

from asr.decoding.frames import Frames
from asr.features import FrontEnd
from asr.util.arrays import Array, Packed
from asr.verifier.frames import PER_FRAME, fill_likeness, fill_match, fill_sound
from asr.verifier.profile import Profile
from asr.verifier.segments import PER_SEGMENT, fill_facts, fill_means, segments_of


class Reading(NamedTuple):
    """Clips, each read as one or more words. The words of all the clips are listed in order."""

    frames: Frames
    path: Array  # (frames,) emission states
    loop: Array  # (frames,) those of the best row of any words at all
    spans: Array  # (words, 2) rows that hold each word, perhaps with background at their ends
    words: Array  # (words,)
    scores: Array  # (words, vocabulary) of every word on each span; then any filler's
    offered: Array  # the same shape, bool: whether the search could have chosen each one there


class Evidence(NamedTuple):
    frames: Packed  # (frames, PER_FRAME) float32
    segments: Array  # (segments, 3) each one's first and after-last row, and its clip
    summaries: Array  # (segments, PER_SEGMENT) float32

    @classmethod
    def of(cls, reading: Reading, profile: Profile, front_end: FrontEnd) -> Self:
        (features, table, levels), path, loop, spans, words, scores, offered = reading
        vectors, bounds = features.vectors.rows, features.vectors.bounds
        segments, n, means = segments_of(path, spans, bounds), len(words), profile.means

        rows = np.zeros((len(path), PER_FRAME), np.float32)
        fill_match(table, path, loop, segments, bounds, profile.chains, profile.facts, rows)
        heard = front_end.speech(vectors), front_end.familiarity(vectors)
        fill_sound(features.activity, features.strength, *heard, levels, path, bounds, rows)
        states = means.rows, means.bounds, profile.sounds, profile.agreement
        steady = fill_likeness(vectors, path, segments[:n], *states, front_end.parts, rows)

        summaries = np.empty((len(segments), PER_SEGMENT), np.float32)
        chains = profile.chains, profile.facts, profile.n_words
        fill_facts(path, segments, bounds, words, scores, offered, steady, *chains, summaries)
        fill_means(rows, segments, n, summaries)
        return cls(Packed(rows, bounds), segments, summaries)
