import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import asr
from asr.audio import load
from asr.cli import main

ROOT = Path(__file__).parent.parent
DIGITS = ROOT / "data" / "synthesized-digits"
TRACE_IMPORTS = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("ASR_CORPORA"):
        pytest.skip("needs real recordings: set ASR_CORPORA")
    return Path(os.environ["ASR_CORPORA"])


@pytest.fixture(scope="session")
def recognizer():
    return asr.train(DIGITS / "train")


@pytest.fixture(scope="session")
def model_path(recognizer, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "digits.asr"
    recognizer.save(path)
    return path


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    from browsers import launched

    with launched(request.param) as running:
        yield running


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, and returns its status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["asr", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    return run


def clip(digit, voice="m3", take=0):
    """A synthesized digit, by default in a voice that `recognizer` has not heard."""
    return load(next(DIGITS.glob(f"*/{digit}_{voice}_{take}.wav")))


def few(digits="0123", voices=("m1",), takes=3):
    """A small corpus in memory."""
    return [(clip(d, v, t), d, v) for d in digits for v in voices for t in range(takes)]


def spoken(digits, pause=0.6, noise=3e-4):
    """Digits with pauses around them, over a little hiss."""
    gap = np.zeros(int(pause * 8000), np.float32)
    samples = np.concatenate([gap, *(part for d in digits for part in (clip(d).samples, gap))])
    return samples + np.random.default_rng(0).normal(0, noise, len(samples)).astype(np.float32)


def run_asr(*arguments, **options):
    """Runs the command in a new process."""
    command = [sys.executable, "-m", "asr", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=120, **options)
