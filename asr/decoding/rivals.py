"""Which other words a graph offers in a word's place, and whether they would mean the same."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from asr.decoding.graph import START, Graph, NullArc, WordArc, leaving

_KEPT_MEANINGS, _KEPT_WORDS = 32, 256

Place = tuple[int, int]  # a node, and how many of the sentence's tags lie on one side of it


class Choice(NamedTuple):
    offered: list[int]  # words, after each of which the next word of the sentence may come too
    synonyms: list[int]  # words in its place that can lead to the same tags, if there are any tags


class Rivals:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._nulls = graph, leaving(graph.nulls)
        self._arriving = leaving([*graph.arcs, *graph.nulls], backwards=True)
        self._nodes_before = lru_cache(_KEPT_WORDS)(graph.nodes_before)
        self._endings = lru_cache(_KEPT_MEANINGS)(self._places_that_end_with)

    def along(self, arcs: Sequence[WordArc]) -> Iterator[Choice]:
        """For each word of a path."""
        path, node, given, passed = self._graph.path(arcs), START, 0, 0
        tags = tuple(tag for arc in path if (tag := _tag_of(arc)) is not None)
        following = (arc.word for arc in arcs[1:])
        for arc in path:
            passed += _tag_of(arc) is not None
            if isinstance(arc, WordArc):
                offered = self._graph.next_words(node)
                same = self._leading_to(tags, (node, given), offered) if tags else []
                fitting = self._nodes_before(next(following, None))
                yield Choice([one.word for one in offered if one.target in fitting], same)
                node, given = arc.target, passed

    def _leading_to(self, tags: tuple[str, ...], place: Place, arcs: list[WordArc]) -> list[int]:
        near, endings = _places([place], self._nulls, tags, "target"), self._endings(tags)
        by_source = leaving(arcs)
        return [
            arc.word
            for node, given in near
            for arc in by_source.get(node, ())
            if (arc.target, len(tags) - given) in endings
        ]

    def _places_that_end_with(self, tags: tuple[str, ...]) -> set[Place]:
        finals = [(node, 0) for node in self._graph.finals]
        return _places(finals, self._arriving, tags[::-1], "source")


def _places(
    starts: Iterable[Place], edges: dict[int, list[Any]], tags: Sequence[str], far_end: str
) -> set[Place]:
    """Those that can be reached by arcs which give the `tags` in order, and no others."""
    found = set(queue := list(starts))
    for node, given in queue:
        for arc in edges.get(node, ()):
            tag = _tag_of(arc)
            place = getattr(arc, far_end), given + (tag is not None)
            if place not in found and (tag is None or tag in tags[given : given + 1]):
                found.add(place)
                queue.append(place)
    return found


def _tag_of(arc: WordArc | NullArc) -> str | None:
    return arc.tag if isinstance(arc, NullArc) else None
