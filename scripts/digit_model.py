"""Build the built-in digit model from FSDD and synthesized voices. See models/README.md.

    python scripts/digit_model.py FSDD_MANIFESTS_FOLDER WORK_FOLDER MODEL

Needs espeak-ng and flite on the path, and downloads three Piper voices. Synthesized takes are
kept in WORK_FOLDER, and reused.
"""

import io
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from synthesize_digits import DIGITS, RATE, espeak

import asr
from asr.audio import Clip

Voice = Callable[[str, np.random.Generator], Clip]
ACCENTS = ["en-us", "en-gb", "en-gb-x-rp", "en-gb-scotland", "en-029"]
VARIANTS = ["m1", "m3", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "Annie", "linda"]
PIPER = {
    "ljspeech": ("en/en_US/ljspeech/medium/en_US-ljspeech-medium", 40),
    "john": ("en/en_US/john/medium/en_US-john-medium", 25),
    "cori": ("en/en_GB/cori/high/en_GB-cori-high", 20),
}


def any_espeak(text: str, rng: np.random.Generator) -> Clip:
    return espeak(text, f"{rng.choice(ACCENTS)}+{rng.choice(VARIANTS)}", rng)


def flite(name: str, text: str, rng: np.random.Generator) -> Clip:
    stretch = f"duration_stretch={rng.uniform(0.85, 1.3)}"
    command = ["flite", "-voice", name, "--setf", stretch, "-t", text, "-o", "/dev/stdout"]
    sound = subprocess.run(command, capture_output=True, check=True).stdout
    return Clip(*soundfile.read(io.BytesIO(sound), dtype="float32"))


def piper(voice: PiperVoice, text: str, rng: np.random.Generator) -> Clip:
    config = SynthesisConfig(length_scale=rng.uniform(0.9, 1.3), noise_scale=0.8)
    chunk = next(iter(voice.synthesize(text + rng.choice([".", "!", "?", ","]), config)))
    return Clip(chunk.audio_float_array, chunk.sample_rate)


def voices() -> Iterator[tuple[str, Voice, int]]:
    """Each voice's name, the voice, and its takes of each digit."""
    yield "espeak", any_espeak, 25
    for name, takes in (("slt", 20), ("awb", 10), ("rms", 10), ("kal16", 10)):
        yield name, partial(flite, name), takes
    for name, (path, takes) in PIPER.items():
        model, config = (
            hf_hub_download("rhasspy/piper-voices", path + end) for end in (".onnx", ".onnx.json")
        )
        yield name, partial(piper, PiperVoice.load(model, config)), takes


def synthesize(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for name, voice, takes in voices():
        for take, digit in np.ndindex(takes, 10):
            if not (path := folder / f"{digit}_{name}_{take}.wav").exists():
                samples, rate = voice(DIGITS[digit], rng)
                # Played faster or slower, a voice belongs to someone smaller or larger.
                samples = Clip(samples, round(rate * rng.uniform(0.9, 1.15))).at(RATE)
                soundfile.write(path, 0.7 * samples / abs(samples).max(), RATE, "PCM_16")


if __name__ == "__main__":
    fsdd, work, output = map(Path, sys.argv[1:])
    synthesize(work)
    asr.train([fsdd / "train.csv", fsdd / "test.csv", work]).save(output)
