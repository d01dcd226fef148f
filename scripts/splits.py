"""The corpora's splits, and the noisy clips and streams that are made from them."""

import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from asr.audio import Clip, load, open_audio
from asr.corpus import UNKNOWN, Utterance, read_corpus

Utterances = list[Utterance]
Fold = tuple[Utterances, Utterances]  # for training, for testing
NAMES = ["fsdd", "fsdd-unseen", "fsdd-three", "fsdd-noisy", "commands", "arabic", "mandarin-three"]
TASKS = [
    "own-fsdd",
    "own-mandarin",
    "family-fsdd",
    "family-mandarin",
    "few-commands",
    "many-commands",
]
NEAR_MISSES = "phrases", "rhymes", "near-mandarin"
NEAR_WORDS = {
    "yuyin": "yuyan",
    "zhongguo": "zonggong",
    "beijing-city": "beijing-background",
    "shanghai": "shanghang",
    "fudan": "fandian",
}
DISTURBED = "own-fsdd", "own-mandarin", "family-mandarin", "few-commands"
DISTURBANCES = "room", "noise", "talk"
PINYIN = {
    "shuzi": "shu4 zi4",
    "yuyin": "yu3 yin1",
    "shibie": "shi2 bie2",
    "zhongguo": "zhong1 guo2",
    "beijing-city": "bei3 jing1",
    "shanghai": "shang4 hai3",
    "fudan": "fu4 dan4",
}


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


@cache
def no_words(name: str, rate: int) -> np.ndarray:
    """A long recording that holds no command."""
    with open_audio(corpora() / "no-words" / f"{name}.opus") as stream:
        return Clip(np.concatenate(list(stream.blocks)).ravel(), stream.rate).at(rate)


def take_number(utterance: Utterance) -> int:
    return int(Path(utterance.source).stem.rpartition("_")[2])


def fsdd_speakers() -> Iterator[Fold]:
    """The other five speakers' clips, and one speaker's own."""
    everyone = part("fsdd/train") + part("fsdd/test")
    for speaker in sorted({u.speaker for u in everyone}):
        yield tuple([u for u in everyone if (u.speaker == speaker) == own] for own in (False, True))


def by_speaker(utterances: Utterances) -> list[Utterances]:
    speakers = sorted({u.speaker for u in utterances})
    return [[u for u in utterances if u.speaker == speaker] for speaker in speakers]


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


def speech_level(samples: np.ndarray) -> float:
    """The RMS of the samples above a tenth of the peak, so that pauses do not count."""
    return float(np.sqrt(np.mean(samples[abs(samples) >= 0.1 * abs(samples).max()] ** 2)))


def disturbed(utterance: Utterance, kind: str, rng: np.random.Generator) -> Utterance:
    """With 0.4 s added at each end: in a room with noise 15 dB down, or in noise or talk at 10."""
    from scipy.signal import fftconvolve

    word, rate = load(utterance.source)
    word = np.pad(word, round(0.4 * rate))
    if kind == "room":
        responses = sorted((corpora() / "rooms").glob("*.flac"))
        response = load(responses[rng.integers(len(responses))]).at(rate)
        word = fftconvolve(word, response)[abs(response).argmax() :][: len(word)]
    other = no_words("talk", rate) if kind == "talk" else noises(rate)[rng.integers(3)]
    other = other[rng.integers(len(other) - len(word)) :][: len(word)]
    gain = speech_level(word) / (speech_level(other) if kind == "talk" else other.std())
    gain *= 10 ** (-(15 if kind == "room" else 10) / 20)
    return utterance._replace(source=(word + gain * other, rate))


def by_telephone(utterance: Utterance) -> Utterance:
    """Only 300 to 3400 Hz, at 8 kHz."""
    from scipy.signal import butter, sosfilt

    band = butter(4, [300, 3400], "bandpass", fs=8000, output="sos")
    return utterance._replace(source=(sosfilt(band, load(utterance.source).at(8000)), 8000))


def strangers() -> tuple[Utterances, Utterances]:
    """Speech Commands' test speakers: their digits, and their other words."""
    named = [
        u._replace(word=Path(u.source).name.split("_")[0]) for u in part("commands/other-test")
    ]
    digits = "zero one two three four five six seven eight nine".split()
    everyone = part("commands/test") + named
    return (
        [u._replace(word=str(digits.index(u.word))) for u in everyone if u.word in digits],
        [u._replace(word=UNKNOWN) for u in everyone if u.word not in digits],
    )


def loud_span(clip: Clip) -> tuple[int, int]:
    """From the first to the last 10 ms within 30 dB of the loudest, and well above the quietest."""
    hop = clip.rate // 100
    frames = clip.samples[: len(clip.samples) // hop * hop].reshape(-1, hop)
    powers = frames.var(axis=1)
    least = np.clip(8 * np.quantile(powers, 0.1), 1e-3 * powers.max(), 4e-3 * powers.max())
    loud = np.flatnonzero(powers > least)
    return hop * int(loud[0]), hop * int(loud[-1] + 1)


def trimmed(clip: Clip) -> np.ndarray:
    return clip.samples[slice(*loud_span(clip))]


def stream(
    utterances: Utterances,
    rate: int,
    bed: np.ndarray,
    decibels: float,
    seconds: float = 120,
    pauses: tuple[float, float] = (0.6, 2),
) -> tuple[np.ndarray, list[tuple[str, float, float]]]:
    """Words at one level with pauses between, over the `bed` so many decibels down.

    Also returns each word with its start and end in seconds.
    """
    rng, parts, said, length = np.random.default_rng(0), [], [], 0
    while length < seconds * rate:
        utterance = utterances[rng.integers(len(utterances))]
        word = trimmed(Clip(load(utterance.source).at(rate), rate))
        parts += [np.zeros(int(rng.uniform(*pauses) * rate)), word / word.std()]
        length += len(parts[-2]) + len(word)
        said.append((utterance.word, (length - len(word)) / rate, length / rate))
    speech = np.concatenate([*parts, np.zeros(rate)])
    bed = np.resize(np.roll(bed, -rng.integers(len(bed))), len(speech))
    return np.float32(0.05 * (speech + bed / bed.std() * 10 ** (-decibels / 20))), said


def before_talk(
    utterances: Utterances, rate: int
) -> tuple[np.ndarray, list[tuple[str, float, float]]]:
    """As `stream`, but each word runs straight into 1.5 s of talk at its own level."""
    rng, parts, said = np.random.default_rng(0), [], []
    for utterance in utterances:
        word = trimmed(Clip(load(utterance.source).at(rate), rate))
        talk = no_words("talk", rate)[rng.integers(1400 * rate) :][: 2 * rate]
        talk = trimmed(Clip(talk, rate))[: rate * 3 // 2]
        start = 1 + sum(map(len, parts)) / rate
        said.append((utterance.word, start, start + len(word) / rate))
        parts += [np.zeros(rate), word / word.std(), talk / talk.std()]
    speech = np.concatenate([*parts, np.zeros(rate)])
    return np.float32(0.05 * (speech + rng.normal(0, 0.01, len(speech)))), said


def wake_word(name: str) -> list[Fold]:
    """Each speaker's five takes of one word, and their others."""
    word = {"zero": "0", "seven": "7"}.get(name, name)
    if word != name:
        own = [u for u in part("fsdd/train") if u.word == word and take_number(u) < 25]
        return [first_takes(one, 5) for one in by_speaker(own)]
    return [
        tuple([u for u in own if u.word == word] for own in fold) for fold in five_takes("mandarin")
    ]


def folds(name: str) -> list[Fold]:
    if name == "fsdd-unseen":
        return list(fsdd_speakers())
    if name == "fsdd-three":
        return [first_takes(own, 3) for _, own in fsdd_speakers()]
    if name == "mandarin-three":
        return [
            ([u for u in own if take_number(u) <= 3], [u for u in own if take_number(u) > 3])
            for own in by_speaker(part("mandarin/all"))
        ]
    if name == "fsdd-noisy":
        rng = np.random.default_rng(0)
        return [(part("fsdd/train"), [in_noise(u, rng) for u in part("fsdd/test") * 5])]
    return [(part(f"{name}/train"), part(f"{name}/test"))]


def five_takes(corpus: str) -> list[Fold]:
    """Each speaker's five takes of a few words; and their other takes, and other words."""
    if corpus == "fsdd":
        everyone, words, chosen = (
            part("fsdd/train") + part("fsdd/test"),
            list("01234"),
            range(5, 10),
        )
        everyone = [u for u in everyone if take_number(u) < 20]
    else:
        everyone, words, chosen = part("mandarin/all"), PINYIN, range(1, 6)
        mandarin = {u.word for u in everyone if take_number(u) > 4}  # English has four takes
        everyone = [u for u in everyone if u.word in words or u.word not in mandarin]
    return [
        (
            [u for u in own if u.word in words and take_number(u) in chosen],
            [u for u in own if u.word in words and take_number(u) not in chosen]
            + [u._replace(word=UNKNOWN) for u in own if u.word not in words],
        )
        for own in by_speaker(everyone)
    ]


def task(name: str) -> list[Fold]:
    """A task whose tests hold other words too, labelled as unknown."""
    kind, corpus = name.split("-")
    if corpus == "commands":
        others = [u._replace(word=UNKNOWN) for u in part("commands/other-test")]
        names = ["train"] if kind == "many" else ["few-1", "few-2", "few-3"]
        return [(part(f"commands/{one}"), part("commands/test") + others) for one in names]
    own = five_takes(corpus)
    if kind == "own":
        return own
    return [(fold[0], [u for other in own if other is not fold for u in other[1]]) for fold in own]


def phrases() -> Iterator[Fold]:
    """Three phrases of four digits for each speaker; and the same with one digit wrong."""
    rng = np.random.default_rng(0)

    def said(digits: list[int], takes: range, label: str, own: Utterances) -> Utterance:
        options = [[u for u in own if u.word == str(d) and take_number(u) in takes] for d in digits]
        parts = [trimmed(load(one[rng.integers(len(one))].source)) for one in options]
        return Utterance((np.concatenate(parts), 8000), label)

    for _, own in fsdd_speakers():
        train, test = [], []
        for row in rng.integers(10, size=(3, 4)).tolist():
            label, new = " ".join(map(str, row)), int(rng.integers(10))
            changes = [(at, (row[at] + rng.integers(1, 10)) % 10) for at in [*range(4)] * 2]
            wrong = [[*row[:at], digit, *row[at + 1 :]] for at, digit in changes]
            wrong += [row[1:], row[:-1], *([*row[:at], new, *row[at:]] for at in (1, 3))]
            train += [said(row, range(n, n + 1), label, own) for n in range(5, 10)]
            test += [said(row, range(10, 50), label, own) for _ in range(5)]
            test += [said(digits, range(10, 50), UNKNOWN, own) for digits in wrong]
        yield train, test


def stammered(utterance: Utterance) -> Utterance:
    """Its first 0.15 s is said three times, with 0.1 s between."""
    clip = load(utterance.source)
    word, gap = trimmed(clip), np.zeros(clip.rate // 10, np.float32)
    start = word[: round(0.15 * clip.rate)]
    return utterance._replace(source=(np.concatenate([start, gap, start, gap, word]), clip.rate))


def wake_clips() -> Iterator[Fold]:
    """The first five clips of each word that home devices caught, and the rest."""
    for folder in sorted((corpora() / "wake").iterdir()):
        own = [Utterance(str(path), folder.name) for path in sorted(folder.iterdir())]
        yield own[:5], own[5:]


def orders(decibels: float | None = None) -> Iterator[tuple[Clip, dict[str, str]]]:
    """Coffee orders with their slots; over household noise whose peak is so much lower."""
    folder, rng = corpora() / "sentences", np.random.default_rng(0)
    for name, slots in json.loads((folder / "orders.json").read_text()).items():
        samples, rate = load(folder / name)
        if decibels is not None:
            noise = noises(rate)[rng.integers(3)]
            noise = noise[rng.integers(len(noise) - len(samples)) :][: len(samples)]
            gain = np.sqrt(_peak_power(samples, rate) / _peak_power(noise, rate))
            samples = samples + noise * gain * 10 ** (-decibels / 20)
        yield Clip(np.float32(samples), rate), slots


def _peak_power(samples: np.ndarray, rate: int) -> float:
    """In any eighth of a second."""
    size = rate // 8
    return (samples[: len(samples) // size * size].reshape(-1, size) ** 2).mean(axis=1).max()


def slots_of(tags: list[str]) -> dict[str, str]:
    """An amount belongs to the value of the tag after it."""
    slots, amount = {}, ""
    for name, value in (tag.split("=") for tag in tags):
        if name != "amount":
            slots[name] = amount + value
        amount = f"{value} " if name == "amount" else ""
    return slots


def near_misses(name: str) -> list[Fold]:
    """Tasks whose other words are nearly the model's: `phrases`, `rhymes` or `near-mandarin`."""
    if name == "phrases":
        return list(phrases())
    if name == "rhymes":
        everyone, rng = part("rhymes/all"), np.random.default_rng(0)
        words = set(map(rng.choice, np.reshape(sorted({u.word for u in everyone}), (-1, 6))))
        return [
            (
                [u for u in everyone if u.word in words and u.speaker != own[0].speaker],
                [u if u.word in words else u._replace(word=UNKNOWN) for u in own],
            )
            for own in by_speaker(everyone)
        ]
    return [
        (
            [u for u in own if u.word in NEAR_WORDS and take_number(u) <= 5],
            [u for u in own if u.word in NEAR_WORDS and take_number(u) > 5]
            + [u._replace(word=UNKNOWN) for u in own if u.word in NEAR_WORDS.values()],
        )
        for own in by_speaker(part("mandarin/all"))
    ]
