"""Rebuild data/synthesized-digits with espeak-ng. No test voice is a training voice."""

import io
import subprocess
from pathlib import Path

import numpy as np
import soundfile

from asr.audio.clip import Clip

FOLDER = Path(__file__).parent.parent / "data" / "synthesized-digits"
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
RATE = 8000
PARTS = {
    "train": (
        3,
        [
            "en-us+m1",
            "en-us+f1",
            "en-gb+m2",
            "en-gb+f2",
            "en-us+m4",
            "en-us+f4",
            "en-gb-x-rp+m6",
            "en-us+klatt",
        ],
    ),
    "test": (2, ["en-us+m3", "en-gb+f3", "en-us+m7"]),
}


def espeak(text: str, voice: str, rng: np.random.Generator) -> Clip:
    """One take, at a random speed and pitch."""
    speed, pitch = str(rng.integers(135, 200)), str(rng.integers(30, 70))
    command = ["espeak-ng", "--stdout", "-z", "-v", voice, "-s", speed, "-p", pitch, text]
    sound = subprocess.run(command, capture_output=True, check=True).stdout
    return Clip(*soundfile.read(io.BytesIO(sound), dtype="float32"))


def main() -> None:
    rng = np.random.default_rng(0)
    for part, (takes, voices) in PARTS.items():
        (FOLDER / part).mkdir(parents=True, exist_ok=True)
        for voice in voices:
            for digit, text in enumerate(DIGITS):
                for take in range(takes):
                    samples = np.pad(espeak(text, voice, rng).at(RATE), 200)
                    # A little hiss, as any microphone adds.
                    samples = 0.7 * samples + rng.normal(scale=3e-4, size=len(samples))
                    name = f"{digit}_{voice.partition('+')[2]}_{take}.wav"
                    soundfile.write(FOLDER / part / name, samples, RATE, "PCM_16")


if __name__ == "__main__":
    main()
