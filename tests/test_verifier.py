"""One decision: the evidence, the network, and what clips, rows and streams make of them."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import soundfile
from conftest import clip, few, spoken
from sklearn.preprocessing import normalize

import asr
from asr.decoding.frames import levels_of
from asr.jit import interpreted
from asr.training.agreement import _mean_cosines
from asr.util.arrays import bounds_of
from asr.verifier.network import AFTER, BEFORE, pooled


def reading_of(recognizer, *sounds):
    spectra = recognizer.model.front_end.analyzer.clips([np.float32(one) for one in sounds])
    (frames,) = recognizer.judge.frames(spectra.powers, 0.3)
    return recognizer.judge.read(frames)


def reports(recognizer, samples, **options):
    rejected = []
    listener = asr.Listener(recognizer, 8000, on_rejected=rejected.append, **options)
    return list(listener.listen([samples])), rejected


def test_levels_look_ahead_but_not_into_the_next_clip():
    levels = levels_of(np.float32([1, 5, 2, 7, 3, 9, 4]), np.array([0, 5, 7]), 4)
    silent = levels.min()
    assert levels[:, 1].tolist() == [5, 7, 7, 3, silent, 4, silent]
    assert levels[:, 2].tolist() == [7, 3, *[silent] * 5]


def test_pooling_is_the_mean_and_maximum_before_in_and_after(rng):
    bounds, rows = bounds_of([70, 9]), np.float32(rng.normal(size=(79, 32)))
    segments = np.array([[40, 55, 0], [3, 3, 0], [70, 79, 1], [72, 75, 1]])
    summaries = np.float32(rng.normal(size=(4, 2)))
    found = pooled(rows, bounds, segments, summaries)
    for (start, end, own), row, summary in zip(segments, found, summaries, strict=True):
        whole, start, end = rows[bounds[own] : bounds[own + 1]], *([start, end] - bounds[own])
        parts = whole[:start][-BEFORE:], whole[start:end], whole[end:][:AFTER]
        pools = [f(x, axis=0) if len(x) else np.zeros(32) for x in parts for f in (np.mean, np.max)]
        assert row == pytest.approx(np.concatenate([*pools, summary]), abs=1e-5)


def test_the_segments_cover_each_clip_and_the_frames_are_compared_with_their_states(recognizer):
    reading = reading_of(recognizer, spoken("4"), clip(7).samples)
    frames, segments, summaries = recognizer.judge.evidence(reading)
    covered = np.concatenate([np.arange(start, end) for start, end, _ in segments])
    assert sorted(covered) == list(range(len(reading.path)))
    inside = np.concatenate([np.arange(start, end) for start, end, _ in segments[:2]])
    assert inside.tolist() == np.flatnonzero(reading.path).tolist()
    assert summaries[:, 0].tolist() == [1, 1, 0, 0, 0, 0]

    heard = reading.frames.features.vectors.rows[inside]
    own = recognizer.model.hmms.family.means(recognizer.model.hmms.emissions)
    assert own.lengths[reading.path[inside]].max() > 1
    means = [
        min(own[state], key=lambda mean, frame=frame: np.linalg.norm(frame - mean))
        for state, frame in zip(reading.path[inside], heard, strict=True)
    ]
    front_end = recognizer.model.front_end
    x, y, general = (
        normalize(np.array(one)[:, slice(*front_end.parts[0])])
        for one in (heard, means, front_end.general.codewords)
    )
    assert frames.rows[inside, 18] == pytest.approx((x @ general.T).max(axis=1), abs=1e-3)
    assert frames.rows[inside, 19] == pytest.approx((x * y).sum(axis=1), abs=1e-4)
    for (start, end, _), summary in zip(segments[:2], summaries, strict=False):
        cosines, weights = frames.rows[start:end, [19, 33]].T
        assert summary[28] == pytest.approx(np.average(cosines, weights=weights), abs=1e-4)
    with interpreted():
        plain = recognizer.judge.evidence(reading)
    assert plain.frames.rows == pytest.approx(frames.rows, abs=1e-4)
    assert plain.summaries == pytest.approx(summaries, abs=1e-4)


def test_agreement_is_the_mean_cosine_between_takes(rng):
    vectors = rng.normal(1, 1, size=(30, 2, 6))
    vectors[0, 1] = 0  # that take skips the state
    pairs = [list(combinations(normalize(vectors[at:, at]), 2)) for at in range(2)]
    expected = [np.mean([a @ b for a, b in own]) for own in pairs]
    assert _mean_cosines(vectors) == pytest.approx(expected, abs=1e-3)


def test_takes_by_one_voice_agree_best_and_one_take_says_nothing():
    data = few("0") + few("1", ("m1", "f2", "klatt"), takes=1) + few("2", takes=1)
    model = asr.train(data).model
    own, mixed, single = (model.agreement[model.hmms.topology.states([n]), 0] for n in range(3))
    assert 1 > own.mean() > mixed.mean() > 0.5
    assert not single.any()


def test_the_network_is_the_one_that_was_fitted(recognizer):
    torch = pytest.importorskip("torch")
    from network import Network, Size

    torch.manual_seed(0)
    network = Network(Size(width=32, hidden=32, head=40))
    for block in network.blocks:
        torch.nn.init.normal_(block.project.weight, std=0.1)
    torch.nn.init.normal_(network.output.weight, std=0.5)
    evidence = recognizer.judge.evidence(reading_of(recognizer, spoken("4"), spoken("18")))
    network.embed.suit(evidence.frames.rows, 0.4, 0.1)
    network.hidden.suit(evidence.summaries, 0.4, 0.1)
    inputs = evidence.frames.rows, evidence.frames.bounds, *evidence[1:]
    expected = network(*map(torch.from_numpy, inputs)).sigmoid().detach().numpy()
    beliefs = network.converted()(evidence)
    assert np.ptp(expected) > 0.3
    assert np.column_stack(beliefs[:3]) == pytest.approx(expected[:2], abs=0.03)
    assert beliefs.clear == pytest.approx(expected[2:, 0], abs=0.03)


@pytest.mark.parametrize("noise", [3e-4, 3e-2])
def test_a_clip_a_row_and_a_stream_agree(noise):
    model, differences = asr.train(few("01234", takes=2)), []
    for digit in "0123456789":
        samples = spoken(digit, 0.8, noise)
        alone, row = (model.recognize(samples, 8000, count=n, threshold=0) for n in (None, 1))
        events = list(asr.Listener(model, threshold=0).listen([samples]))
        streamed = max((event.confidence for event in events), default=0)
        differences += [abs(alone.confidence - other) for other in (row.confidence, streamed)]
    assert np.mean(differences) < 0.04
    assert max(differences) < 0.25


@pytest.mark.parametrize("options", [{}, {"anywhere": True}, {"count": (2, 3)}], ids=str)
def test_the_threshold_only_sorts_the_same_readings(options):
    model = asr.train(few("01234", takes=2))
    samples = np.concatenate([np.pad(spoken(d, 0.1, 0.02), 9000) for d in ("12", "385", "9", "40")])

    def readings(threshold):
        events, rejected = reports(model, samples, threshold=threshold, **options)
        assert all(one.confidence >= threshold for one in events)
        return len(events), sorted(
            (one.start, one.end, one.confidence) for one in events + rejected
        )

    counts, found = zip(*map(readings, (0, 0.5, 0.999)), strict=True)
    assert found[0] == found[1] == found[2]
    assert counts[0] > counts[2]


def test_a_rejected_sentence_shows_its_words_and_the_doubted_one(cli, tmp_path):
    model, sound = asr.train(few("0126", ("m1", "m2", "m4"))), spoken("1280", 0.2)
    model.save(tmp_path / "m.asr")
    soundfile.write(tmp_path / "a.wav", sound, 8000)
    command = tmp_path / "a.wav", "-m", tmp_path / "m.asr", "--count", 4
    for arguments in (["recognize"], ["listen", "--rejected"]):
        found = json.loads(cli(*arguments, *command, "--json")[1])
        assert (found["text"], found["words"], found["doubted"]) == (None, [], 2)
        assert [found["guess"][at]["word"] for at in (0, 1, 3)] == list("120")
        assert f"nearest: 1 2 {found['guess'][2]['word']}? 0" in cli(*arguments, *command)[1]


def test_a_doubt_between_words_that_mean_the_same_does_not_count(recognizer):
    """A word with a twin, which sounds exactly like it."""
    model, hmms = recognizer.model, recognizer.model.hmms
    twin = hmms.take([1])
    twin = replace(twin, topology=replace(twin.topology, words=np.array([10])))
    takes = np.vstack([model.chain_takes, model.chain_takes[1]])
    alike = np.vstack([model.agreement, model.agreement[hmms.topology.states([1])]])
    model = replace(model, words=(*model.words, "uno"), hmms=hmms.joined(twin))
    model = replace(model, chain_takes=takes, agreement=alike)

    def confidence(recognizer, rule):
        grammar = asr.Grammar(f"public <s> = {rule};")
        return recognizer.recognize(spoken("417", 0.1, 0.01), 8000, grammar=grammar).confidence

    twins = asr.Recognizer(model)
    plain = confidence(recognizer, "4 1 7 {go}")
    assert confidence(twins, "4 (1 | uno) 7 {go}") == pytest.approx(plain, abs=0.02)
    assert confidence(twins, "4 1 7") > 0.9 * plain > 0.8  # the grammar does not offer the twin
    for rule in ("4 (1 {a} | uno {b}) 7", "4 (1 | uno) 7"):
        assert confidence(twins, rule) < plain - 0.1


def test_a_row_may_outlast_the_longest_clip(recognizer, rng):
    digits = "".join(map(str, rng.integers(10, size=50)))
    listener = asr.Listener(recognizer, count=(1, None))
    (sentence,) = listener.listen(np.array_split(spoken(digits, 1.0), 100))
    assert (sentence.text, sentence.end > 70) == (" ".join(digits), True)


@pytest.mark.parametrize("options", [{}, {"count": 3}, {"count": 2, "wake": "7"}], ids=str)
def test_a_stream_accounts_for_everything_that_is_said(recognizer, options):
    parts = [spoken(digits, 0.1) for digits in ("4", "1290", "7", "35", "861")]
    parts.insert(2, spoken("58", 0)[::-1])
    events, rejected = reports(
        recognizer, np.concatenate([np.pad(x, 20_000) for x in parts]), **options
    )
    ends = np.cumsum([len(part) + 40_000 for part in parts]) / 8000
    told = {int(ends.searchsorted(one.start + 0.1)) for one in events + rejected}
    told |= {int(ends.searchsorted(one.end - 0.1)) for one in events + rejected}
    assert told == set(range(len(parts))) - ({3} if "wake" in options else set())


def test_a_stream_says_once_that_it_clips(recognizer, caplog):
    quiet = spoken("47")
    reports(recognizer, quiet / abs(quiet).max())
    assert not caplog.text
    reports(recognizer, np.clip(20 * quiet, -1, 1))
    assert caplog.text.count("the input clips") == 1
