"""A whole emission family in one module: a state is a mean, and every variance is the same."""

import numpy as np

from asr.families.base import Family, Picture, Sizes
from asr.hmm import Emissions
from asr.util.arrays import Packed


class Means(Emissions):
    def __init__(self, means):
        self.means = means

    n_states = property(lambda self: len(self.means))
    statistics_shape = property(lambda self: (len(self.means), self.means.shape[1] + 1))

    def encode(self, observations):
        return observations

    def score(self, encoded):
        return -((encoded[:, None] - self.means) ** 2).sum(axis=2)

    def accumulate(self, encoded, occupancy):
        return occupancy.T @ np.column_stack([np.ones(len(encoded)), encoded])

    def update(self, statistics, prior_count=1e-6):
        sums = statistics[:, 1:] + prior_count * self.means
        return Means(sums / (statistics[:, :1] + prior_count))

    def sample(self, states, rng):
        return rng.normal(self.means[states], 0.5**0.5)

    def floored(self, floor):
        return self

    def take(self, states):
        return Means(self.means[states])

    def joined(self, others):
        return Means(np.vstack([part.means for part in (self, *others)]))


class MeansFamily(Family):
    def sizes(self, frames, states):
        return Sizes(np.ones(len(states)), np.ones(len(states)))

    def parameters(self, size, widths):
        return sum(widths)

    def background(self, speech, noise, front_end, size, jobs):
        return Means(noise.mean(axis=0, keepdims=True))

    def blank(self, like, count):
        return Means(np.zeros((count, like.means.shape[1])))

    def estimate(self, emissions, statistics):
        return emissions.update(statistics)

    def mmi_step(self, emissions, numerator, denominator):
        net = numerator - denominator
        return (net[..., 1:] - net[..., :1] * emissions.means) / 200

    def shifted(self, emissions, step):
        return Means(emissions.means + step)

    def adapted(self, emissions, statistics):
        return emissions.update(statistics, 10)

    def saved(self, emissions):
        return {"means": emissions.means}

    def load(self, saved, n_states, widths):
        return Means(saved.array("means", np.float64, n_states, sum(widths)))

    def means(self, emissions):
        return Packed(emissions.means, np.arange(emissions.n_states + 1))

    def describe(self, emissions):
        return f"{emissions.n_states} means"

    def picture(self, emissions):
        return Picture(emissions.means.T, "means", "feature", True)
