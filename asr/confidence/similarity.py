"""Confidence on the learned front end: how nearly each sound points the way that it should.

Cosines do not depend on the vocabulary or on the number of takes, so one set of weights serves
every model. `scripts/encoder/calibrate.py` fits them.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from asr.arrays import Array
from asr.confidence.base import Alignment, Checks, Confidence, Decision, logistic
from asr.decoding import BACKGROUND, Topology
from asr.features import Features, FrontEnd
from asr.features.learned import SILENCE, SOUND, Learned
from asr.jit import kernel, lanes, unordered_add
from asr.saved import Frames, Positive, Range, Saved, Share, require

_Weight = Annotated[float, Range(-1000, 1000)]


class Weights(NamedTuple):
    """Of the evidence, in log odds."""

    constant: _Weight = 11.0
    fit: _Weight = 13.7  # the mean over states of each one's mean cosine
    worst: _Weight = 3.0  # the same for the worst few states in a row
    general: _Weight = -12.8  # the mean cosine of the nearest codeword of general sound
    margin: _Weight = 0.9  # over the runner-up, the filler and the background; its asinh
    # The same cosine for the word's own states: common sounds are easily matched by chance.
    commonness: _Weight = -18.9
    skipped: _Weight = -3.0  # share of the word's states


class Scales(NamedTuple):
    worst_states: Frames = 3
    margin: Positive = 30.0  # log likelihood
    # Claps and whistles lie nearer to general sound than any speech does, and may yet be words.
    most_common: Share = 0.8
    least_activity: Share = 0.2  # of the word's mean; with less, it is only noise


DECISION = Decision(threshold=0.5, pause_activity=0.3, in_stream=0.0)


@dataclass(frozen=True, eq=False)
class SimilarityConfidence(Confidence):
    directions: Array  # (states, n) float32: each state's mean direction, of unit length
    commonness: Array  # (states,) float32: its cosine with the nearest codeword of general sound
    weights: Weights = Weights()
    scales: Scales = Scales()

    kind = "similarity"

    @classmethod
    def of(cls, directions: Array, front_end: Learned) -> Self:
        return cls(DECISION, Checks(), directions, front_end.commonness(directions))

    def with_directions(self, directions: Array, front_end: Learned) -> Self:
        return replace(self, directions=directions, commonness=front_end.commonness(directions))

    @classmethod
    def load(cls, saved: Saved, front_end: FrontEnd, topology: Topology) -> Self:
        require(isinstance(front_end, Learned), "the confidence does not fit the front end")
        shape = len(topology.transitions), sum(front_end.widths[:-1])
        directions = saved.array("directions", np.float32, *shape, low=-1.001, high=1.001)
        commonness = saved.array("commonness", np.float32, shape[0], low=-1.001, high=1.001)
        records = saved.record("weights", Weights), saved.record("scales", Scales)
        return cls(*cls._shared(saved), directions, commonness, *records)

    def evidence(self, alignment: Alignment, front_end: FrontEnd, topology: Topology) -> Array:
        """(clips, Weights + 1): the last column is the word's mean activity."""
        assert isinstance(front_end, Learned)
        features, _, scores, chosen, path = alignment
        heard = front_end.directions(features.vectors.rows)
        result = np.empty((len(features), len(Weights._fields) + 1))
        _evidence(
            heard,
            front_end.commonness(heard),
            self.directions,
            self.commonness,
            topology.sizes[topology.chain_of],
            features.vectors.bounds,
            path,
            scores,
            chosen,
            self.scales,
            result,
        )
        return result

    def probabilities(self, alignment: Alignment, front_end: FrontEnd, topology: Topology) -> Array:
        evidence = self.evidence(alignment, front_end, topology)
        right = logistic((evidence[:, :-1] * self.weights).sum(axis=1))
        return np.column_stack([evidence[:, -1] >= self.scales.least_activity, right])

    def speech(self, features: Features, table: Array, front_end: FrontEnd) -> Array:
        assert isinstance(front_end, Learned)
        other = features.vectors.rows[:, : -front_end.widths[-1]][:, [SILENCE, SOUND]]
        return (other**2).sum(axis=1) < front_end.balance.direction**2 / 2


@kernel
def _evidence(
    heard: Array,
    general: Array,
    directions: Array,
    commonness: Array,
    chain_sizes: Array,
    bounds: Array,
    path: Array,
    scores: Array,
    chosen: Array,
    scales: Scales,
    out: Array,
) -> None:
    """One pass along each clip's path. A state or frame counts as far as it is not silence."""
    fits, weights = np.empty(len(path)), np.empty(len(path))
    for clip in range(len(out)):
        states, stay, cosines, frames, activity, nearest = 0, 0, 0.0, 0, 1e-6, 0.0
        common, size = 0.0, 1
        for t in range(bounds[clip], bounds[clip + 1]):
            state = path[t]
            if state == BACKGROUND:
                continue
            cosine, active = np.float32(0), 1 - heard[t, SILENCE] ** 2
            for j in lanes(heard.shape[1]):
                cosine = unordered_add(cosine, heard[t, j] * directions[state, j])
            stay, cosines = stay + 1, cosines + float(cosine)
            frames, activity, nearest = frames + 1, activity + active, nearest + active * general[t]
            if t + 1 == bounds[clip + 1] or path[t + 1] != state:
                fits[states], weights[states] = cosines / stay, 1 - directions[state, SILENCE] ** 2
                common, size = common + weights[states] * commonness[state], chain_sizes[state]
                states, stay, cosines = states + 1, 0, 0.0
        fit, total = 0.0, 1e-6
        for at in range(states):
            fit, total = fit + fits[at] * weights[at], total + weights[at]
        fit /= total
        worst, run = fit, max(min(scales.worst_states, states), 1)
        for first in range(states - run + 1):
            shortfall = 0.0
            for at in range(first, first + run):
                shortfall += (fit - fits[at]) * weights[at]
            worst = min(worst, fit - shortfall / run)
        second = 0.0
        for word in range(scores.shape[1]):
            second = second if word == chosen[clip] else max(second, scores[clip, word])
        out[clip, 0], out[clip, 1], out[clip, 2], out[clip, 3] = (
            1,
            fit,
            worst,
            min(nearest / activity, scales.most_common),
        )
        out[clip, 4] = math.asinh((scores[clip, chosen[clip]] - second) / scales.margin)
        out[clip, 5], out[clip, 6] = min(common / total, scales.most_common), 1 - states / size
        out[clip, 7] = activity / max(frames, 1)
