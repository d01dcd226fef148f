import os
import signal
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
import safetensors.numpy
from conftest import DIGITS, ROOT, clip, few, run_asr

import asr
from asr.model import file as model_file
from asr.util.container import pack, unpack
from asr.util.errors import ModelError, OutputError

posix = pytest.mark.skipif(os.name == "nt", reason="needs signals, links or permissions")


@pytest.mark.parametrize("emission", ["gmm", "semicontinuous", "discrete"])
def test_a_saved_model_is_the_same_model(emission, tmp_path):
    model = asr.train([(sound, f"é {word}\n") for sound, word, _ in few()], emission=emission)
    model.save(tmp_path / "m")
    loaded = asr.load(tmp_path / "m")
    assert (loaded.words, loaded.settings, loaded.summary) == (
        model.words,
        model.settings,
        model.summary,
    )
    assert loaded.recognize(clip(1)).scores == pytest.approx(
        model.recognize(clip(1)).scores, abs=1e-3
    )
    assert model_file.to_bytes(loaded.model) == (tmp_path / "m").read_bytes()


def rewritten(path, name, change):
    """A changed model file with a correct checksum."""
    leaves = unpack(path.read_bytes())
    return pack(leaves | {name: change(leaves[name])})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda p: b"", "not a model"),
        (lambda p: b"\x80\x04a pickle", "not a model"),
        (lambda p: safetensors.numpy.save({"weights": np.ones(3)}), "not a model"),
        (lambda p: p.read_bytes()[:-100], "damaged"),
        (lambda p: p.read_bytes()[:-5000] + b"x" + p.read_bytes()[-4999:], "checksum"),
        (lambda p: rewritten(p, "version", lambda _: 4), "newer"),
        (lambda p: rewritten(p, "handicaps", lambda a: a - 1), "handicaps is out of range"),
        (lambda p: rewritten(p, "added_chains", lambda _: 10), "added_chains is out of range"),
        (lambda p: rewritten(p, "words", lambda _: ["a"]), "do not match"),
        (lambda p: rewritten(p, "front_end.analyzer.rate", lambda _: 10**9), "rate"),
        (lambda p: rewritten(p, "topology.edges.frames", lambda _: 0), "frames is out of range"),
        (lambda p: rewritten(p, "topology.sizes", lambda a: a + 1), "transitions has the wrong"),
        (lambda p: rewritten(p, "emissions.components", lambda a: a * 2), "Gaussians"),
        (lambda p: rewritten(p, "emissions.0.means", lambda a: a * np.nan), "means is out of"),
        (lambda p: rewritten(p, "emissions.0.variances", lambda a: -a), "variances is out of"),
        (lambda p: rewritten(p, "front_end.analyzer.filterbank", lambda a: a[:, :9]), "filterbank"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(model_path, tmp_path, damage, cause):
    (tmp_path / "bad.asr").write_bytes(damage(model_path))
    with pytest.raises(ModelError, match=rf"bad\.asr: .*{cause}"):
        asr.load(tmp_path / "bad.asr")


@posix
def test_only_a_model_is_overwritten(recognizer, tmp_path):
    (tmp_path / "take.wav").write_bytes(b"RIFF")
    for path in (tmp_path / "take.wav", tmp_path, tmp_path / "none" / "m.asr"):
        with pytest.raises(OutputError):
            recognizer.save(path)
    assert (tmp_path / "take.wav").read_bytes() == b"RIFF"
    real, link = tmp_path / "real.asr", tmp_path / "link.asr"
    asr.load().save(real)
    real.chmod(0o600)
    link.symlink_to(real)
    recognizer.save(link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert asr.load(real).summary == recognizer.summary


def test_a_full_disk_keeps_the_previous_model(model_path, tmp_path):
    resource = pytest.importorskip("resource")

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (tmp_path / "m.asr").write_bytes(model_path.read_bytes())
    done = run_asr("train", DIGITS / "test", "-o", tmp_path / "m.asr", preexec_fn=limit_file_size)
    assert done.returncode == 1
    assert b"m.asr: cannot write" in done.stderr
    assert (tmp_path / "m.asr").read_bytes() == model_path.read_bytes()
    assert os.listdir(tmp_path) == ["m.asr"]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_signal_while_writing_keeps_the_previous_model(model_path, tmp_path, name):
    stop = signal.Signals[name]
    (tmp_path / "m.asr").write_bytes(model_path.read_bytes())
    # A background job inherits an ignored SIGINT.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += f"import asr, os; os.fsync = lambda _: os.kill(os.getpid(), {stop})\n"
    code += "asr.load().save('m.asr')"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True).returncode
        == -stop
    )
    assert (tmp_path / "m.asr").read_bytes() == model_path.read_bytes()


def test_a_model_that_would_not_open_is_not_written(recognizer, tmp_path):
    model = recognizer.model
    broken = replace(model, chain_takes=np.nan * model.chain_takes)
    with pytest.raises(ModelError, match="would not open"):
        asr.Recognizer(broken).save(tmp_path / "m.asr")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "name",
    [
        "front_end.analyzer.framing.pre_emphasis",
        "front_end.levelling.floor",
        "front_end.compression.root",
        "verifier.output.bias",
    ],
)
def test_constants_come_from_the_file(name, tmp_path):
    """So two models with different ones can be open at once."""
    first, path = asr.train(few(), features="mfcc"), tmp_path / "m.asr"
    first.save(path)
    before = first.recognize(clip(9)).as_dict()
    path.write_bytes(rewritten(path, name, lambda value: value / 2))
    assert asr.load(path).recognize(clip(9)).as_dict() != before
    assert first.recognize(clip(9)).as_dict() == before


@pytest.mark.parametrize("name", ["v1-gmm-mfcc", "v2-textbook", "today's"])
def test_a_new_setting_breaks_no_file(name, model_path, monkeypatch):
    @dataclass(frozen=True)
    class Later(asr.Settings):
        dither: int = 7

    path = model_path if name == "today's" else ROOT / "tests" / "fixtures" / f"{name}.asr"
    before = asr.load(path)
    monkeypatch.setattr(model_file, "Settings", Later)
    after = asr.load(path)
    assert vars(after.settings) == vars(before.settings) | {"dither": 7}
    assert after.recognize(clip(1)).as_dict() == before.recognize(clip(1)).as_dict()
