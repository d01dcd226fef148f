"""A user's vocabulary: some terms from one group of tokens, and the takes to train on."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from speech import Speech, cut, in_another_voice, in_turn, through, trimmed
from tokens import Token, Tokens

from asr.features.learned import RATE
from asr.recording import synthesis

Term = tuple[str, ...]  # the keys of a word, or of a phrase's words
LEAST_SECONDS, LEAST_ALONE_SECONDS = 0.14, 0.28  # of a token; of one that is a whole term
TYPED_WORDS = 250  # a group's commonest: only they are synthesized
MANY_TAKES = 50
UNLIKE_SHARE, MICROPHONES_SHARE = 0.2, 0.5
TRIMMED_SHARE, TRIMMED_DECIBELS = 0.3, (12, 32)  # of the episodes; under each word's peak
SENTENCE_WORDS, SENTENCE_TAKES = (4, 13), 8
STRESS_DECIBELS = 3.0  # by which the words of a phrase differ
NEAR_SHARE = 0.15  # of the terms: they differ from another in one word


class Group:
    """The tokens that are held out, or else the others."""

    def __init__(self, tokens: Tokens, name: tuple[str, str], held_out: bool) -> None:
        self.tokens, (self.name, self.language) = tokens, name
        self.all = [one for one in tokens.groups[name] if one.held_out == held_out]
        self.by_speaker: dict[str, dict[str, list[Token]]] = defaultdict(lambda: defaultdict(list))
        self.speakers_of: dict[str, set[str]] = defaultdict(set)
        self.texts, lengths = {one.key: one.text for one in self.all}, defaultdict(list)
        for one in self.all:
            lengths[one.key].append((one.end - one.start) / RATE)
        self.seconds = {key: np.median(own) for key, own in lengths.items()}
        for one in self.all:
            # One that is much longer than usual has been cut wrongly, or holds a noise.
            if LEAST_SECONDS <= (one.end - one.start) / RATE < 1.8 * self.seconds[one.key]:
                self.by_speaker[one.speaker][one.key].append(one)
                self.speakers_of[one.key].add(one.speaker)
        commonest = sorted(filter(self.texts.get, lengths), key=lambda key: -len(lengths[key]))
        long = [key for key in commonest if self.seconds[key] >= LEAST_ALONE_SECONDS]
        self.typed = {*commonest[: TYPED_WORDS // 2], *long[: TYPED_WORDS // 2]}

    def speakers(self, term: Term) -> list[str]:
        return sorted(set.intersection(*(self.speakers_of[key] for key in term)))

    def runs(self, keys: set[str]) -> list[list[Token]]:
        """Where two or more of these words are said in a row."""
        found = groupby(self.all, lambda one: (one.source, one.key in keys))
        runs = (list(run) for (_, wanted), run in found if wanted)
        return [run for run in runs if len(run) > 1]


class Vocabulary:
    """`voice` is "own" for takes by one speaker, "strangers" for many, "typed" for synthesized
    words, or "sentences" for words that are synthesized inside sentences."""

    def __init__(self, group: Group, voice: str, takes: int, rng: np.random.Generator) -> None:
        self.group, self.voice, self._takes, self._rng = group, voice, takes, rng
        speakers = sorted(group.by_speaker)
        repeats = np.array([sum(map(len, group.by_speaker[s].values())) for s in speakers]) ** 3.0
        self.owner = speakers[rng.choice(len(speakers), p=repeats / repeats.sum())]
        self._teachers = set(rng.permutation(speakers)[: max(3 * len(speakers) // 4, 1)])
        # A corpus is often tested on its own speakers' other takes.
        self._known_listeners = takes >= MANY_TAKES and rng.random() < 0.5
        self._longest_pause = rng.choice([0, 0.05, 0.15, 0.5], p=[0.35, 0.3, 0.28, 0.07])
        self._microphones, self._trimmed = rng.random(2) < (MICROPHONES_SHARE, TRIMMED_SHARE)
        self._seed = int(rng.integers(1 << 30))
        self.terms: list[Term] = []
        self.sentences: list[list[Token]] = []
        self._used: set[Token] = set()  # in takes

    def choose(self, count: int, lengths: Sequence[float]) -> None:
        """Up to `count` terms, with these chances of having one word, two, and so on."""
        group, rng = self.group, self._rng
        usual = 1 + rng.choice(len(lengths), p=lengths)
        for _ in range(12 * count):
            speaker = self.owner if self.voice == "own" else self.pick(group.all).speaker
            keys = [key for key in group.by_speaker.get(speaker, ()) if self._suits(key)]
            if len(self.terms) == count:
                break
            if keys:
                length = usual if rng.random() < 0.7 else 1 + rng.choice(len(lengths), p=lengths)
                term = tuple(self.pick(keys) for _ in range(length))
                if self.terms and rng.random() < NEAR_SHARE:
                    term = self.near(self.pick(self.terms), keys)
                long = sum(group.seconds[key] for key in term) >= LEAST_ALONE_SECONDS
                if long and not self.has(term) and self._can_be_learned(term):
                    self.terms.append(term)

    def choose_from_runs(self, count: int) -> None:
        """Single words that are said in a row somewhere."""
        runs = self.group.runs({key for key in self.group.texts if self._suits(key)})
        for _ in range(count * bool(runs)):
            run = max((self.pick(runs) for _ in range(4)), key=len)
            for term in dict.fromkeys((one.key,) for one in run):
                if len(self.terms) < count and not self.has(term) and self._can_be_learned(term):
                    self.terms.append(term)

    def choose_sentences(self, count: int) -> None:
        """The words of so many stretches of speech."""
        for _ in range(12 * count):
            said = self.group.tokens.said[self.pick(self.group.all).source]
            length = self._rng.integers(*SENTENCE_WORDS)
            run = said[self._rng.integers(max(len(said) - length, 0) + 1) :][:length]
            whole = len(run) > 2 and all(self.group.texts.get(one.key) for one in run)
            if whole and len(self.sentences) < count:
                self.sentences.append(run)
        self.terms = sorted({(one.key,) for run in self.sentences for one in run})

    def typed_sentences(self) -> Iterator[tuple[Term, np.ndarray]]:
        """Until each word has its takes; and then each word alone, as `asr synthesize` has it."""
        takes, first = Counter[str](), self._rng.integers(1000)
        for number, run in enumerate(self.sentences * SENTENCE_TAKES, first):
            if min(takes[one.key] for one in run) < SENTENCE_TAKES:
                takes.update(keys := tuple(one.key for one in run))
                text = " ".join(map(self.group.texts.get, keys))
                yield keys, synthesis.speak(text, self.group.language, number).samples
        for term in self.terms:
            for number in self._rng.choice(16, synthesis.TAKES_ALONE, replace=False).tolist():
                text = self.group.texts[term[0]]
                yield term, np.float32(_synthesized(text, self.group.language, number))

    def has(self, term: Term) -> bool:
        return "".join(term) in map("".join, self.terms)

    def pick(self, options: Sequence):
        return options[self._rng.integers(len(options))]

    def near(self, term: Term, keys: Sequence[str]) -> Term:
        """With one word changed, mostly for the nearest of the `keys`."""
        at = self._rng.integers(len(term))
        others = [key for key in self._rng.permutation(keys).tolist() if key != term[at]] or keys
        if len(term) == 1 or self._rng.random() < 0.5:
            others = [process.extractOne(term[at], others, scorer=Levenshtein.distance)[0]]
        return (*term[:at], others[0], *term[at + 1 :])

    def unused(self, tokens: Sequence[Token]) -> list[Token]:
        return [one for one in tokens if one not in self._used]

    def listeners(self, term: Term) -> list[str]:
        """Those who can say it, and as a rule gave no take."""
        if self.voice == "strangers" and not self._known_listeners:
            return [one for one in self.group.speakers(term) if one not in self._teachers]
        return [
            one for one in self.group.speakers(term) if self.voice != "own" or one != self.owner
        ]

    def say(self, term: Term, speaker: str, whole: bool = False) -> Speech | None:
        """With tokens that are in no take, if there are any."""
        options = [self.unused(self.group.by_speaker[speaker].get(key, [])) for key in term]
        if not all(options):
            return None
        speech = self._spoken(list(map(self.pick, options)), whole)
        # A corpus's speakers are more alike than a household's, and share a kind of microphone.
        unlike = self.voice == "own" and speaker != self.owner and self._rng.random() < UNLIKE_SHARE
        return in_another_voice(speech, self._rng) if unlike else speech

    def other(self, like: Term, speaker: str, whole: bool = False) -> Speech | None:
        """Some other word, or a phrase as long."""
        keys = list(self.group.by_speaker[speaker])
        term = tuple(self.pick(keys) for _ in self.pick([like, like[:1]]))
        return None if self.has(term) else self.say(term, speaker, whole)

    def takes(self, term: Term, whole: bool) -> Iterator[Speech]:
        """The recorded ones. With `whole`, an isolated word keeps the sound around it."""
        group, rng = self.group, self._rng
        if self.voice == "own":
            # A quarter of each word's tokens is kept back, and a word's takes are always the same.
            pools = [group.by_speaker[self.owner][key] for key in term]
            pools = [own[: len(own) - max(len(own) // 4, 1)][: self._takes] for own in pools]
            rows = [[own[n % len(own)] for own in pools] for n in range(max(map(len, pools)))]
        else:
            speakers = [one for one in group.speakers(term) if one in self._teachers]
            chosen = np.resize(rng.permutation(speakers), min(self._takes, 2 * len(speakers)))
            rows = [[self.pick(group.by_speaker[one][key]) for key in term] for one in chosen]
        for row in dict.fromkeys(map(tuple, rows)):
            self._used.update(row)
            yield self._spoken(row, whole)

    def typed(self, term: Term, count: int) -> list[np.ndarray]:
        texts = [self.group.texts[key] for key in term]
        if self.group.language == "cmn":  # a character says its own tone
            texts = [text if text.isascii() else text[:-1] for text in texts]
        return [_synthesized(" ".join(texts), self.group.language, n) for n in range(count)]

    def _spoken(self, row: Sequence[Token], whole: bool) -> Speech:
        whole = whole and len(row) == 1 and row[0].isolated
        parts = [cut(self.group.tokens, [one], whole) for one in row]
        setup = zlib.crc32(row[0].speaker.encode(), self._seed)  # each speaker keeps theirs
        if self._trimmed:
            usual = np.random.default_rng(setup).uniform(*TRIMMED_DECIBELS)
            parts = [trimmed(one, max(self._rng.normal(usual, 3), 6)) for one in parts]
        speech = in_turn(parts, self._longest_pause, self._rng, STRESS_DECIBELS)
        return through(speech, setup) if self._microphones else speech

    def _suits(self, key: str) -> bool:
        if self.voice == "own":
            return len(self.group.by_speaker[self.owner].get(key, ())) > min(self._takes, 2)
        if self.voice == "typed":
            return key in self.group.typed
        return len(self.group.speakers_of[key]) > min(self._takes, 6)

    def _can_be_learned(self, term: Term) -> bool:
        speakers = set(self.group.speakers(term))
        if self.voice == "strangers":
            return bool(speakers & self._teachers and speakers - self._teachers)
        return self.voice == "typed" or (self.owner in speakers and all(map(self._suits, term)))


@cache
def _synthesized(text: str, language: str, number: int) -> np.ndarray:
    return np.float16(synthesis.speak(text, language, number).samples)
