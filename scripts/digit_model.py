"""Build the built-in digit model. See models/README.md.

    python scripts/digit_model.py SPEECHOCEAN762_FOLDER MODEL

Needs ASR_CORPORA, and espeak-ng and flite on the path.
"""

import io
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from splits import part
from synthesize_digits import DIGITS, espeak

import asr
from asr.audio import Clip
from asr.corpus import UNKNOWN, Utterance, read_corpus
from asr.training.chains import owners_of

SPELLINGS = {name: str(digit) for digit, name in enumerate(DIGITS)} | {"oh": "0"}
# Common words that are near a digit. Each gets a chain, which then stands for other speech.
OTHERS = "no go yes up down on off right left stop what hey".split()
ACCENTS = ["en-us", "en-gb", "en-gb-x-rp", "en-gb-scotland", "en-029"]
VARIANTS = ["m1", "m3", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "Annie", "linda"]
VOICES = {"espeak": 8, "slt": 6, "awb": 3, "rms": 3, "kal16": 2}  # takes of each word
LEARNERS = "-learners"  # they speak slowly, so their digits get chains of their own
COMMAND_TAKES = 100  # it has only some of the digits, which must not outweigh the others


def flite(text: str, voice: str, rng: np.random.Generator) -> Clip:
    stretch = f"duration_stretch={rng.uniform(0.85, 1.3)}"
    command = ["flite", "-voice", voice, "--setf", stretch, "-t", text, "-o", "/dev/stdout"]
    sound = subprocess.run(command, capture_output=True, check=True).stdout
    return Clip(*soundfile.read(io.BytesIO(sound), dtype="float32"))


def synthesized() -> Iterator[Utterance]:
    rng = np.random.default_rng(0)
    for text in [*SPELLINGS, *OTHERS]:
        for voice in (voice for voice, takes in VOICES.items() for _ in range(takes)):
            if voice == "espeak":
                samples, rate = espeak(text, f"{rng.choice(ACCENTS)}+{rng.choice(VARIANTS)}", rng)
            else:
                samples, rate = flite(text, voice, rng)
            # Played faster or slower, a voice belongs to someone smaller or larger.
            clip = Clip(samples, round(rate * rng.uniform(0.9, 1.15)))
            yield Utterance(clip, text if text == "oh" else SPELLINGS.get(text, text), voice)


def strings(speechocean: Path) -> Iterator[Utterance]:
    """Its rows of digits."""
    for one in read_corpus([speechocean / "train", speechocean / "test"]).utterances:
        if set(names := [name.lower() for name in one.text]) <= set(SPELLINGS):
            text = tuple(f"{name}{LEARNERS}" for name in names)
            yield one._replace(word=" ".join(text), text=text)


def commands() -> Iterator[Utterance]:
    """Some of Speech Commands' training speakers: digits, other commands, and other words."""
    taken = Counter[str]()
    for one in sorted(part("commands/train"), key=lambda one: one.speaker):
        taken[one.word] += 1
        if taken[one.word] <= COMMAND_TAKES:
            yield one._replace(word=SPELLINGS.get(one.word, one.word))
    for one in part("commands/other-train"):
        word = Path(one.source).name.partition("_")[0]
        yield one._replace(word=SPELLINGS.get(word, word))


def merged(recognizer: asr.Recognizer) -> asr.Recognizer:
    """With the chains of "oh" under 0, and those of the other words as filler."""
    model, words = recognizer.model, tuple("0123456789")
    names = (word.removesuffix(LEARNERS) for word in model.words)
    labels = [SPELLINGS.get(name, name if name in words else UNKNOWN) for name in names]
    topology = replace(
        model.hmms.topology, words=owners_of(labels, words)[model.hmms.topology.words]
    )
    counts = list(zip(labels, model.summary.takes, strict=True))
    *takes, others = (sum(n for own, n in counts if own == label) for label in (*words, UNKNOWN))
    return asr.Recognizer(
        replace(
            model,
            words=words,
            spellings=SPELLINGS,
            hmms=replace(model.hmms, topology=topology),
            summary=replace(model.summary, takes=tuple(takes), negatives=others),
        )
    )


def build(speechocean: Path) -> asr.Recognizer:
    real = [
        *part("fsdd/train"),
        *part("fsdd/test"),
        *part("connected/train"),
        *strings(speechocean),
    ]
    return merged(asr.train([*real, *commands(), *synthesized()]))


if __name__ == "__main__":
    build(Path(sys.argv[1])).save(sys.argv[2])
