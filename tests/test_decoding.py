"""The search, against a walk over every path and against `asr.hmm`'s Viterbi."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from asr.decoding import (
    Graph,
    Network,
    NullArc,
    Search,
    Topology,
    WordArc,
    decode,
    keywords,
    one_word,
)
from asr.decoding.topology import Edges
from asr.hmm.inference import Table, Trellis


def random_topology(sizes, rng, words=None):
    words = np.arange(len(sizes)) if words is None else np.array(words)
    even = Topology.start(words, np.array(sizes), (1, 1, 1))
    return even.reestimated(rng.uniform(0.2, 1, even.allowed.shape) * even.allowed)


def every_path(topology, chain, table, edge_frames):
    """Each way to lay the chain into the clip, with its log likelihood over background alone."""
    states, frames, transitions = topology.states([chain]), len(table), topology.transitions
    last, cut = len(states) - 1, np.exp(-3.0 * np.arange(len(states)))
    for begin, end in itertools.combinations(range(frames + 1), 2):
        for walk in itertools.combinations_with_replacement(range(last + 1), end - begin):
            steps = np.diff(walk).astype(int)
            if (walk[0] > 0 and begin >= edge_frames) or (steps > 2).any():
                continue
            if walk[-1] < last and frames - end >= edge_frames:
                continue
            leave = transitions[states[last], 1] if walk[-1] == last else cut[last - walk[-1]]
            path = np.zeros(frames, int)
            path[begin:end] = states[list(walk)]
            weight = cut[walk[0]] * transitions[path[begin : end - 1], steps].prod() * leave
            if weight > 0:
                yield np.log(weight) + (table[range(frames), path] - table[:, 0]).sum(), path


@pytest.mark.parametrize("seed", range(6))
def test_one_word_in_each_clip(seed):
    rng = np.random.default_rng(seed)
    topology, bounds = (
        random_topology([4, 1, 2, 3, 1], rng, [0, 1, 2, 3, 2]),
        np.array([0, 8, 9, 14]),
    )
    table = rng.normal(scale=4, size=(14, 12)).astype(np.float32)
    network = Network(one_word(range(4)), topology)
    best, summed = decode(network, table, bounds), decode(network, table, bounds, forward=True)
    for word in range(4):
        states = best.states(np.full(3, word))
        for clip, (begin, end) in enumerate(itertools.pairwise(bounds)):
            paths = [
                p
                for c in topology.chains(word)
                for p in every_path(topology, c, table[begin:end], 3)
            ]
            score, path = max(paths, key=lambda found: found[0])
            assert best.scores[clip, word] == pytest.approx(score, abs=1e-4)
            assert summed.scores[clip, word] == pytest.approx(
                logsumexp([s for s, _ in paths]), abs=1e-4
            )
            assert list(states[begin:end]) == list(path)


@pytest.mark.parametrize("sizes", [[1], [2], [4], [3, 1, 2]])
def test_training_sums_the_paths_that_decoding_does(sizes, rng):
    topology = replace(random_topology(sizes, rng), edges=Edges(1, 3.0 if len(sizes) == 1 else 99))
    table, bounds = rng.normal(scale=3, size=(9, sum(sizes) + 1)), np.array([0, 9])
    trellis, emits = topology.trellis(range(len(sizes)))
    found = trellis.log_likelihoods(Table.from_logs(table[:, emits]), bounds)[0]
    row = Graph(len(sizes) + 1, [WordArc(w, w + 1, w) for w in range(len(sizes))], [len(sizes)])
    expected = decode(Network(row, topology), np.float32(table), bounds, forward=True).scores[0, 0]
    assert found - table[:, 0].sum() == pytest.approx(expected, abs=1e-4)


def random_graph(n_words, rng):
    nodes = rng.integers(1, 6)
    arcs = [
        WordArc(*rng.integers([nodes, nodes, n_words]).tolist(), rng.uniform(-2, 0))
        for _ in range(rng.integers(1, 9))
    ]
    nulls = [NullArc(*pair) for pair in rng.integers(nodes, size=(rng.integers(4), 2)).tolist()]
    return Graph(nodes, arcs, np.unique(rng.integers(nodes, size=2)).tolist(), nulls)


def as_trellis(graph, topology):
    """The same model as one flat HMM: a background state per node, then each arc's chains."""
    reach = np.eye(graph.n_nodes, dtype=int)
    for source, target, *_ in graph.nulls:
        reach[source, target] = 1
    reach = np.linalg.matrix_power(reach, graph.n_nodes) > 0
    emits, starts, exits = [0] * graph.n_nodes, [], []
    for arc in graph.arcs:
        for chain in topology.chains(arc.word):
            starts.append((arc.source, len(emits), np.exp(arc.weight)))
            emits += topology.states([chain]).tolist()
            exits.append((len(emits) - 1, arc.target, topology.transitions[emits[-1], 1]))
    onward, ending = np.zeros((graph.n_nodes, len(emits))), reach[:, graph.finals].any(axis=1)
    onward[:, : graph.n_nodes] = reach
    moves, end = np.zeros((len(emits),) * 2), np.zeros(len(emits))
    for (source, first, weight), (last, _, _) in zip(starts, exits, strict=True):
        onward[reach[:, source], first] = weight
        for state in range(first, last + 1):
            span = min(3, last + 1 - state)
            moves[state, state : state + span] = topology.transitions[emits[state], :span]
    moves[: graph.n_nodes], end[: graph.n_nodes] = onward, ending
    for last, target, weight in exits:
        moves[last], end[last] = (
            np.maximum(moves[last], weight * onward[target]),
            weight * ending[target],
        )
    return Trellis(onward[0], moves, end), np.array(emits)


@pytest.mark.parametrize("seed", range(60))
def test_the_search_agrees_with_viterbi_on_random_graphs(seed):
    rng = np.random.default_rng(seed)
    topology = random_topology(rng.integers(1, 6, 4), rng, [0, 1, 2, 1])
    topology, graph = replace(topology, edges=Edges(1, 1e4)), random_graph(3, rng)
    table = rng.normal(scale=3, size=(40, len(topology.transitions))).astype(np.float32)
    trellis, emits = as_trellis(graph, topology)
    (score,), states = trellis.best_paths(table[:, emits], np.array([0, 40]))
    for cuts in (0, 3, 80):
        search = Search(Network(graph, topology))
        for chunk in np.split(table, np.sort(rng.integers(41, size=cuts))):
            search.advance(chunk)
            assert search.partial().score >= search.complete().score
        found, path = search.finish(), np.zeros(40, int)
        assert found.score == pytest.approx(score - table[:, 0].sum(), abs=1e-3)
        for word in found.words:
            path[word.start : word.end] = word.states
            assert set(topology.words[topology.chain_of[word.states]]) == {word.word}
        assert score == -np.inf or list(path) == list(emits[states])


def test_timed_words_in_a_stream_with_a_short_memory(rng):
    topology, planted = random_topology([3, 4], rng), [0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 0] * 50
    table = np.float32(20 * np.eye(8)[planted])
    search = Search(Network(keywords([0, 1]), topology))
    for at in range(0, len(table), 11):
        search.forget(at)
        search.advance(table[at : at + 8])
        assert [word[:3] for word in search.partial().words] == [
            (0, at + 2, at + 6),
            (1, at + 6, at + 8),
        ]
        search.advance(table[at + 8 : at + 11])
        assert [word[:3] for word in search.complete().words] == [
            (0, at + 2, at + 6),
            (1, at + 6, at + 10),
        ]
