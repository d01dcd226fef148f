"""Files as people save them, and files that are broken."""

import io
import os
import struct
import tracemalloc

import av
import numpy as np
import pytest
import scipy.io.wavfile
import soundfile
from conftest import clip

from asr.audio import load
from asr.errors import AudioError

SEVEN = clip(7)


def encoded(samples=SEVEN.samples, rate=8000, subtype=None, format="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def by_ffmpeg(container, codec):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(SEVEN.at(48000)[None], format="flt", layout="mono")
        frame.sample_rate = 48000
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def with_length(length):
    wav = encoded()
    return wav[:4] + struct.pack("<I", length) + wav[8:40] + struct.pack("<I", length) + wav[44:]


def stereo(left, right):
    hiss = np.random.default_rng(0).normal(0, 1e-3, (len(SEVEN.at(44100)), 2))
    return encoded(np.outer(SEVEN.at(44100), [left, right]) + hiss, 44100)


SAVED = {
    "pcm24.wav": lambda: encoded(SEVEN.at(48000), 48000, "PCM_24"),
    "float.wav": lambda: encoded(SEVEN.at(16000), 16000, "FLOAT"),
    "ulaw.WAV": lambda: encoded(subtype="ULAW"),
    "8-bit.wav": lambda: encoded(subtype="PCM_U8"),
    "dead-channel.wav": lambda: stereo(0, 1),
    "out-of-phase.wav": lambda: stereo(1, -1),
    "lossless.flac": lambda: encoded(format="FLAC"),
    "lossy.mp3": lambda: encoded(SEVEN.at(16000), 16000, format="MP3"),
    "opus.ogg": lambda: encoded(SEVEN.at(16000), 16000, "OPUS", "OGG"),
    "memo.m4a": lambda: by_ffmpeg("ipod", "aac"),
    "webm.wav": lambda: by_ffmpeg("webm", "libopus"),
    "zero-length.wav": lambda: with_length(0),
    "piped.wav": lambda: with_length(0xFFFFFFFF),
    "wav-named.raw": encoded,
    "-": encoded,
}
BROKEN = {
    "is empty": lambda: b"",
    "not audio": lambda: b"Dear diary,\n" * 50,
    "truncated": lambda: encoded()[:3000],
    "no samples": lambda: encoded(np.zeros(0)),
    "NaN": lambda: encoded(np.r_[SEVEN.samples, np.nan], subtype="FLOAT"),
    "absurdly large": lambda: encoded(SEVEN.samples * 1e30, subtype="FLOAT"),
    "sample rate": lambda: encoded(rate=10),
    "65 channels": lambda: encoded(np.zeros((9, 65))),
    "asr listen": lambda: encoded(np.zeros(8000 * 61)),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_saved(name, tmp_path, monkeypatch, recognizer):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(SAVED[name]())
    assert recognizer.recognize(name).word == "7"


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_its_cause(cause, tmp_path):
    (tmp_path / "x.wav").write_bytes(BROKEN[cause]())
    with pytest.raises(AudioError, match=rf"^.*x\.wav: .*{cause}.*$"):
        load(tmp_path / "x.wav")


@pytest.mark.parametrize("name", ["lossless.flac", "lossy.mp3", "opus.ogg", "memo.m4a", "webm.wav"])
def test_half_a_compressed_file_is_refused(name, tmp_path):
    whole = SAVED[name]()
    (tmp_path / name).write_bytes(whole[: len(whole) * 6 // 10])
    with pytest.raises(AudioError, match=r"truncated|damaged"):
        load(tmp_path / name)


def test_missing_files_folders_and_odd_names(tmp_path):
    for path, cause in ((tmp_path / "none.wav", "No such file"), (tmp_path, "directory")):
        with pytest.raises(AudioError, match=cause):
            load(path)
    odd = tmp_path / "caf\udce9:x.wav"
    odd.write_bytes(encoded())
    assert load(odd).rate == 8000


def test_no_descriptor_leaks(tmp_path):
    (tmp_path / "bad.wav").write_bytes(b"text")
    (tmp_path / "good.wav").write_bytes(encoded())
    before = len(os.listdir("/dev/fd"))
    for _ in range(20):
        load(tmp_path / "good.wav")
        with pytest.raises(AudioError):
            load(tmp_path / "bad.wav")
    assert len(os.listdir("/dev/fd")) <= before


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile real.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_does_not_open_other_files(playlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.wav").write_bytes(encoded())
    (tmp_path / "list.m3u8").write_text(playlist)
    with pytest.raises(AudioError, match="not audio"):
        load("list.m3u8")


def test_a_long_file_is_refused_without_reading_it(tmp_path):
    (tmp_path / "long.flac").write_bytes(encoded(np.zeros(8000 * 600), format="FLAC"))
    tracemalloc.start()
    with pytest.raises(AudioError, match="too long"):
        load(tmp_path / "long.flac")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000


def test_arrays_of_any_type_and_shape():
    pcm = np.int16(SEVEN.samples * 32768)
    for array in (pcm, np.float64(SEVEN.samples), pcm[:, None], np.column_stack([pcm, pcm])):
        assert np.allclose(load((array, 8000)).samples, SEVEN.samples)
    assert list(load((np.uint8([0, 128]), 8000)).samples) == [-1, 0]
    for array in (np.zeros((2, 8000)), [], ["a"], np.zeros((2, 2, 2)), [np.inf], 1.0):
        with pytest.raises(AudioError):
            load((array, 8000))


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_wav_formats_agree_with_scipy_or_are_refused(corpora):
    agreed = 0
    for path in (corpora / "wav-formats").rglob("*.wav"):
        try:
            ours = load(path)
        except AudioError as error:
            assert path.name in str(error)  # noqa: PT017
            continue
        if "ulaw" not in path.name:  # SciPy cannot read it
            rate, samples = scipy.io.wavfile.read(path)
            samples = samples / 2**63 if samples.dtype == np.int64 else samples
            assert ours.rate == rate
            assert np.allclose(ours.samples, load((samples, rate)).samples, atol=1e-5), path
            agreed += 1
    assert agreed >= 16
