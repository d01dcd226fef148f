"""A recording frame by frame: what the model saw, and the path that it took."""

from typing import NamedTuple

import numpy as np

from asr.audio import Clip
from asr.decoding import BACKGROUND
from asr.recognizer.judge import Judge
from asr.recognizer.sentences import SentenceJudge
from asr.util.arrays import Array


class Analysis(NamedTuple):
    times: Array  # (frames,) seconds, at each frame's middle
    features: Array  # (frames, coefficients) as the model sees them
    codewords: Array | None  # (frames, codebooks) the nearest in each; None without a codebook
    states: Array  # (frames,) the state within the word: 1, 2, ..., or 0 outside any


class Trace(NamedTuple):
    analysis: Analysis
    edges: Array  # (frames + 1,) seconds, within the clip
    words: Array  # (words,) their numbers in the model, in order
    spans: Array  # (words, 2) first and after-last frames
    scores: Array  # (words, vocabulary) log likelihood ratios of every word in each one's place

    @property
    def by_frame(self) -> Array:
        """(frames,) the word's number in the model, from 1; or 0 outside any."""
        numbers = np.zeros(len(self.edges) - 1, np.int64)
        for word, (start, end) in zip(self.words, self.spans, strict=True):
            numbers[start:end] = word + 1
        return numbers


def trace(judge: Judge, clip: Clip, rows: SentenceJudge | None) -> Trace | None:
    """Along the best word, or the best of the `rows`. None if the clip is too short for any row."""
    model, hmms = judge.model, judge.model.hmms
    analyzer, topology = model.front_end.analyzer, hmms.topology
    spectra = analyzer.clips([clip.at(analyzer.rate)])
    pauses = topology.pauses.activity if rows else model.costs.pause_activity
    (frames,) = judge.frames(spectra.powers, pauses)
    if rows is None:
        reading = judge.read(frames)
    elif found := rows.read(frames):
        reading = judge.read(frames, found[0].spans, found[0].words)  # with all the rivals' scores
    else:
        return None
    path, vectors = reading.path, frames.features.vectors.rows
    starts = (
        spectra.offsets[0] + (np.arange(len(path) + 1) + frames.features.shifts[0]) * analyzer.hop
    )
    times = (starts + len(analyzer.window) / 2) / analyzer.rate
    states = np.where(path == BACKGROUND, 0, path + 1 - topology.bounds[topology.chain_of[path]])
    spans = [
        start + np.flatnonzero(states[start:end])[[0, -1]] + [0, 1] for start, end in reading.spans
    ]
    return Trace(
        Analysis(times[:-1], vectors, hmms.family.codewords_of(hmms.emissions, vectors), states),
        (times - analyzer.hop / analyzer.rate / 2).clip(0, clip.seconds),
        reading.words,
        np.array(spans),
        reading.scores[:, : len(model.words)],
    )
