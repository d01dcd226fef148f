"""A graph says which words may follow which. A network is a graph with their states filled in."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from asr.arrays import Array, bounds_of
from asr.decoding.topology import Topology

START = 0  # the node at which every path begins


class WordArc(NamedTuple):
    source: int
    target: int
    word: int
    weight: float = 0.0  # natural log


class Graph(NamedTuple):
    """Background may fill any time at any node."""

    n_nodes: int
    arcs: Sequence[WordArc]
    finals: Sequence[int]  # the nodes at which a path may end
    nulls: Sequence[tuple[int, int]] = ()  # (source, target) arcs that take no time


def one_word(words: Sequence[int]) -> Graph:
    """Any one of the words. Each ends at a final node of its own, which keeps its score."""
    arcs = [WordArc(START, at + 1, word) for at, word in enumerate(words)]
    return Graph(len(words) + 1, arcs, range(1, len(words) + 1))


def keywords(words: Iterable[int]) -> Graph:
    """Any number of the words, in any order."""
    return Graph(1, [WordArc(START, START, word) for word in words], [START])


class Tables(NamedTuple):
    """What the kernels read. A copy is one chain on one arc, and copies lie end to end."""

    emits: Array  # (states,) the emission state of each network state
    into: Array  # (3, states) float32, like the next two as in `topology.Weights`
    enter: Array
    leave: Array
    bounds: Array  # (copies + 1,)
    copy_of: Array  # (states,)
    sources: Array  # (copies,) nodes
    targets: Array
    nulls: Array  # (n, 2)
    edge_frames: int


class Network:
    """All states lie in one flat array, so that a frame is one vectorized loop.

    `costs` is the log likelihood that a path pays for each word: one for all, or (chains,).
    """

    def __init__(self, graph: Graph, topology: Topology, costs: Array | float = 0.0) -> None:
        by_word: dict[int, list[int]] = {}
        for chain, word in enumerate(topology.words.tolist()):
            by_word.setdefault(word, []).append(chain)
        copies = [(*arc, chain) for arc in graph.arcs for chain in by_word[arc.word]]
        sources, targets, words, weights, chains = map(np.array, zip(*copies, strict=True))
        sizes, emits = topology.sizes[chains], topology.states(chains)
        into, enter, leave = (w.take(emits, axis=-1).astype(np.float32) for w in topology.weights)
        enter += (weights - np.broadcast_to(costs, len(topology))[chains]).repeat(sizes)
        self.graph, self.words, self.chains = graph, words, chains
        self.finals = np.array(graph.finals, np.int64)
        self.tables = Tables(
            emits.astype(np.uint32),
            into,
            enter,
            leave,
            bounds_of(sizes),
            np.arange(len(copies)).repeat(sizes),
            sources,
            targets,
            np.array(graph.nulls, np.int64).reshape(-1, 2),
            topology.edges.frames,
        )

    def __len__(self) -> int:
        return len(self.tables.emits)
