import io
import json
import os
import select
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import soundfile
from conftest import clip, run_asr, spoken

import asr
from asr.audio import Clip, Stream
from asr.recording.recorder import Recorder
from asr.recording.word_folders import WordFolders
from asr.util.errors import AudioError


def heard(recognizer, samples, rate=8000):
    return list(asr.Listener(recognizer, rate).listen([samples]))


def wav(samples, rate=8000, subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format="WAV")
    return file.getvalue()


@pytest.mark.parametrize("noise", [0, 3e-4, 5e-3])
@pytest.mark.parametrize("pause", [0.4, 1.3])
def test_words_come_in_order_on_time(recognizer, noise, pause):
    digits, listener, events = "0123456789", asr.Listener(recognizer), []
    samples = np.append(spoken(digits, pause, noise), spoken("", 0.1, noise))
    for at in range(0, len(samples), 80):
        events += [(event, (at + 80) / 8000) for event in listener.feed(samples[at : at + 80])]
    assert "".join(event.word for event, _ in events) == digits
    lengths = np.array([clip(digit).seconds for digit in digits])
    for (event, told), end, length in zip(events, (lengths + pause).cumsum(), lengths, strict=True):
        assert event.start == pytest.approx(end - length, abs=0.2)
        assert event.end == pytest.approx(end, abs=0.2)
        assert told - min(end, event.end) <= 0.5


@pytest.mark.parametrize("rate", [8000, 44100])
def test_any_chunking_gives_the_same_events(recognizer, rate, rng):
    samples = np.outer(Clip(spoken("3141"), 8000).at(rate), [1, -0.5])
    whole = heard(recognizer, samples, rate)
    assert [event.word for event in whole] == list("3141")
    for cuts in (3, 50, 5000):
        chunks = np.split(samples, np.sort(rng.integers(len(samples), size=cuts)))
        assert list(asr.Listener(recognizer, rate).listen(chunks)) == whole


def test_words_at_the_very_ends(recognizer):
    assert [event.word for event in heard(recognizer, spoken("27")[4800:-4800])] == ["2", "7"]
    assert [event.word for event in heard(recognizer, clip(5).samples)] == ["5"]
    assert heard(recognizer, []) == []


def test_a_changing_noise_floor(recognizer, rng):
    samples = np.concatenate([spoken("12", 1, level) for level in (1e-4, 1e-2, 1e-4, 3e-3)])
    assert "".join(event.word for event in heard(recognizer, samples)) == "12" * 4
    swelling = rng.normal(size=8000 * 20) * np.geomspace(1e-4, 0.3, 8000 * 20)
    assert heard(recognizer, swelling) == []


def test_a_phrase_stays_whole():
    def phrase(digits, take):
        first, second = (clip(digit, "m1", take).samples for digit in digits)
        return np.concatenate([first, np.zeros(1200), second])  # with their own margins, 0.2 s

    model = asr.train({p: [(phrase(p, take), 8000) for take in (0, 1)] for p in ("19", "10", "90")})
    samples = np.concatenate([np.pad(phrase(p, 2), 4000) for p in ("10", "90")])
    assert [event.word for event in heard(model, samples)] == ["10", "90"]
    assert model.recognize(phrase("19", 2), 8000).word == "19"


def test_memory_stays_flat(recognizer, rng):
    listener = asr.Listener(recognizer)
    chatter = np.tile(clip(1).samples, 30)  # it never pauses
    chunks = [spoken("12"), chatter, rng.normal(0, 0.01, 80_000), np.zeros(80_000)]
    list(map(listener.feed, chunks))
    tracemalloc.start()
    held = []
    for chunk in chunks * 12:
        listener.feed(chunk)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[24:]) < 1.2 * max(held[:24]) < 7_000_000  # the audio is 14 MB


def test_a_word_is_printed_while_the_pipe_is_open(model_path):
    command = [
        sys.executable,
        "-m",
        "asr",
        "listen",
        "-",
        "--rate",
        "8000",
        "--json",
        "-m",
        model_path,
    ]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=buffered
    ) as p:
        p.stdin.write(np.int16(spoken("8") * 32767).tobytes())
        p.stdin.flush()
        assert select.select([p.stdout], [], [], 90)[0]
        event = json.loads(p.stdout.readline())
    assert event["word"] == "8"
    assert set(event) == {"word", "start", "end", "confidence"}


def test_listening_to_a_file(cli, model_path, tmp_path):
    (tmp_path / "long.wav").write_bytes(wav(spoken("42", 25)))
    lines = cli("listen", tmp_path / "long.wav", "-m", model_path)[1].splitlines()
    assert [line.split()[2] for line in lines] == ["4", "2"]


def record(folder, samples, takes):
    said = []
    blocks = iter(np.array_split(np.float32(samples), len(samples) // 160))
    Recorder(folder, ["one", "two"], takes).record(Stream(8000, blocks), said.append)
    return "\n".join(map(str, said))


def test_recording_asks_again_resumes_and_overwrites_nothing(tmp_path):
    clipped = np.clip(9 * spoken("1"), -1, 1)
    with pytest.raises(AudioError, match="audio stopped"):
        record(tmp_path, np.r_[spoken("", 3.1), spoken("121")], 2)
    (tmp_path / "one" / "take01.wav").rename(tmp_path / "one" / "take03.wav")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.wav")}
    assert len(before) == 4

    said = record(tmp_path, np.r_[spoken("", 5.5), clipped, spoken("212")], 3)
    assert said.count("Say: two   (take 2") == 3
    assert "Nothing was heard" in said
    assert "clipped" in said
    assert all(path.read_bytes() == content for path, content in before.items())
    model = asr.train(tmp_path)
    assert (model.summary.takes, model.summary.negatives) == ((3, 3), 1)
    assert [model.recognize(clip(digit, take=1)).word for digit in "12"] == ["one", "two"]


def test_without_portaudio_the_message_says_what_to_install(tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    done = run_asr("record", "words", "yes", cwd=tmp_path)
    assert done.returncode == 1
    assert b"libportaudio2" in done.stderr


@pytest.fixture
def virtual_microphone(tmp_path):
    """An ALSA device whose file plugin plays the given samples, as 44.1 kHz stereo floats."""
    if (
        sys.platform != "linux"
        or subprocess.run([sys.executable, "-c", "import sounddevice"]).returncode
    ):
        pytest.skip("needs ALSA and PortAudio (libportaudio2)")

    def plug_in(samples):
        raw = tmp_path / "voice.raw"
        raw.write_bytes(np.float32(samples).repeat(2).tobytes())
        (tmp_path / ".asoundrc").write_text(f"""
            pcm.!default {{ type file; slave.pcm null; file /dev/null; infile "{raw}" }}
        """)
        return os.environ | {"HOME": str(tmp_path)}

    return plug_in


def test_record_and_listen_through_a_sound_device(virtual_microphone, tmp_path):
    home = virtual_microphone(Clip(np.r_[spoken("", 3.5), spoken("4747", 1)], 8000).at(44100))
    done = run_asr("record", tmp_path / "words", "four", "seven", "--takes", 2, env=home)
    assert done.returncode == 0, done.stderr
    asr.train(tmp_path / "words").save(tmp_path / "m.asr")
    command = [sys.executable, "-m", "asr", "listen", "-m", tmp_path / "m.asr", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=home, bufsize=0) as process:
        words = []
        while len(words) < 4 and select.select([process.stdout], [], [], 60)[0]:
            words.append(json.loads(process.stdout.readline())["word"])
        process.terminate()
    assert words == ["four", "seven"] * 2
    missing = run_asr("listen", "--device", "no such thing", env=home)
    assert b"microphone: cannot record" in missing.stderr


def test_a_listener_can_report_what_it_rejected(recognizer):
    rejected = []
    listener = asr.Listener(recognizer, threshold=1, on_rejected=rejected.append)
    noisy = spoken("38", noise=2e-2)
    assert list(listener.listen([noisy])) == []
    assert [(one.best, one.reason) for one in rejected] == [(d, "not a known word") for d in "38"]


def phrase(digits, take=0, pause=0.0, voice="m1"):
    gap = np.zeros(int(pause * 8000), np.float32)
    return np.concatenate(
        [part for d in digits for part in (gap, clip(d, voice, take).samples)][1:]
    )


def words_in(samples, recognizer, **options):
    events = asr.Listener(recognizer, 8000, **options).listen([np.pad(samples, 4000)])
    return [getattr(event, "text", None) or event.word for event in events]


def babble(seconds):
    """Speech backwards, which is none of the words."""
    return np.resize(phrase("5885")[::-1], int(seconds * 8000))


def test_a_command_stands_alone_unless_asked_otherwise(recognizer):
    talk = np.concatenate([babble(1.5), clip(7).samples, babble(1.5)])
    assert words_in(talk, recognizer) == []
    assert "7" in words_in(talk, recognizer, anywhere=True)
    assert words_in(phrase("724"), recognizer) == list("724")


@pytest.mark.parametrize("pause", [0, 1.5])
def test_commands_count_only_just_after_the_wake_word(recognizer, pause):
    rejected, quiet = [], np.zeros(8000 * 6)
    said = [phrase("2"), quiet, babble(1), phrase("741", pause=pause), quiet, phrase("9")]
    found = words_in(np.concatenate(said), recognizer, wake="7", on_rejected=rejected.append)
    assert found == ["4", "1"]
    assert [one.best for one in rejected if one.reason == "no wake word"] == ["2", "9"]
    assert words_in(np.concatenate(said), recognizer, wake="7", threshold=0)[-1] == "1"


def test_sentences_in_a_stream(recognizer):
    quiet = np.zeros(8000 * 5)
    said = np.concatenate([phrase("412"), quiet, phrase("90"), quiet, phrase("305", pause=2.5)])
    assert words_in(said, recognizer, count=3) == ["4 1 2", "3 0 5"]
    assert words_in(said, recognizer, count=(2, 9)) == ["4 1 2", "9 0", "3 0"]
    assert words_in(phrase("7412"), recognizer, count=3, wake="7") == ["4 1 2"]


def test_a_sentence_that_cannot_go_on_is_reported_at_once(recognizer):
    listener = asr.Listener(recognizer, grammar=asr.Grammar("public <a> = 4 (1 | 2 {two}) ;"))
    (sentence,) = listener.feed(np.pad(phrase("42"), (4000, 4800)))
    assert (sentence.text, sentence.tags) == ("4 2", ["two"])
    assert sentence.start == pytest.approx(0.5, abs=0.15)


PHRASES = "74", "7419", "7410", "0123456789876543"
ENDS_IT = pytest.mark.xfail(reason="with cepstra, a stream's pause ends the phrase", strict=True)
HURRIED = pytest.mark.xfail(reason="with cepstra, 16 digits that lack their pauses are rejected")


@cache
def phrase_model(features):
    takes = {p: [(phrase(p, take, 0.1 + 0.2 * take), 8000) for take in (0, 1)] for p in PHRASES}
    return asr.train(takes, features=features)


def phrases_with(pause):
    return [phrase(text, 2, min(pause, 3.2 / len(text))) for text in PHRASES]


@pytest.mark.parametrize("features", ["learned", "mfcc"])
@pytest.mark.parametrize("pause", [0.05, 0.8])
def test_phrases_with_pauses_that_begin_alike(features, pause):
    found = phrase_model(features).recognize_many((one, 8000) for one in phrases_with(pause))
    assert tuple(result.word for result in found) == PHRASES


@pytest.mark.parametrize(
    ("features", "pause"),
    [
        ("learned", 0.05),
        ("learned", 0.8),
        pytest.param("mfcc", 0.05, marks=HURRIED),
        pytest.param("mfcc", 0.8, marks=ENDS_IT),
    ],
)
def test_the_same_phrases_in_a_stream(features, pause):
    found = [words_in(one, phrase_model(features)) for one in phrases_with(pause)]
    assert found == [[text] for text in PHRASES]


def test_a_phrase_is_recorded_in_one_take(tmp_path):
    samples = np.r_[spoken("", 3.5), spoken("741", 0.9), spoken("", 2)]
    blocks = iter(np.array_split(np.float32(samples), len(samples) // 160))
    Recorder(tmp_path, ["seven four one"], 1).record(Stream(8000, blocks), print)
    (path,) = (tmp_path / "seven four one").iterdir()
    assert 2.8 < soundfile.info(path).duration < 4


def test_two_recorders_in_one_folder_lose_no_take(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda n: WordFolders(tmp_path).add("x", clip(n % 10)), range(40)))
    assert len(set(paths)) == len(list((tmp_path / "x").iterdir())) == 40
    assert [soundfile.info(p).frames for p in paths] == [
        len(clip(n % 10).samples) for n in range(40)
    ]


@pytest.mark.parametrize("word", ["con", "NUL.txt", "com1", "why?", "a:b", "end.", "é" * 200])
def test_names_that_windows_forbids_are_refused_at_once(cli, tmp_path, word):
    status, _, err = cli("record", tmp_path / "words", "fine", word)
    assert (status, "cannot name a folder" in err, list(tmp_path.iterdir())) == (1, True, [])


def test_microphone_errors_name_their_cause(virtual_microphone, tmp_path, cli):
    done = run_asr("listen", env=virtual_microphone(np.zeros(44100 * 5)))
    assert (done.returncode, b"only zeros" in done.stderr) == (1, True)
    (tmp_path / "sounddevice.py").write_text("raise Exception('PulseAudio: Connection refused')")
    done = run_asr("record", "words", "yes", cwd=tmp_path)
    assert done.stderr.splitlines()[-1].startswith(b"asr: microphone: no sound server")
    for option, cause in ((["--threshold", 2], "threshold must"), (["--wake", "hey"], "wake word")):
        assert cause in cli("listen", *option)[2]


def test_an_unplugged_microphone_ends_listening(tmp_path):
    """As in PortAudio on ALSA, the read never returns, and neither does anything after it."""
    (tmp_path / "sounddevice.py").write_text("""
import atexit, time, numpy
PortAudioError = RuntimeError
query_devices = lambda *_: {"default_samplerate": 8000, "max_input_channels": 1}
_exit_handler = atexit.register(lambda: time.sleep(1000))
class InputStream:
    def __init__(self, *_): self.left = 20
    def start(self): pass
    def close(self): time.sleep(1000)
    def read(self, frames):
        self.left -= 1
        time.sleep(0 if self.left else 1000)
        return numpy.random.normal(0, 1e-3, (frames, 1)), False
""")
    done = run_asr("listen", cwd=tmp_path)
    assert (done.returncode, b"Is it unplugged?" in done.stderr) == (1, True)


@pytest.mark.parametrize("options", [{}, {"anywhere": True}, {"count": (1, 20)}, {"wake": "4"}])
def test_a_change_of_model_at_any_moment_loses_and_repeats_no_word(recognizer, options):
    sound = np.concatenate([spoken("2"), spoken("4727272727272", 0.12), spoken("", 2)])

    def words(*parts):
        listener, heard = asr.Listener(recognizer, **options), []
        for at, part in enumerate(parts):
            heard += (listener.switch(recognizer) if at else []) + listener.feed(part)
        return [getattr(one, "text", None) or one.word for one in heard + listener.flush()]

    expected = words(sound)
    assert len("".join(expected)) > 8
    for cut in range(3000, len(sound), 7000):
        assert words(sound[:cut], sound[cut:]) == expected, cut
