"""The network that turns evidence into probabilities.

Its convolutions only look back, and a word's verdict ends `AFTER` frames past the word. So a stream
need not wait for more, and gives a word the same verdict as a clip does.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from asr.features.encoder import Dense, Trunk
from asr.jit import columns, kernel, select
from asr.util.arrays import Array
from asr.util.container import shipped, unpack
from asr.util.saved import Saved, Tree
from asr.verifier.evidence import Evidence
from asr.verifier.frames import PER_FRAME
from asr.verifier.segments import PER_SEGMENT

BEFORE, AFTER = 30, 6  # frames around a segment that are pooled for it
CONTEXT = 60  # frames before a word that its verdict depends on, through the convolutions too
POOLS, EPSILON = 6, 1e-5
ANY_FRONT_END = "verifier.safetensors"  # the file of the one that suits them all


class Beliefs(NamedTuple):
    """Probabilities. The first three are (words,)."""

    said: Array  # that the word was said there
    alone: Array  # if so, that no other speech runs into it but words of the vocabulary
    speech: Array  # that the sound is speech at all
    clear: (
        Array  # (words + clips,) that the talker says nothing in each gap, if the words are right
    )


@dataclass(frozen=True, eq=False)
class Verifier:
    trunk: Trunk
    hidden: Dense
    output: Dense

    @classmethod
    def load(cls, saved: Saved) -> Self:
        trunk = Trunk.load(saved, PER_FRAME)
        hidden = Dense.load(saved.part("hidden"), POOLS * trunk.width + PER_SEGMENT)
        return cls(trunk, hidden, Dense.load(saved.part("output"), len(hidden.bias), 3))

    def saved(self) -> Tree:
        layers = {"hidden": self.hidden.saved(), "output": self.output.saved()}
        return self.trunk.saved() | layers

    def __call__(self, evidence: Evidence) -> Beliefs:
        frames, segments, summaries = evidence
        inputs = pooled(self.trunk(frames, EPSILON), frames.bounds, segments, summaries)
        log_odds = self.output(np.maximum(self.hidden(inputs), 0))
        found = 0.5 + 0.5 * np.tanh(log_odds.astype(np.float64) / 2)
        words = (len(segments) - len(frames)) // 2
        said, alone, speech = found[:words].T
        return Beliefs(said, alone, speech, found[words:, 0])


@cache
def shipped_verifier(name: str) -> Saved:
    """The one in a file of `models/`."""
    return Saved(unpack(shipped(name).read_bytes())).part("verifier")


@kernel
def pooled(rows: Array, bounds: Array, segments: Array, summaries: Array) -> Array:
    """(segments, POOLS * width + PER_SEGMENT): the mean and the maximum of the rows before each
    segment, of its own, and of those after it; then its summary. Where there are none, zeros."""
    width = rows.shape[1]
    out = np.zeros((len(segments), POOLS * width + summaries.shape[1]), np.float32)
    for at in range(len(segments)):
        start, end, clip = segments[at]
        edges = max(start - BEFORE, bounds[clip]), start, end, min(end + AFTER, bounds[clip + 1])
        for k in range(3):
            means, peaks = out[at, 2 * k * width :], out[at, (2 * k + 1) * width :]
            first, last = edges[k], edges[k + 1]
            share = np.float32(1 / max(last - first, 1))
            for t in range(first, last):
                for j in columns(width):
                    means[j] += share * rows[t, j]
                for j in columns(width):
                    peaks[j] = select((rows[t, j] > peaks[j]) | (t == first), rows[t, j], peaks[j])
        out[at, POOLS * width :] = summaries[at]
    return out
