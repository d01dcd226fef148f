"""A graph says which words may follow which."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from typing import Any, NamedTuple

from asr.util.arrays import Array

START = 0  # the node at which every path begins
MAX_ARCS = 10_000  # of words, in a graph that a user asks for
MAX_NETWORK_STATES = 2_000_000  # of those words: about 1 GB, to search the longest clip


class WordArc(NamedTuple):
    source: int
    target: int
    word: int
    weight: float = 0.0  # natural log


class NullArc(NamedTuple):
    """Takes no time."""

    source: int
    target: int
    weight: float = 0.0  # natural log, at most 0
    tag: str | None = None
    until: int | None = None  # the node at which its tag is given, if it must wait for a recursion


@dataclass(frozen=True, eq=False)
class Graph:
    """Background may fill any time at any node."""

    n_nodes: int
    arcs: Sequence[WordArc]
    finals: Sequence[int]  # the nodes at which a path may end
    nulls: Sequence[NullArc] = ()

    def tags(self, arcs: Sequence[WordArc]) -> list[str]:
        """Those on a whole path, given its word arcs."""
        tags, waiting = list[str](), list[tuple[int | None, str]]()
        for arc in self.path(arcs):
            if isinstance(arc, NullArc) and arc.tag is not None:
                waiting.append((arc.target if arc.until is None else arc.until, arc.tag))
            while waiting and waiting[-1][0] == arc.target:
                tags.append(waiting.pop()[1])
        return tags

    def path(self, arcs: Sequence[WordArc]) -> list[WordArc | NullArc]:
        """A whole path, given its word arcs."""
        path, node = list[WordArc | NullArc](), START
        for arc in [*arcs, None]:
            goals, ways, known = (
                [arc.source] if arc else self.finals,
                self._null_paths(node),
                len(path),
            )
            null = next(way for goal, way in ways.items() if goal in goals)
            while null:
                path.insert(known, null)
                null = ways[null.source]
            if arc:
                path.append(arc)
                node = arc.target
        return path

    def next_words(self, node: int) -> list[WordArc]:
        """The arcs of those that may follow."""
        return [arc for near in self._null_paths(node) for arc in self._words_leaving.get(near, ())]

    def nodes_before(self, word: int | None) -> set[int]:
        """Those at which it may come next. None is the end of the sentence."""
        nodes = self.finals if word is None else [a.source for a in self.arcs if a.word == word]
        return set(_reached(nodes, leaving(self.nulls, backwards=True), backwards=True))

    @property
    def has_path(self) -> bool:
        return not set(self.finals).isdisjoint(
            _reached([START], leaving([*self.arcs, *self.nulls]))
        )

    def without_empty_path(self) -> Graph:
        """The same paths, but for any that has no word."""
        early = self._null_paths(START)
        if set(self.finals).isdisjoint(early):
            return self
        # Paths begin in a copy of those nodes, which only a word leaves.
        copy, shift = {node: at for at, node in enumerate(early)}, len(early)
        arcs = [
            WordArc(copy[a.source], a.target + shift, *a[2:]) for a in self.arcs if a[0] in copy
        ]
        arcs += [WordArc(a.source + shift, a.target + shift, *a[2:]) for a in self.arcs]
        nulls = [
            NullArc(copy[a.source], copy[a.target], *a[2:]) for a in self.nulls if a[0] in copy
        ]
        nulls += [NullArc(a.source + shift, a.target + shift, *a[2:]) for a in self.nulls]
        nulls = [a if a.until is None else a._replace(until=a.until + shift) for a in nulls]
        return Graph(self.n_nodes + shift, arcs, [node + shift for node in self.finals], nulls)

    def lengths_through(self, lengths: Sequence[float]) -> list[float]:
        """For each node, the shortest whole path that visits it, given each word's length."""
        before, after = self.distances(lengths)[0], self.distances(lengths, backwards=True)[0]
        return [sum(pair) for pair in zip(before, after, strict=True)]

    def shortest_path(self, lengths: Sequence[float]) -> list[WordArc]:
        ways, node, arcs = self.distances(lengths, backwards=True)[1], START, []
        while arc := ways.get(node):
            arcs += [arc] * isinstance(arc, WordArc)
            node = arc.target
        return arcs

    def arcs_among(self, kept: Array) -> list[WordArc]:
        """Those between the nodes that are `kept`, which is (nodes,) bool."""
        return _among(self.arcs, kept)

    def among(self, kept: Array) -> Graph:
        """Only the nodes that are `kept`. They are numbered anew, and all stays in order."""
        number = (kept.cumsum() - 1).tolist()
        arcs, nulls = (
            [type(a)(number[a.source], number[a.target], *a[2:]) for a in _among(own, kept)]
            for own in (self.arcs, self.nulls)
        )
        finals = [number[node] for node in self.finals if kept[node]]
        return Graph(number[-1] + 1, arcs, finals, nulls)

    def distances(
        self, lengths: Sequence[float], backwards: bool = False
    ) -> tuple[list[float], dict[int, Any]]:
        """Dijkstra's, from the start or to the finals; and the arc that each node is reached by."""
        edges = leaving([*self.arcs, *self.nulls], backwards)
        distances, ways = [math.inf] * self.n_nodes, {}
        queue = [(0.0, node) for node in sorted(self.finals if backwards else [START])]
        for _, node in queue:
            distances[node] = 0.0
        while queue:
            distance, node = heappop(queue)
            for arc in edges.get(node, ()) if distance == distances[node] else ():
                other = arc.source if backwards else arc.target
                further = distance + (lengths[arc.word] if isinstance(arc, WordArc) else 0)
                if further < distances[other]:
                    distances[other], ways[other] = further, arc
                    heappush(queue, (further, other))
        return distances, ways

    def _null_paths(self, node: int) -> dict[int, Any]:
        return _reached([node], self._nulls_leaving)

    @cached_property
    def _nulls_leaving(self) -> dict[int, list[Any]]:
        return leaving(self.nulls)

    @cached_property
    def _words_leaving(self) -> dict[int, list[Any]]:
        return leaving(self.arcs)


def _among(arcs: Iterable[Any], kept: Array) -> list[Any]:
    return [arc for arc in arcs if kept[arc.source] and kept[arc.target]]


def leaving(arcs: Iterable[WordArc | NullArc], backwards: bool = False) -> dict[int, list[Any]]:
    """The arcs by their source, or by their target."""
    found: dict[int, list[Any]] = {}
    for arc in arcs:
        found.setdefault(arc.target if backwards else arc.source, []).append(arc)
    return found


def _reached(
    nodes: Iterable[int], edges: dict[int, list[Any]], backwards: bool = False
) -> dict[int, Any]:
    """The nodes that can be reached, nearest first, each with the arc that leads into it."""
    ways = dict[int, Any].fromkeys(queue := list(nodes))
    for node in queue:
        for arc in edges.get(node, ()):
            if (other := arc.source if backwards else arc.target) not in ways:
                ways[other] = arc
                queue.append(other)
    return ways


def one_word(words: Sequence[int]) -> Graph:
    """Any one of the words. Each ends at a final node of its own, which keeps its score."""
    arcs = [WordArc(START, at + 1, word) for at, word in enumerate(words)]
    return Graph(len(words) + 1, arcs, range(1, len(words) + 1))


def keywords(words: Iterable[int]) -> Graph:
    """Any number of the words, in any order."""
    return Graph(1, [WordArc(START, START, word) for word in words], [START])


def counted(words: Sequence[int], least: int, most: int | None) -> Graph:
    """From `least` to `most` of the words, or with no limit, in any order."""
    last = most or least
    steps = [*pairwise(range(last + 1)), *[(last, last)] * (most is None)]
    arcs = [WordArc(*step, word) for step in steps for word in words]
    return Graph(last + 1, arcs, range(least, last + 1))


def in_turn(words: Sequence[int]) -> Graph:
    """Just these words, in this order."""
    arcs = [WordArc(at, at + 1, word) for at, word in enumerate(words)]
    return Graph(len(words) + 1, arcs, [len(words)])
