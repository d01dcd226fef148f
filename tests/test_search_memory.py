"""A search holds what its clip can reach, and finds the same path as one that holds everything."""

import tracemalloc

import numpy as np
import pytest
from conftest import clip, few, spoken

import asr
from asr.decoding import Decoder, Graph, Network, NullArc, Search, Topology, WordArc, counted
from asr.util.errors import GrammarError, SettingsError


def peak_megabytes(work):
    """And the result. The first run loads the kernels."""
    work()
    tracemalloc.start()
    try:
        result = work()
        return tracemalloc.get_traced_memory()[1] / 1e6, result
    finally:
        tracemalloc.stop()


def row_with_shortcuts(rng, nodes):
    arcs = [WordArc(at, at + 1, int(rng.integers(3))) for at in range(nodes - 1)]
    arcs += [WordArc(*rng.integers(nodes, size=2).tolist(), word) for word in range(3)]
    nulls = [NullArc(*rng.integers(1, nodes, size=2).tolist(), -1.0) for _ in range(2)]
    return Graph(nodes, arcs, [int(rng.integers(1, nodes)), nodes - 1], nulls)


@pytest.mark.parametrize("history_bytes", [1, 1 << 26])
@pytest.mark.parametrize("seed", range(15))
def test_the_path_is_that_of_the_whole_network(seed, history_bytes, monkeypatch):
    monkeypatch.setattr("asr.decoding.search._HISTORY_BYTES", history_bytes)
    rng = np.random.default_rng(seed)
    topology = Topology.start(np.array([0, 1, 2, 0]), rng.integers(2, 9, 4), (0.5, 0.3, 0.2))
    graph = row_with_shortcuts(rng, 60)
    decoder, whole = Decoder(graph, topology, 1.0), Network(graph, topology, 1.0)
    for frames in (*range(1, 130, 3), 1100):
        table = rng.normal(0, 30, (frames, len(topology.transitions))).astype(np.float32)
        search = Search(whole)
        search.advance(table)
        expected, found = search.finish(), decoder.best(table)
        assert (found.score if found else -np.inf) == pytest.approx(expected.score, rel=1e-6)
        if found:
            assert found.arcs == [graph.arcs[whole.arcs[word.copy]] for word in expected.words]
            for ours, theirs in zip(found.words, expected.words, strict=True):
                assert (ours[:3], list(ours.states)) == (theirs[:3], list(theirs.states))


@pytest.mark.parametrize(("rule", "text"), [("<row>", None), ("<row> | 1", "1")])
def test_a_row_too_long_for_the_clip_is_never_built(rule, text):
    grammar = asr.Grammar(f"public <s> = {rule}; <row> = {'<ten> ' * 900}; <ten> = {'7 ' * 10};")
    megabytes, sentence = peak_megabytes(lambda: asr.load().recognize(clip(1), grammar=grammar))
    assert (sentence.text, sentence.reason) == (text, None if text else "not in the grammar")
    assert megabytes < 30


def test_a_row_that_the_clip_has_no_room_for_may_still_go_on():
    grammar = asr.Grammar(f"public <s> = 1 [{'7 ' * 300}];")
    recognizer = asr.load()
    spectra = recognizer.model.front_end.analyzer.clips([clip(1).at(recognizer.rate)])
    (frames,) = recognizer.judge.frames(spectra.powers, 0.3)
    assert recognizer.sentence_judge(None, grammar).verdict(frames).may_go_on


def test_a_long_clip_does_not_hold_every_frame_of_a_large_network(rng):
    topology = Topology.start(np.arange(10), np.full(10, 30), (0.5, 0.3, 0.2))
    decoder, table = Decoder(counted(range(10), 1, 190), topology), rng.normal(size=(3000, 301))
    megabytes, _ = peak_megabytes(lambda: decoder.best(np.float32(table)))
    assert megabytes < decoder.states(3000) * 3000 / 1e6 / 2


def test_a_network_too_large_is_refused_before_any_clip(monkeypatch):
    monkeypatch.setattr("asr.recognizer.sentences.MAX_NETWORK_STATES", 1000)
    with pytest.raises(SettingsError, match=r"count is too large; its words .* of 1,000 allowed"):
        asr.Listener(asr.load(), count=3)
    with pytest.raises(GrammarError, match="grammar: too large; its words have"):
        asr.Listener(asr.load(), grammar=asr.Grammar(f"public <s> = {'7 ' * 50};"))


def test_a_transcript_far_too_long_is_left_out_at_once(caplog):
    data = [*few("01"), ((spoken("0110", 0.1), 8000), list("0110"))]
    too_long = (spoken("01"), 8000), list("01") * 4000
    megabytes, model = peak_megabytes(lambda: asr.train([*data, too_long], features="mfcc"))
    assert "too short for its text" in caplog.text
    assert model.summary.takes == (5, 5)
    assert megabytes < 100
