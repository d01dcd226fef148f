"""The corpora's splits, and the noisy clips and streams that are made from them."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from asr.audio import Clip, load
from asr.corpus import Utterance, read_corpus

Utterances = list[Utterance]
Fold = tuple[Utterances, Utterances]  # for training, for testing
NAMES = ["fsdd", "fsdd-unseen", "fsdd-three", "fsdd-noisy", "commands", "arabic"]
STRANGERS = {"zero": "0", "one": "1", "five": "5", "eight": "8"}


def corpora() -> Path:
    if not os.environ.get("ASR_CORPORA"):
        sys.exit("Set ASR_CORPORA to the folder of corpora: see docs/benchmarks.md")
    return Path(os.environ["ASR_CORPORA"])


@cache
def part(name: str) -> Utterances:
    return read_corpus(corpora() / f"{name}.csv").utterances


@cache
def noises(rate: int) -> list[np.ndarray]:
    return [load(path).at(rate) for path in sorted((corpora() / "noise").glob("*.flac"))]


def take_number(utterance: Utterance) -> int:
    return int(Path(utterance.source).stem.rpartition("_")[2])


def fsdd_speakers() -> Iterator[Fold]:
    """The other five speakers' clips, and one speaker's own."""
    everyone = part("fsdd/train") + part("fsdd/test")
    for speaker in sorted({u.speaker for u in everyone}):
        yield tuple([u for u in everyone if (u.speaker == speaker) == own] for own in (False, True))


def first_takes(utterances: Utterances, count: int) -> Fold:
    """`count` takes from number 5 on, and the rest."""
    chosen = range(5, 5 + count)
    return tuple([u for u in utterances if (take_number(u) in chosen) == x] for x in (True, False))


def in_noise(utterance: Utterance, rng: np.random.Generator) -> Utterance:
    """0.25 to 1 s added at each end, and household noise 10 dB below the word throughout."""
    word, rate = load(utterance.source)
    padded = np.pad(word, rng.integers(rate // 4, rate, 2))
    noise = noises(rate)[rng.integers(3)]
    noise = noise[rng.integers(len(noise) - len(padded)) :][: len(padded)]
    return utterance._replace(source=(padded + noise * word.std() / noise.std() / 10**0.5, rate))


def by_telephone(utterance: Utterance) -> Utterance:
    """Only 300 to 3400 Hz, at 8 kHz."""
    from scipy.signal import butter, sosfilt

    band = butter(4, [300, 3400], "bandpass", fs=8000, output="sos")
    return utterance._replace(source=(sosfilt(band, load(utterance.source).at(8000)), 8000))


def strangers() -> Utterances:
    """The digits among the commands, which the built-in model never trained on."""
    everyone = part("commands/train") + part("commands/test")
    return [u._replace(word=STRANGERS[u.word]) for u in everyone if u.word in STRANGERS]


def stream(
    utterances: Utterances, noise: list[np.ndarray], rng: np.random.Generator, seconds: float = 600
) -> tuple[Clip, Utterances, list[float]]:
    """Clips at one level with pauses of 0.4 to 2 s, over noise 20 dB down.

    Also returns the clips used, and when each ends.
    """
    parts, used, ends, length = [], [], [], 0
    while length == 0 or ends[-1] < seconds:
        used.append(utterances[rng.integers(len(utterances))])
        word, rate = load(used[-1].source)
        parts += [np.zeros(int(rng.uniform(0.4, 2) * rate)), 0.05 * word / word.std()]
        length += len(parts[-2]) + len(word)
        ends.append(length / rate)
    speech = np.concatenate([*parts, np.zeros(rate)])
    bed = np.resize(np.concatenate([0.005 * n / n.std() for n in noise]), len(speech))
    return Clip((speech + bed).astype(np.float32), rate), used, ends


def word_errors(said: list[str], heard: list[str]) -> int:
    """Substitutions, deletions and insertions."""
    row = list(range(len(heard) + 1))
    for word in said:
        previous, row = row, [row[0] + 1]
        for at, other in enumerate(heard):
            row.append(min(previous[at] + (word != other), previous[at + 1] + 1, row[-1] + 1))
    return row[-1]


def folds(name: str) -> list[Fold]:
    if name == "fsdd-unseen":
        return list(fsdd_speakers())
    if name == "fsdd-three":
        return [first_takes(own, 3) for _, own in fsdd_speakers()]
    if name == "fsdd-noisy":
        rng = np.random.default_rng(0)
        return [(part("fsdd/train"), [in_noise(u, rng) for u in part("fsdd/test") * 5])]
    return [(part(f"{name}/train"), part(f"{name}/test"))]
