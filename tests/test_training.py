import numpy as np
import pytest
import soundfile
from conftest import DIGITS, clip, few

import asr
from asr.audio import Clip
from asr.corpus import read_corpus
from asr.model import file as model_file
from asr.util.container import pack, shipped, unpack
from asr.util.errors import CorpusError, SettingsError

FAMILIES = ["gmm", "semicontinuous", "discrete"]


def to_bytes(recognizer):
    return model_file.to_bytes(recognizer.model)


def topology(recognizer):
    return recognizer.model.hmms.topology


@pytest.mark.parametrize("emission", FAMILIES)
@pytest.mark.parametrize("features", ["learned", "mfcc", "lpc"])
def test_every_family_and_front_end_learns(emission, features):
    model = asr.train(DIGITS / "train", emission=emission, features=features)
    assert asr.evaluate(model, DIGITS / "test").accuracy >= 0.9
    assert model.summary.history[-1] > model.summary.history[0]
    assert ((topology(model).transitions > 0) == topology(model).allowed).all()


@pytest.mark.parametrize("emission", FAMILIES)
def test_only_the_seed_changes_the_model(emission):
    data = few(voices=("m1", "f1"))
    same = to_bytes(asr.train(data, emission=emission, jobs=1))
    assert to_bytes(asr.train(data[::-1], emission=emission, jobs=3)) == same
    other = asr.train(data, emission=emission, seed=1)
    assert (
        topology(other).transitions != topology(asr.train(data, emission=emission)).transitions
    ).any()


@pytest.mark.parametrize("emission", FAMILIES)
def test_one_take_a_word(emission):
    model = asr.train(few(takes=1), emission=emission)
    assert [model.recognize(clip(d, "m1", 2)).word for d in "0123"] == list("0123")


def test_one_word():
    model = asr.train(few("6"))
    assert model.recognize(clip(6, "m1", 2)).word == "6"
    assert model.recognize(np.random.default_rng(0).normal(size=8000), 8000).word is None


@pytest.mark.parametrize(
    "options",
    [
        {"states": 1},
        {"states": 100},
        {"mixtures": 64},
        {"emission": "discrete", "codebook_size": 1},
        {"emission": "discrete", "codebook_size": 1500},
        {"emission": "semicontinuous", "codebook_size": 7, "states": 2},
    ],
)
def test_extreme_sizes_stay_finite(options):
    model = asr.train(few("01", takes=1), **options)
    assert (topology(model).sizes == options.get("states", topology(model).sizes)).all()
    assert np.isfinite(model.recognize(clip(0)).scores).all()
    assert 0 <= model.recognize(clip(0)).confidence <= 1


@pytest.mark.parametrize(
    "options",
    [
        {"states": 0},
        {"states": 10**9},
        {"states": 2.5},
        {"seed": -1},
        {"emission": "x"},
        {"jobs": 0},
    ],
)
def test_options_out_of_range(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        asr.train(few(), **options)


def test_sizes_follow_the_data(recognizer):
    long = Clip(np.concatenate([clip(7).samples, clip(0).samples]), 8000)
    model = asr.train({"long": [long], "short": [clip(2)]})
    assert topology(model).sizes[0] > topology(model).sizes[1]
    assert (
        model.model.hmms.emissions.sizes[1:].max() < recognizer.model.hmms.emissions.sizes[1:].min()
    )


@pytest.mark.parametrize(
    ("rates", "chosen"), [([44100] * 3, 16000), ([8000, 8000, 48000], 8000), ([11025] * 3, 11025)]
)
def test_the_rate_comes_from_mixed_recordings(tmp_path, rates, chosen):
    for digit in "012":
        for take, (rate, end) in enumerate(zip(rates, ("wav", "FLAC", "ogg"), strict=True)):
            samples = np.tile(clip(digit, "m1", take).at(rate)[:, None], take + 1)
            soundfile.write(tmp_path / f"{digit}_m1_{take}.{end}", samples, rate)
    model = asr.train(tmp_path)
    assert model.rate == chosen
    assert [model.recognize(clip(digit, "m2")).best for digit in "012"] == list("012")


def test_unusable_takes_are_named_and_left_out(tmp_path, caplog, rng):
    (tmp_path / "broken.wav").write_text("no")
    soundfile.write(tmp_path / "mute.wav", np.zeros(8000), 8000)
    soundfile.write(tmp_path / "hiss.wav", rng.normal(0, 0.01, 16000), 8000)
    bad = [(tmp_path / f"{name}.wav", "0", "m1") for name in ("broken", "mute", "hiss", "gone")]
    with_bad, without = (unpack(to_bytes(asr.train(few() + more))) for more in (bad, []))
    assert with_bad.pop("summary.digest") != without.pop("summary.digest")  # it counts all files
    assert pack(with_bad) == pack(without)
    assert all(path.name in caplog.text for path, _, _ in bad)
    with pytest.raises(CorpusError, match=r"no usable take of the word lost .*mute\.wav"):
        asr.train([*few(), (tmp_path / "mute.wav", "lost")])


def test_negatives_are_never_vocabulary_and_help_to_reject():
    voices = ("m1", "f1", "m2", "f2")
    others = [(sound, "_unknown_") for sound, _, _ in few("456", voices)]
    wobble = np.sin(2000 * np.arange(8000 * 70) / 8000) * (np.arange(8000 * 70) % 4000 < 2500)
    noise = [((wobble, 8000), "_background_noise_"), ((np.zeros(999), 8000), "_silence_")]
    # The learned front end is all but sure of these words without any help.
    data = few(voices=voices)
    plain, taught = (asr.train(data + extra, features="mfcc") for extra in ([], others + noise))
    assert taught.words == tuple("0123")
    assert taught.summary.negatives == len(others) + 1
    before, after = (
        np.mean([model.recognize(clip(digit)).confidence for digit in "456"])
        for model in (plain, taught)
    )
    assert after < min(before, 0.2)
    assert [taught.recognize(clip(digit)).word for digit in "0123"] == list("0123")
    with pytest.raises(CorpusError, match="no word to learn"):
        asr.train(others)


@pytest.mark.parametrize("emission", FAMILIES)
def test_adapting_to_a_voice_and_adding_words(emission, tmp_path):
    base = asr.train(few("0345", ("m1", "m2", "m4"), takes=2), emission=emission)
    before = to_bytes(base)
    takes = [*few("012345", ("f1",), takes=2), (clip(9), "_unknown_")]
    asr.adapt(base, takes).save(tmp_path / "new.asr")
    adapted = asr.load(tmp_path / "new.asr")
    assert to_bytes(base) == before
    assert adapted.words == tuple("012345")
    assert adapted.summary.takes == (8, 2, 2, 8, 8, 8)
    found = [adapted.recognize(clip(d, "f1", 2)) for d in "012345"]
    assert [one.best for one in found] == list("012345")
    # With a codebook that was made for other words, new ones from two takes stay in doubt.
    assert all(one.word for one in found if emission == "gmm" or one.best in base.words)
    assert "".join(adapted.recognize(clip(d, "m1", 2)).word for d in "0345") == "0345"
    heard = clip(3, "f1", 2)
    assert adapted.recognize(heard).scores[3] > base.recognize(heard).scores[1]


def test_check_finds_planted_faults(tmp_path):
    soundfile.write(tmp_path / "mute.wav", np.zeros(8000), 8000)
    soundfile.write(tmp_path / "loud.wav", np.clip(4 * clip(1).samples, -1, 1), 8000)
    soundfile.write(tmp_path / "twin.flac", clip(2, "m1").samples, 8000)
    soundfile.write(tmp_path / "wrong.wav", clip(6).samples, 8000)
    planted = {
        "gone.wav": "0",
        "mute.wav": "0",
        "loud.wav": "1",
        "twin.flac": "2",
        "wrong.wav": "3",
    }
    clean = read_corpus(DIGITS / "train").utterances
    found = asr.check(clean + [(tmp_path / name, word) for name, word in planted.items()])
    kinds = ["unreadable", "silent", "clipped", "duplicated", "mislabelled"]
    assert [(p.path, p.kind) for p in found.problems] == [
        (str(tmp_path / name), kind) for name, kind in zip(planted, kinds, strict=True)
    ]
    assert "sounds like 6" in found.problems[-1].message
    assert (found.words["0"], found.words["9"], found.speakers["m1"]) == (26, 24, 30)


def test_the_same_takes_give_the_same_bytes_wherever_their_arrays_lie(rng):
    first, litter = to_bytes(asr.train(few("01"))), []
    for _ in range(6):
        litter += [np.empty(size) for size in rng.integers(1, 60, 200)][::2]
        assert to_bytes(asr.train(few("01"))) == first


@pytest.mark.parametrize(
    "options", [{"mixtures": 64}, {"emission": "discrete", "codebook_size": 8192}]
)
def test_sizes_shrink_to_what_the_takes_support(options, caplog):
    model = asr.train(few(takes=2), **options)
    assert "more than the takes support" in caplog.text
    assert len(to_bytes(model)) < 200_000 + shipped("encoder.safetensors").stat().st_size
    assert [model.recognize(clip(d, "m1", 2)).word for d in "0123"] == list("0123")


@pytest.mark.parametrize("emission", ["discrete", "semicontinuous"])
def test_a_model_still_opens_after_many_adaptations(emission, tmp_path):
    model = asr.train(few("01"), emission=emission)
    for _ in range(30):
        model = asr.adapt(model, few("01", ("f1",), takes=2), jobs=1)
    model.save(tmp_path / "m.asr")
    assert asr.load(tmp_path / "m.asr").recognize(clip(1, "f1", 2)).word == "1"


def test_tuning_refuses_to_lose_a_word():
    with pytest.raises(CorpusError, match="no usable take of the word lost"):
        asr.tune([*few(), *[((np.zeros(8000), 8000), "lost")] * 3], [asr.Settings()])


def test_every_way_to_train_keeps_to_the_speech_commands_lists(tmp_path):
    for digit, word in enumerate(["no", "yes"]):
        (tmp_path / word).mkdir()
        for number, voice in enumerate(["m1", "m2", "f1", "f2"]):
            soundfile.write(tmp_path / word / f"{number:08}_nohash_0.wav", *clip(digit, voice))
    (tmp_path / "testing_list.txt").write_text(
        "no/00000000_nohash_0.wav\nyes/00000000_nohash_0.wav"
    )
    (tmp_path / "validation_list.txt").write_text("yes/00000001_nohash_0.wav\n")
    for data in (tmp_path, [tmp_path / "no", tmp_path / "yes"], list(tmp_path.glob("*/*.wav"))):
        model = asr.train(data)
        assert model.summary.takes == (3, 2)
        assert asr.evaluate(model, data).total == 2
    assert asr.tune(tmp_path, [asr.Settings()]).recognizer.summary.takes == (3, 2)


@pytest.mark.parametrize("options", [{}, {"features": "mfcc", "emission": "discrete"}])
def test_features_kept_on_disk_give_the_same_model(options, monkeypatch):
    in_memory = to_bytes(asr.train(few(), **options))
    monkeypatch.setattr("asr.training.examples.MOST_CELLS", 0)
    assert to_bytes(asr.train(few(), **options)) == in_memory
