"""What the rest of the program knows of an emission family."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from asr.features import FrontEnd
from asr.hmm import Emissions
from asr.util.arrays import Array, Packed
from asr.util.saved import Saved, Tree


class Sizes(NamedTuple):
    usual: Array  # (chains,) Gaussians per state or codewords per stream, if none is asked for
    most: Array  # (chains,) that the data can support


class Picture(NamedTuple):
    values: Array  # (rows, states)
    title: str
    rows: str
    signed: bool


class Family[E: Emissions](ABC):
    """State 0 of the emissions is the background, and statistics are theirs.

    A new one subclasses this, and gets a line in `asr.plugins.FAMILIES`.
    """

    size_setting: ClassVar[str | None] = None  # the field of `Settings` that sets its size
    copies_share: ClassVar[float] = 1.0  # of the usual number of augmented copies
    mmi_rounds: ClassVar[int] = 3
    # On log likelihoods in MMI, so that near misses count as well as mistakes.
    mmi_scale: ClassVar[float] = 0.02

    def __init__(self, smoothing: bool = True, least_variance: float | None = None) -> None:
        self.smoothing = smoothing  # whether `estimate` does more than floor what it finds
        self.least_variance = least_variance  # of a new state, if the features' scale is known

    @abstractmethod
    def sizes(self, frames: Array, states: Array) -> Sizes:
        """For chains with (chains,) frames of real speech, and so many states."""

    @abstractmethod
    def parameters(self, size: Array, widths: tuple[int, ...]) -> Array:
        """How many a state of that size has."""

    @abstractmethod
    def background(
        self, speech: Array, noise: Array, front_end: FrontEnd, size: int, jobs: int | None
    ) -> E:
        """The first state, with whatever all states share, from samples of (frames, dimensions)."""

    @abstractmethod
    def blank(self, like: E, count: int) -> E:
        """States that know nothing yet, to be joined to `like`."""

    @abstractmethod
    def estimate(self, emissions: E, statistics: Array) -> E:
        """The M step, smoothed the more the fewer frames a state had."""

    @abstractmethod
    def mmi_step(self, emissions: E, numerator: Array, denominator: Array) -> Array:
        """The extended Baum-Welch step from (folds, ...) statistics, as each fold's share of it."""

    @abstractmethod
    def shifted(self, emissions: E, step: Array) -> E:
        """After a sum of such steps."""

    @abstractmethod
    def adapted(self, emissions: E, statistics: Array) -> E:
        """Moved towards a few takes of a new voice."""

    @abstractmethod
    def saved(self, emissions: E) -> Tree: ...

    @abstractmethod
    def load(self, saved: Saved, n_states: int, widths: tuple[int, ...]) -> E: ...

    @abstractmethod
    def means(self, emissions: E) -> Packed:
        """For each state, (1 or more, dimensions) the features that it expects."""

    @abstractmethod
    def describe(self, emissions: E) -> str:
        """Their size, in words."""

    @abstractmethod
    def picture(self, emissions: E) -> Picture: ...

    def started(self, emissions: E, statistics: Array) -> E:
        """Set whatever the states share from the segmental start's statistics."""
        return emissions

    def growth(self, sizes: Array) -> Iterator[Array]:
        """The (states,) sizes to pass to `grown`, before each later stage of Baum-Welch."""
        return iter(())

    def grown(self, emissions: E, sizes: Array) -> E:
        return emissions

    def codewords_of(self, emissions: E, vectors: Array) -> Array | None:
        """(frames, codebooks) the nearest codeword in each, if there are any."""
        return None

    def prepared(self, emissions: E, vectors: Array) -> Array:
        """Frames in the form that training reads fastest."""
        return vectors
