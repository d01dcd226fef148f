"""Adapting must not cost what a model knew, nor let it grow without bound."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from conftest import DIGITS, clip, few

import asr
from asr.audio import load
from asr.corpus import SYNTHESIZED, UNKNOWN, Utterance, read_corpus
from asr.decoding import FILLER
from asr.model.file import to_bytes
from asr.training.adapt import MOST_ADDED
from asr.training.recipes import recipe_for
from asr.util.container import unpack
from asr.util.errors import CorpusError

FAMILIES = ["gmm", "semicontinuous", "discrete"]
FRONT_ENDS = ["learned", "mfcc"]


@pytest.fixture(scope="module")
def digits():
    """Every synthesized digit, as (sound, digit, voice)."""
    return [(load(path), *path.stem.split("_")[:2]) for path in sorted(DIGITS.glob("*/*.wav"))]


def share_right(recognizer, takes):
    results = recognizer.recognize_many([take[0] for take in takes])
    return np.mean([result.word == take[1] for result, take in zip(results, takes, strict=True)])


def assert_keeps(adapted, base):
    """The background, the trained chains and the verifier are the same to the last bit."""
    old, new = base.model, adapted.model
    hmms = new.hmms.take(range(len(old.hmms.topology)))
    owners = old.hmms.topology.words
    same = replace(old, hmms=replace(hmms, topology=replace(hmms.topology, words=owners)))
    assert to_bytes(same) == to_bytes(old)
    assert [(*new.words, UNKNOWN)[word] for word in hmms.topology.words] == [
        (*old.words, UNKNOWN)[word] for word in owners
    ]
    after = unpack(to_bytes(new))
    for name, value in unpack(to_bytes(old)).items():
        if name.startswith(("verifier.", "chain_takes", "agreement")):
            assert np.array_equal(
                after[name][: len(value)] if np.ndim(value) else after[name], value
            )


def chains_of(recognizer, word):
    return len(recognizer.model.hmms.topology.chains(word))


@pytest.mark.parametrize("emission", FAMILIES)
@pytest.mark.parametrize("features", FRONT_ENDS)
def test_random_adaptations_keep_the_old_words_and_a_bounded_file(digits, features, emission):
    rng = np.random.default_rng([FRONT_ENDS.index(features), FAMILIES.index(emission)])
    old, new, others = map(list, np.split(rng.permutation(list("0123456789")), [5, 7]))
    voices = rng.permutation(sorted({voice for *_, voice in digits})).tolist()
    test = [take for take in digits if take[1] in old]
    takes = [take for take in test if take[2] in voices[:3]]
    base = model = asr.train(takes, features=features, emission=emission)
    before, trained = share_right(base, test), len(base.model.hmms.topology)
    most_fillers = max(MOST_ADDED, recipe_for(base.model.front_end).filler_chains)
    for _ in range(8):
        voice, words = rng.choice(voices), rng.choice(old + new, rng.integers(1, 8), replace=False)
        takes = [take for take in digits if take[1] in words and take[2] == voice]
        unknown = [(sound, UNKNOWN) for sound, digit, _ in digits if digit in others]
        takes += [unknown[at] for at in rng.choice(len(unknown), rng.integers(8), replace=False)]
        model = asr.adapt(model, takes, jobs=1)
        assert share_right(model, test) >= before - 0.01
        assert max(chains_of(model, word) for word in range(len(model.words))) <= 1 + MOST_ADDED
        assert chains_of(model, FILLER) <= most_fillers
    assert_keeps(model, base)
    # Only chains make the file larger, and an added one weighs about as much as a trained one.
    leaves = unpack(to_bytes(base.model))
    own = ("emissions", "topology", "chain_takes", "agreement")
    chain_bytes = sum(np.asarray(leaves[n]).nbytes for n in leaves if n.startswith(own)) / trained
    most_chains = len(old) * MOST_ADDED + len(new) * (1 + MOST_ADDED) + most_fillers
    assert len(to_bytes(model.model)) - len(to_bytes(base.model)) < most_chains * chain_bytes


@pytest.mark.parametrize(("features", "most"), [("learned", 24), ("mfcc", 5)])
def test_unknown_takes_replace_only_added_ones(features, most):
    base = model = asr.train([*few("01"), (clip(9), UNKNOWN)], features=features)
    takes = [(sound, UNKNOWN) for sound, *_ in few("23456", ("f2",), takes=1)]
    sizes = []
    for _ in range(7):
        model = asr.adapt(model, takes, jobs=1)
        sizes.append(len(to_bytes(model.model)))
    assert (chains_of(model, FILLER), model.model.added_chains) == (1 + most, most)
    assert sizes[-1] == pytest.approx(sizes[-2], rel=0.002)
    assert_keeps(model, base)
    assert [model.recognize(sound).word for sound, _ in takes] == [None] * 5


def test_the_built_in_model_keeps_its_trained_chains(tmp_path):
    base = model = asr.load()
    for voice in ("m1", "m2", "m4", "f1", "f2", "m6", "m1"):
        asr.adapt(model, few("0", (voice,), takes=1), jobs=1).save(tmp_path / "m.asr")
        model = asr.load(tmp_path / "m.asr")
    assert chains_of(model, 0) == chains_of(base, 0) + MOST_ADDED
    assert_keeps(model, base)


def test_a_word_that_adapting_taught_keeps_its_first_chain():
    base = model = asr.adapt(asr.train(few("01")), few("2"))
    for _ in range(MOST_ADDED + 2):
        model = asr.adapt(model, few("2", takes=1), jobs=1)
    assert chains_of(model, 2) == 1 + MOST_ADDED
    assert_keeps(model, base)


@pytest.mark.parametrize("emission", FAMILIES)
def test_a_new_word_leaves_the_old_words_scores(emission):
    base = asr.train(few("012"), emission=emission)
    adapted = asr.adapt(base, few("7", ("f1",)))
    for sound in map(clip, "012"):
        assert adapted.recognize(sound).scores[:3] == pytest.approx(
            base.recognize(sound).scores, abs=0.05
        )


def test_a_chain_pays_half_its_lead_unless_every_word_has_the_voice(tmp_path):
    base, takes = asr.train(few("012"), augmentation=False), few("1", ("f2",))
    asr.adapt(base, takes).save(tmp_path / "m.asr")
    paying = asr.load(tmp_path / "m.asr")
    free = asr.Recognizer(replace(paying.model, hmms=replace(paying.model.hmms, handicaps=0.0)))
    old, paid, full = (
        sum(model.recognize(sound).scores[1] for sound, *_ in takes)
        for model in (base, paying, free)
    )
    assert (paid - old) / (full - old) == pytest.approx(0.5, abs=0.05)

    assert not asr.adapt(base, few("012", ("f2",))).model.hmms.chain_handicaps.any()
    typed = [Utterance(*take, variant=SYNTHESIZED) for take in few("02", ("m2",))]
    assert asr.adapt(base, takes + typed).model.hmms.chain_handicaps[3:].all()


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_real_takes_of_some_words_do_not_steal_typed_ones(corpora, tmp_path):
    real = {}
    for take in read_corpus(corpora / "commands" / "train.csv").utterances:
        real.setdefault(take.word, []).append(take)
    asr.synthesize(tmp_path, list(real))
    base, words = asr.train(tmp_path), sorted(real)
    heard, unheard = words[::2], words[1::2]
    adapted = asr.adapt(base, [take for word in heard for take in real[word][:2]])
    for group, least_gain in ((heard, 0), (unheard, -0.01)):
        test = [take for word in group for take in real[word][-100:]]
        assert share_right(adapted, test) >= share_right(base, test) + least_gain


def test_noise_alone_is_refused(rng):
    noise = (rng.normal(0, 0.1, 16000), 8000), "_background_noise_"
    with pytest.raises(CorpusError, match="nothing to adapt to"):
        asr.adapt(asr.train(few("01")), [noise])
