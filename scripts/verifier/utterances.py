"""What a model is given to hear: its words, what is nearly its words, and everything else."""

from collections.abc import Iterator

import disturb
import numpy as np
from scenes import Scenes
from speech import Speech, cut, faded, hesitation, in_turn, joined, pause, stammered
from tokens import Token
from vocabulary import Term, Vocabulary

from asr.features.learned import RATE

# How often each is said. These are the priors that the verifier's probabilities rest on.
KINDS = {
    "word": 0.47,
    "stammered": 0.03,
    "hesitant": 0.02,
    "other": 0.22,
    "near": 0.14,
    "partial": 0.04,
    "extended": 0.05,
    "two": 0.03,
}
PHRASE_KINDS = KINDS | {"other": 0.1, "near": 0.16, "partial": 0.11, "extended": 0.08}
CONTEXTS = {"alone": 0.28, "after talk": 0.12, "in talk": 0.22, "over talk": 0.23, "in a row": 0.15}
TALK_DECIBELS = 4, 20  # by which talk in the background is weaker
DISTURBED_SHARE, OWN_SHARE, KNOCK_SHARE = 0.5, 0.55, 0.06
TELEVISION = 0.1, (3, 9)  # of the disturbed: its share, and the decibels that it is weaker by


class Utterances:
    def __init__(
        self, words: Vocabulary, talk: list[list[Token]], scenes: Scenes, rng: np.random.Generator
    ) -> None:
        self._words, self._talk, self._scenes, self._rng = words, talk, scenes, rng
        self._keys = set(map("".join, words.terms))

    def choice(self, chances: dict[str, float]) -> str:
        return str(self._rng.choice(list(chances), p=list(chances.values())))

    def kind(self, term: Term) -> str:
        return self.choice(PHRASE_KINDS if len(term) > 1 else KINDS)

    def speaker(self, term: Term) -> str | None:
        words, others = self._words, self._words.listeners(term)
        if words.voice == "own" and (not others or self._rng.random() < OWN_SHARE):
            return words.owner
        return words.pick(others) if others else None

    def said(self, kind: str, term: Term, speaker: str, whole: bool = False) -> Speech | None:
        """The term as that kind of utterance. None if the speaker has not the tokens for it."""
        words, rng = self._words, self._rng
        keys, at = list(words.group.by_speaker[speaker]), rng.integers(len(term) + 1)
        if kind == "other":
            return words.other(term, speaker, whole)
        if kind in ("near", "partial", "extended"):
            changed = {
                "near": lambda: words.near(term, keys),
                "partial": lambda: term[: max(at - 1, 0)] + term[max(at, 1) :],
                "extended": lambda: (*term[:at], words.pick(keys), *term[at:]),
            }[kind]()
            if kind == "partial" and len(term) == 1:
                return self._fragment(term, speaker)
            return None if words.has(changed) else words.say(changed, speaker, whole)
        if not (word := words.say(term, speaker, whole and kind == "word")):
            return None
        if kind == "stammered":
            word = stammered(word, rng)
        elif kind == "hesitant":
            voice = words.say((words.pick(keys),), speaker) or word
            word = joined(hesitation(voice, rng), pause(rng.uniform(0.15, 0.6)), word)
        elif kind == "two":
            second = words.say(words.pick(words.terms), speaker) or word
            word = in_turn([word, second], 2.0, rng)
        return word.known()

    def row(self, terms: list[Term], speaker: str, odd: str = "") -> Speech | None:
        """With one of the terms as the `odd` kind of utterance."""
        rng, place = self._rng, self._rng.integers(len(terms))
        kinds = [odd if odd and at == place else "word" for at in range(len(terms))]
        parts = [self.said(kind, term, speaker) for kind, term in zip(kinds, terms, strict=True)]
        return in_turn(parts, rng.choice([0, 0.1, 0.3, 1.2]), rng) if all(parts) else None

    def in_context(self, speech: Speech, context: str, term: Term, speaker: str) -> Speech:
        words, rng = self._words, self._rng
        if context == "after talk":
            return joined(self.talk(1.2), pause(rng.uniform(0.45, 1.1)), speech)
        if context == "in talk":
            sides = words.pick([(1, 0), (0, 1), (1, 1)])
            parts = [*[self.talk(1.2)] * sides[0], speech, *[self.talk(0.7)] * sides[1]]
            return in_turn(parts, 0.3, rng)
        if context == "over talk":  # it has gone on for so long that it was the foreground
            speech = joined(pause(rng.uniform(1, 1.6)), speech, pause(0.5))
            talk = self._scenes.other("talk", len(speech.samples))
            weaker = 10 ** (-rng.uniform(*TALK_DECIBELS) / 20)
            return speech._replace(samples=speech.samples + weaker * talk)
        if context == "in a row":
            repeated = rng.random() < 0.4
            count = rng.integers(1, 4) * (1 + repeated) // len(term) + 1
            terms = [term if repeated else words.pick(words.terms) for _ in range(count)]
            parts = [speech, *filter(None, (self.said("word", one, speaker) for one in terms))]
            order = rng.permutation(len(parts))
            return in_turn([parts[at] for at in order], words.pick([0.1, 0.3, 0.6]), rng)
        return speech

    def talk(self, seconds: float) -> Speech:
        """Whole words of one recording, for up to about so long."""
        run = self._words.pick(self._talk)
        run = run[self._rng.integers(len(run)) if seconds < 3 else 0 :]
        run = [one for one in run if one.start - run[0].start < seconds * RATE]
        return cut(self._words.group.tokens, run, whole=seconds >= 18).known(self._keys)

    def long_talk(self, seconds: float) -> Iterator[Speech]:
        while seconds > 0:
            yield (speech := self.talk(18))
            seconds -= len(speech.samples) / RATE

    def noise(self, seconds: float) -> Speech:
        """Household sounds, or now and then music, a tone or hiss."""
        rng, length, kind = self._rng, round(seconds * RATE), self._rng.random()
        if kind < 0.04:
            tone = np.sin(np.exp(rng.uniform(np.log(50), np.log(4000))) * np.arange(length) / 2546)
            return Speech(faded(tone[: rng.integers(1000, length + 1)]))
        if kind < 0.2:
            hiss = np.resize(disturb.hiss(rng, 1 << 14), length)
            return Speech(disturb.narrowed(hiss) if rng.random() < 0.5 else hiss)
        return Speech(faded(self._scenes.other("music" if kind < 0.25 else "noise", length)))

    def cry(self) -> Speech:
        """A voice that says nothing, as of a baby or a pet: speech backwards, in any size.

        The encoder has learned the recorded noises, so the search finds few words in those.
        """
        rng = self._rng
        samples = self.talk(rng.uniform(0.1, 0.8)).samples[::-1].copy()
        samples = disturb.faster(samples, np.exp(rng.uniform(-0.6, 0.8)))
        return Speech(faded(np.pad(samples, 64)))

    def placed(self, speech: Speech, disturbed: bool, least_pause: float = 0) -> Speech:
        """As it is recorded: trimmed or with time around it, and in a quiet room or in a scene."""
        rng = self._rng
        if least_pause or rng.random() < (0.85 if disturbed else 0.5):
            ends = np.maximum(rng.uniform(0, rng.choice([0.25, 0.5, 1.0, 2.0]), 2), least_pause)
            ends *= 6 if not least_pause and rng.random() < 0.015 else 1
            speech = joined(pause(ends[0]), speech, pause(ends[1]))
        if rng.random() < KNOCK_SHARE:
            knock = self.noise(rng.uniform(0.1, 0.5)).samples * np.float32(
                10 ** rng.uniform(-1, 0.4)
            )
            parts = [Speech(knock), pause(rng.uniform(0, 0.4)), speech]
            speech = joined(*parts[:: rng.choice([1, -1])])
        samples = disturb.tilted(speech.samples, rng) if rng.random() < 0.15 else speech.samples
        samples = np.pad(samples / np.float32(disturb.level(samples)), (0, 400))
        if disturbed and rng.random() < TELEVISION[0]:
            weaker = 10 ** (-rng.uniform(*TELEVISION[1]) / 20)
            samples, disturbed = samples + weaker * self._scenes.other("talk", len(samples)), False
        return speech._replace(samples=(self._scenes if disturbed else self._quiet)(samples)[0])

    def _quiet(self, samples: np.ndarray) -> tuple[np.ndarray]:
        return (self._scenes.hissing(samples, (0.85, (28, 60))),)

    def _fragment(self, term: Term, speaker: str) -> Speech | None:
        """About half of a long word."""
        word = self._words.say(term, speaker)
        if not word or len(word.samples) < 0.55 * RATE:
            return None
        length = round(self._rng.uniform(0.25, 0.45) * len(word.samples))
        part = word.samples[:length] if self._rng.random() < 0.5 else word.samples[-length:]
        return Speech(faded(part), [word.units[0]._replace(key="?", start=0, end=length)])
