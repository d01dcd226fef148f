import shutil

import numpy as np
import pytest
import soundfile
from conftest import clip, run_asr

import asr
from asr.recording import espeak
from asr.recording.recorder import Recorder
from asr.recording.synthesis import speak
from asr.recording.word_folders import WordFolders
from asr.util.errors import CorpusError

needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")


@needs_espeak
def test_typed_words_train_and_are_never_tested(cli, tmp_path):
    assert "Added 8" in cli("synthesize", tmp_path, "seven", "2=two", "--takes", 4)[1]
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.wav")}
    assert len(asr.synthesize(tmp_path, {"seven": "seven", "2": "two"}, takes=6)) == 4
    assert all(path.read_bytes() == content for path, content in before.items())
    assert len({path.read_bytes() for path in tmp_path.rglob("*.wav")}) == 12
    model = asr.train(tmp_path)
    assert [model.recognize(clip(digit)).word for digit in "275"] == ["2", "seven", None]
    with pytest.raises(CorpusError, match="synthesized"):
        asr.evaluate(model, tmp_path)

    for word, digit, take in [(w, d, t) for w, d in (("2", 2), ("seven", 7)) for t in range(2)]:
        soundfile.write(tmp_path / word / f"take{take}.wav", *clip(digit, "m1", take))
    model = asr.train(tmp_path)
    assert (model.rate, model.summary.takes, model.summary.synthesized) == (8000, (8, 8), 12)
    assert asr.evaluate(model, tmp_path).total == asr.crossval(tmp_path).total == 4


@needs_espeak
def test_the_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in ("-w out.wav", "$(touch x); y", "<audio src='x'/>", "\x01 5S"):
        assert speak(text, "en", 0).seconds > 0.3
    assert np.array_equal(speak("[[h@l]]", "en", 0).samples, speak("  h@l  ", "en", 0).samples)
    assert list(tmp_path.iterdir()) == []


@needs_espeak
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a", "--language", "zzzz"], "no language"),
        (["a", "--language", "../x"], "no language"),
        (["a", "b=..."], "no sound"),
        (["a/b"], "cannot name"),
        (["a", "да"], "'en-us' cannot read д, а in 'да'"),
        (["a", "b=ναι"], "cannot read ν, α, ι"),
        (["你好"], "cannot read 你, 好"),
        (["نعم"], "cannot read ن, ع, م"),
        (["電気をつけて", "--language", "ja"], "cannot read 電, 気 in"),
        (["denki", "--language", "ja"], "in kana"),
    ],
)
def test_bad_input_writes_nothing(cli, tmp_path, arguments, cause):
    assert cause in cli("synthesize", tmp_path / "words", *arguments)[2]
    assert list(tmp_path.iterdir()) == []


@needs_espeak
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "café TV, 20°C"),
        ("fr", "à ce weekend"),
        ("es", "¿qué?"),
        ("ru", "в тв"),
        ("ja", "でんき コーヒー"),
        ("cmn", "打开，ni3 hao3"),
        ("ar", "مرحبا"),
    ],
)
def test_a_voice_reads_its_own_language(language, text):
    assert speak(text, language, 0).seconds > 0.3


@needs_espeak
@pytest.mark.parametrize("language", ["cmn", "zh", "zh-CN"])
def test_mandarin_is_not_read_as_english(language):
    phonemes = espeak.run(["-q", "-x", "-v", espeak.voice_of(language)], "你好")
    assert phonemes.split() == ["n'i35_|", "X'Au214_|"]


@needs_espeak
@pytest.mark.parametrize(("language", "voice"), [("en-gb", "en"), ("fr-fr", "fr"), ("pt-PT", "pt")])
def test_every_name_of_a_language_gets_varied_voices(language, voice):
    assert espeak.voice_of(language) == voice
    man, woman = (espeak.speak("ma", f"{voice}+{variant}", 150, 50) for variant in ("m1", "f2"))
    assert not np.array_equal(man.samples, woman.samples)


@needs_espeak
@pytest.mark.parametrize(("text", "language"), [("deux", "en"), ("two", "fr")])
def test_another_text_or_language_replaces_the_sound(tmp_path, caplog, text, language):
    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    folders = WordFolders(tmp_path)
    real = folders.add("2", speak("two", "en", 9)).read_bytes()
    asr.synthesize(tmp_path, {"2": "two"}, takes=3)
    before = contents(tmp_path / "2")
    made = asr.synthesize(tmp_path, {"2": text}, language, takes=2)
    assert list(folders.takes("2")) == ["synthesized01.wav", "synthesized02.wav", "take01.wav"]
    assert soundfile.read(made[0])[0] == pytest.approx(speak(text, language, 0).samples, abs=1e-4)
    (removal,) = folders.removals()
    assert contents(folders.trash / removal.name / "2") | {"take01.wav": real} == before
    assert "moved 3 earlier synthesized takes of '2'" in caplog.text

    folders.restore(removal.name)  # they change places, and are still known for what they say
    assert contents(tmp_path / "2") == before
    assert asr.synthesize(tmp_path, {"2": "two"}, takes=3) == []


@needs_espeak
def test_labels_with_identical_takes_get_a_note(tmp_path, caplog):
    asr.synthesize(tmp_path, ["right", "write", "left"], takes=2)
    asr.train(tmp_path, emission="discrete", features="mfcc")
    (note,) = [text for text in caplog.messages if "identical" in text]
    assert note.startswith("the labels right, write share 2 identical takes")


def test_without_espeak_it_says_what_to_install(tmp_path):
    done = run_asr("synthesize", tmp_path, "yes", env={"PATH": str(tmp_path)})
    assert (done.returncode, b"apt install espeak-ng" in done.stderr) == (1, True)


def test_synthesized_takes_do_not_stand_in_for_recorded_ones(tmp_path):
    asr.synthesize(tmp_path, ["yes"], takes=3)
    assert Recorder(tmp_path, ["yes"], 2).missing == [("yes", 1), ("yes", 2)]
