"""Sound that is made or altered: synthesized voices, claps, knocks, whistles and odd noises."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scenes import Scenes
from scipy import signal
from speech import faded
from tokens import Tokens

from asr.features.learned import RATE, Learned
from asr.parallel import ordered_map
from asr.recording import espeak

VARIANTS = "m1 m2 m3 m5 m7 f1 f2 f3 f5 klatt klatt3 Annie linda".split()
WORDS, SYLLABLES, VOICES_OF_A_WORD, TAKES = 100, 30, 3, 6
PLAYERS, CONTOURS = 30, 5
DECAYS = 0.003, 0.007, 0.012, 0.025, 0.04  # seconds: from a click to a knock
NOISES, NOISE_SECONDS, VOICE_FRAMES = 8000, 1.5, 8


def add_synthesized(tokens: Tokens, rng: np.random.Generator) -> None:
    """English words with their nearest, and Mandarin syllables in every tone.

    They stand for the recorded takes of someone who always says a word in much the same way.
    """
    texts = {one.key: one.text for one in tokens.groups["cv-en", "en"]}
    counts = Counter(one.key for one in tokens.groups["cv-en", "en"] if one.text)
    common = [key for key, _ in counts.most_common(1500) if len(key) > 1]
    pairs = [
        [near for near, *_ in process.extract(key, common, scorer=Levenshtein.distance, limit=2)]
        for key in rng.choice(common, WORDS, replace=False)
    ]
    _add_sets(tokens, "en", "en-us", pairs, texts, rng)
    pinyin = {one.key: one.text for one in tokens.groups["cmn last", "cmn"] if one.text.isascii()}
    tones = ([stem + tone for tone in "1234"] for stem in sorted({key[:-1] for key in pinyin}))
    sets = [keys for keys in tones if all(map(pinyin.get, keys))]
    _add_sets(tokens, "cmn", espeak.voice_of("cmn"), rng.choice(sets, SYLLABLES), pinyin, rng)


def _add_sets(
    tokens: Tokens,
    language: str,
    voice: str,
    sets: Iterable[Sequence[str]],
    texts: dict[str, str],
    rng: np.random.Generator,
) -> None:
    """A few variants of the voice say all the keys of each set."""
    wanted = [
        (str(key), str(variant), *manner)
        for keys in sets
        for variant in rng.choice(VARIANTS, VOICES_OF_A_WORD, replace=False)
        for key in keys
        for manner in rng.integers((125, 35), (190, 65), (TAKES, 2)).tolist()
    ]
    clips = ordered_map(
        lambda w: espeak.speak(texts[w[0]], f"{voice}+{w[1]}", *w[2:]), wanted, None
    )
    for (key, variant, *_), clip in zip(wanted, clips, strict=True):
        tokens.add(("synthesized", language), key, texts[key], variant, clip.samples)


def add_sounds(tokens: Tokens, rng: np.random.Generator) -> None:
    for player in range(PLAYERS):
        pitch, colour = np.exp(rng.uniform(np.log(700), np.log(2200))), rng.integers(1 << 30)
        for _ in range(2 * TAKES):
            made = {f"burst {n}": _burst(colour + n, decay, rng) for n, decay in enumerate(DECAYS)}
            made |= {f"whistle {n}": _whistle(pitch, n, rng) for n in range(CONTOURS)}
            for name, samples in made.items():
                samples, span = np.pad(samples, RATE // 5), RATE // 5 + np.array([0, len(samples)])
                samples += 1e-3 * samples.std() * rng.standard_normal(len(samples))
                key = 3 * tokens.letter(name)
                tokens.add(("sounds", ""), key, name, f"p{player}", samples, span.tolist())


def like_voices(scenes: Scenes, rng: np.random.Generator) -> list[np.ndarray]:
    """The tenth of many noises that the encoder most takes for speech. Few others hold a word."""
    noises = [scenes.other("noise", round(NOISE_SECONDS * RATE)) for _ in range(NOISES)]
    noises = [faded(one[:: rng.choice([1, -1])]) for one in noises]
    front_end = Learned.at(RATE)
    vectors = front_end.extract(front_end.analyzer.clips(noises).powers).vectors
    most = [np.convolve(front_end.speech(own), np.ones(VOICE_FRAMES)).max() for own in vectors]
    return [noises[at] for at in np.argsort(most)[-NOISES // 10 :]]


def _burst(colour: int, decay: float, rng: np.random.Generator) -> np.ndarray:
    """Noise that rings at one pitch, and dies away."""
    timbre, time = np.random.default_rng(colour), np.arange(rng.uniform(0.2, 0.4) * RATE) / RATE
    angle = 2 * np.pi * np.exp(timbre.uniform(5.7, 8.2) + rng.normal(0, 0.05)) / RATE
    ring, echo = 1 - 10 ** timbre.uniform(-2, -0.3), max(timbre.uniform(-0.1, 0.1), 0)
    envelope = np.exp(-time / decay / rng.uniform(0.8, 1.25)) + echo * np.exp(-time / 0.1)
    noise = rng.standard_normal(len(time)) * envelope
    return signal.lfilter([1], [1, -2 * ring * np.cos(angle), ring**2], noise)


def _whistle(pitch: float, contour: int, rng: np.random.Generator) -> np.ndarray:
    shape = np.random.default_rng(contour)
    knots = shape.normal(0, 0.3, 3) + rng.normal(0, 0.035, 3)
    places = np.linspace(0, 1, round(shape.uniform(0.3, 0.7) * rng.uniform(0.8, 1.25) * RATE))
    hertz = pitch * np.exp(np.interp(places, [0, rng.uniform(0.4, 0.6), 1], knots))
    tone = np.sin(2 * np.pi * hertz.cumsum() / RATE) + rng.normal(0, 0.02, len(places))
    return tone * np.minimum(8 * places * (1 - places), 1)
