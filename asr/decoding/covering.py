"""Sentences of a grammar that say each of its words often enough, in varied company."""

import math
import random
from collections.abc import Iterator, Sequence

from asr.decoding.graph import START, Graph, NullArc, WordArc, leaving

_CANDIDATES = 12  # random sentences, of which the most useful is kept
_FREE_ARCS, _FREE_WORDS = 60, 8  # on each side of a word, before the shortest way out is taken
_MOST_WORDS = 20  # a longer sentence is cut down


def covering(graph: Graph, wanted: Sequence[int]) -> Iterator[list[int]]:
    """Rows of words, until each that the graph can say has come its `wanted` number of times."""
    rng, lacking = random.Random(0), list(wanted)
    before, after = (_Walker(graph, len(wanted), backwards, rng) for backwards in (True, False))
    places: dict[int, list[WordArc]] = {}
    for arc in graph.arcs:
        if before.leads_out(arc.source) and after.leads_out(arc.target):
            places.setdefault(arc.word, []).append(arc)

    def through(arc: WordArc) -> list[int]:
        first = before.words(arc.source)[: _MOST_WORDS // 2][::-1]
        return [*first, arc.word, *after.words(arc.target)][:_MOST_WORDS]

    def worth(row: list[int]) -> float:
        return sum(max(lacking[word], 0) for word in set(row)) / math.sqrt(len(row))

    while lacking[neediest := max(places, key=lacking.__getitem__)] > 0:
        row = max(map(through, rng.choices(places[neediest], k=_CANDIDATES)), key=worth)
        for word in row:
            lacking[word] -= 1
        yield row


class _Walker:
    """From a node to the end of a sentence at random; or `backwards` to its start."""

    def __init__(self, graph: Graph, n_words: int, backwards: bool, rng: random.Random) -> None:
        self._backwards, self._rng = backwards, rng
        self._ends = {START} if backwards else set(graph.finals)
        self._distances, self._shortest = graph.distances([1] * n_words, not backwards)
        arcs: list[WordArc | NullArc] = [*graph.arcs, *graph.nulls]
        self._arcs = leaving((a for a in arcs if self.leads_out(self._far_end(a))), backwards)

    def leads_out(self, node: int) -> bool:
        return self._distances[node] < math.inf

    def words(self, node: int) -> list[int]:
        """In the order in which it meets them."""
        words, steps = list[int](), 0
        while True:
            arc, steps = self._shortest.get(node), steps + 1
            if steps < _FREE_ARCS and len(words) < _FREE_WORDS:
                arc = self._rng.choice(self._arcs.get(node, []) + [None] * (node in self._ends))
            if arc is None:
                return words
            words += [arc.word] if isinstance(arc, WordArc) else []
            node = self._far_end(arc)

    def _far_end(self, arc: WordArc | NullArc) -> int:
        return arc.source if self._backwards else arc.target
