"""An episode: a user trains a model, which then hears clips, rows and streams."""

import logging
import pickle
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gather import gathered
from labels import Trial, trials
from made import add_sounds, add_synthesized, like_voices
from scenes import Scenes
from speech import Speech, cut, joined
from tokens import Token, Tokens
from utterances import CONTEXTS, DISTURBED_SHARE, Utterances
from vocabulary import Group, Vocabulary

import asr
from asr.audio import Clip
from asr.corpus import SYNTHESIZED, UNKNOWN, Utterance
from asr.decoding import Graph, WordArc, counted
from asr.decoding.search import best_path
from asr.features.learned import RATE
from asr.live.frame_stream import FrameStream
from asr.recognizer.judge import Judge
from asr.recognizer.sentences import SentenceJudge
from asr.util.output import write_atomically

WORDS, PHRASES, SYLLABLES = (0.6, 0.1, 0.13, 0.17), (0.35, 0.25, 0.15, 0.15, 0.1), (0.2, 0.6, 0.2)


class Source(NamedTuple):
    """A group of tokens, and how often it gives each kind of model."""

    name: str
    languages: tuple[str, ...]
    lengths: tuple[float, ...]  # the chances that a term has one word, two, and so on
    own: float
    strangers: float = 0
    typed: float = 0
    sentences: float = 0
    runs: float = 0  # the share whose words are chosen to occur in a row; for "own", half that


VOICES = Source._fields[3:7]
SOURCES = [
    Source("commands", ("en",), WORDS, 9, 8, 1.5),
    Source("arabic", ("",), WORDS, 0, 6),
    Source("an4", ("en",), WORDS, 11, 6, 1, 1.5, runs=0.5),
    Source("libri", ("en",), PHRASES, 8, 2, 1.5, 3.5, runs=0.4),
    Source("ocean", ("en",), PHRASES, 2, 2, 1, 0.5, runs=0.3),
    Source("cv-en", ("en",), (1,), 0, 4, 1.5, 4, runs=0.3),
    Source("mixed", ("en",), (0.7, 0.2, 0.1), 9, 4, 2),
    Source("cv-fa", ("fa",), PHRASES, 1, 1, 0.3, 0.3),
    Source("prompts", ("en", "es", "fr", "it", "ru"), PHRASES, 7, 0, 1.5, 1.5, runs=0.3),
    Source("cmn", ("cmn",), SYLLABLES, 4),
    Source("cmn last", ("cmn",), SYLLABLES, 8, 0, 1),
    Source("synthesized", ("en",), WORDS, 4, 1),
    Source("synthesized", ("cmn",), SYLLABLES, 3),
    Source("sounds", ("",), (0.65, 0.25, 0.1), 4),
]
# A model of a whole corpus has hundreds of takes, several chains for a word, and many fillers.
LARGE_SHARE = 0.08
LARGE = [
    Source("commands", ("en",), (1,), 0, 3),
    Source("an4", ("en",), (1,), 0, 5, runs=0.7),
    Source("ocean", ("en",), (1,), 0, 2, runs=0.5),
    Source("mixed", ("en",), (1,), 0, 2),
]
# What a row is read with: its count, any count or its text; or one of those, wrong by a word.
ASKED = {"count": 0.25, "any": 0.2, "text": 0.25, "short": 0.1, "long": 0.04}
ASKED |= {"less": 0.07, "more": 0.03, "changed": 0.06}
ASKED_OF_SENTENCES = {"count": 0.06, "any": 0.06, "text": 0.66, "short": 0.04}
ASKED_OF_SENTENCES |= {"less": 0.06, "more": 0.04, "changed": 0.08}
SPOTTED_ROWS_SHARE, UNRELATED_SHARE = 0.15, 0.2  # the second are talk, in place of the row
SIZES = {1: 0.17, 2: 0.12, 3: 0.19, 5: 0.3, 8: 0.15, 12: 0.055, 25: 0.015}
TAKES = {1: 0.07, 2: 0.08, 3: 0.2, 5: 0.43, 10: 0.1, 20: 0.07, 50: 0.03, 250: 0.02}
NARROW_SHARE, FILLER_SHARE, ROUGH_TAKES_SHARE = 0.35, 0.1, 0.15
CLIPS, STREAMS, ROWS, UNKNOWN_WORDS = 56, 28, 12, 10  # for each model
TALK_SECONDS, NOISES, CRIES = 70, 5, 16
# Most of what the search proposes in those is hopeless. The best are kept, and a few of the rest.
KEPT_PROPOSALS = 6, 3


class World:
    """Everything that episodes are made from."""

    def __init__(self, work: Path) -> None:
        logging.getLogger("asr").setLevel(logging.ERROR)
        path, rng = work / "tokens.pickle", np.random.default_rng(0)
        if not path.exists():
            add_synthesized(tokens := Tokens(work), np.random.default_rng(0))
            add_sounds(tokens, np.random.default_rng(0))
            write_atomically(path, pickle.dumps(tokens))
        self.tokens, data = pickle.loads(path.read_bytes()), gathered(work)
        self.tokens.recordings = data.samples
        self.group = cache(lambda *key: Group(self.tokens, *key))
        said, corpora = self.tokens.said, data.corpora
        talk = [own for at, own in said.items() if len(own) > 3 and corpora[at] != "an4"]
        self.talk = {x: [own for own in talk if own[0].held_out == x] for x in (False, True)}
        self.scenes = {x: Scenes(data, rng, x) for x in (False, True)}
        self.like_voices = {x: like_voices(own, rng) for x, own in self.scenes.items()}


class Episode:
    def __init__(self, world: World, seed: int, held_out: bool) -> None:
        self._rng = rng = np.random.default_rng([seed, held_out])
        scenes = world.scenes[held_out].with_generator(rng)
        self._large = rng.random() < LARGE_SHARE
        sources = LARGE if self._large else SOURCES
        chances = np.array([source[3:7] for source in sources]).ravel()
        at, voice = divmod(rng.choice(len(chances), p=chances / chances.sum()), len(VOICES))
        source, voice = sources[at], VOICES[voice]
        group = world.group((source.name, str(rng.choice(source.languages))), held_out)
        size, self._takes = (rng.choice(list(t), p=list(t.values())) for t in (SIZES, TAKES))
        size, self._takes = (7, rng.choice([50, 120, 300])) if self._large else (size, self._takes)
        self.words = Vocabulary(group, voice, self._takes, rng) if group.all else None
        self._natural = voice == "sentences" or rng.random() < source.runs / (1 + (voice == "own"))
        if self.words and voice == "sentences":
            self.words.choose_sentences(rng.integers(4, 8))
        elif self.words and self._natural:
            self.words.choose_from_runs(rng.integers(9, 18))
        elif self.words:
            self.words.choose(min(size, 8) if voice == "typed" else size, source.lengths)
        if self.words:
            self._utterances = Utterances(self.words, world.talk[held_out], scenes, rng)
        self._like_voices = world.like_voices[held_out]
        self._rate = 8000 if rng.random() < NARROW_SHARE else RATE

    def data(self) -> list[Utterance]:
        """The takes. Each term is labelled by its key."""
        words, rng, data = self.words, self._rng, []
        if words.voice == "sentences":
            return [
                Utterance(self._recorded(Speech(samples)), " ".join(keys), None, SYNTHESIZED, keys)
                for keys, samples in words.typed_sentences()
            ]
        whole, rough = rng.random() < 0.65, rng.random() < ROUGH_TAKES_SHARE

        def add(speech: Speech, label: str, variant: str = "") -> None:
            speech = self._utterances.placed(speech, rough and rng.random() < 0.7, 0.2 * whole)
            data.append(Utterance(self._recorded(speech), label, variant=variant))

        typed = rng.choice([8, 16]) if words.voice == "typed" else 0
        recorded = not typed or (self._takes <= 5 and not self._natural and rng.random() < 0.2)
        typed, chains = (8 * rng.integers(2), rng.integers(1, 4)) if self._large else (typed, 1)
        for term in words.terms:
            for samples in words.typed(term, typed):
                clip = self._recorded(Speech(np.float32(samples)))
                data.append(Utterance(clip, "".join(term), variant=SYNTHESIZED))
            for take in words.takes(term, whole) if recorded else ():
                add(take, "".join(term), "x" * rng.integers(chains) if self._large else "")
        others, share = (300, 0.7) if self._large else (rng.integers(3, 16), FILLER_SHARE)
        for _ in range(others * (rng.random() < share)):
            term = words.pick(words.terms)
            speaker = words.owner if words.voice == "own" else words.pick(words.group.all).speaker
            if words.group.by_speaker.get(speaker) and (take := words.other(term, speaker)):
                add(take, UNKNOWN)
        return data

    def heard(self, recognizer: asr.Recognizer, name: str) -> list[Trial]:
        self._judge = recognizer.judge
        self._tags = self.words.group.name, name
        # Training takes longer than hearing, and a large model's much longer.
        self._times = min(2 + round(sum(recognizer.summary.takes) / 100), 7)
        if self.words.voice == "sentences":
            self._times = 4
            return [*self._rows(), *self._unknown_words(), *self._long_streams()]
        long = [one for _ in range(min(self._times, 5)) for one in self._long_streams()]
        return [*self._clips(), *self._rows(), *self._unknown_words(), *self._streams(), *long]

    def _recorded(self, speech: Speech) -> Clip:
        samples = speech.samples * np.float32(0.5 / (abs(speech.samples).max() + 1e-9))
        return Clip(Clip(samples, RATE).at(self._rate), self._rate)

    def _drawn(self, count: int) -> Iterator[tuple]:
        """A term, one who can say it, whether that is disturbed, and tags for those."""
        for _ in range(count * self._times):
            term = self.words.pick(self.words.terms)
            disturbed = self._rng.random() < DISTURBED_SHARE
            if speaker := self._utterances.speaker(term):
                scene = "disturbed" if disturbed else "clean"
                yield term, speaker, disturbed, (self._voice(speaker), scene)

    def _voice(self, speaker: str) -> str:
        words = self.words
        return "family" if words.voice == "own" and speaker != words.owner else words.voice

    def _trials(self, reading, origins, speeches, tags) -> Iterator[Trial]:
        model = self._judge.model
        return trials(
            self._judge.evidence(reading),
            [model.words[word] for word in reading.words],
            origins,
            RATE * model.front_end.analyzer.framing.hop_seconds,
            [one.units for one in speeches],
            [(*own, *self._tags) for own in tags],
        )

    def _frames(self, speeches: list[Speech], pause_activity: float) -> Iterator[tuple]:
        """Batches of frames, each with its clips' numbers and the samples that they begin at."""
        analyzer, first = self._judge.model.front_end.analyzer, 0
        spectra = analyzer.clips([self._recorded(one).samples for one in speeches])
        for frames in self._judge.frames(spectra.powers, pause_activity):
            own = slice(first, first := first + len(frames.features))
            origins = spectra.offsets[own] + analyzer.hop * frames.features.shifts
            yield frames, own, origins * RATE / self._rate

    def _clips(self) -> Iterator[Trial]:
        say, speeches, tags = self._utterances, [], []
        for term, speaker, disturbed, own in self._drawn(CLIPS // (1 + 2 * self._natural)):
            kind = say.kind(term)
            if speech := say.said(kind, term, speaker, whole=self._rng.random() < 0.6):
                speeches.append(say.placed(speech, disturbed))
                tags.append(("clip", kind, *own))
        for kind in ("noise", "noise", "talk"):
            seconds = self._rng.uniform(0.15, 2)
            speeches.append(say.placed(getattr(say, kind)(seconds), self._rng.random() < 0.3))
            tags.append(("clip", kind, "", ""))
        for frames, own, origins in self._frames(speeches, self._judge.model.costs.pause_activity):
            yield from self._trials(self._judge.read(frames), origins, speeches[own], tags[own])

    def _rows(self) -> Iterator[Trial]:
        words, say, rng, model = self.words, self._utterances, self._rng, self._judge.model
        numbers = {key: at for at, key in enumerate(model.words)}
        runs = self._runs()
        made = cache(lambda *ends: SentenceJudge(self._judge, counted(range(len(numbers)), *ends)))
        for _, speaker, disturbed, own in self._drawn(ROWS * (3 if runs else len(numbers) > 1)):
            odd = say.choice({"": 0.8, "near": 0.08, "other": 0.08, "stammered": 0.04})
            if runs:
                run, odd = self._one_of(runs), ""
                own = self._voice(run[0].speaker), own[1]
                speech, keys = cut(words.group.tokens, run).known(), [one.key for one in run]
            else:
                terms = [one for one in words.terms if speaker in words.group.speakers(one)]
                terms = [words.pick(terms) for _ in range(rng.choice([2, 3, 4, 5, 6, 12]))][
                    : 12 // len(terms[0]) + 1
                ]
                speech, keys = say.row(terms, speaker, odd), list(map("".join, terms))
            if not speech or not set(keys) <= set(numbers):
                continue
            row, n, at = [numbers[key] for key in keys], len(keys), rng.integers(len(keys))
            asked = say.choice(ASKED_OF_SENTENCES if words.sentences else ASKED)
            other = int(rng.integers(len(numbers)))
            grammar = {
                "count": lambda: made(n, n),  # noqa: B023
                "any": lambda: made(1, None),
                "short": lambda: made(max(n - 1, 1), max(n - 1, 1)),  # noqa: B023
                "long": lambda: made(n + 1, n + 1),  # noqa: B023
            }.get(asked)
            text = {
                "less": row[:at] + row[at + 1 :] or row,
                "more": [*row[:at], other, *row[at:]],
                "changed": [*row[:at], other, *row[at + 1 :]],
            }.get(asked, row)
            grammar = grammar() if grammar else SentenceJudge(self._judge, self._around(text))
            if rng.random() < UNRELATED_SHARE:
                seconds = rng.uniform(0.5, 1.5) * len(speech.samples) / RATE
                speech, asked, odd = say.talk(seconds), "unrelated", ""
            speech = say.placed(speech, disturbed)
            ((frames, _, origins),) = self._frames([speech], model.hmms.topology.pauses.activity)
            if found := grammar.read(frames):
                tags = "run" if runs else "row", f"{asked} {odd}".strip(), *own
                yield from self._trials(found[0], origins, [speech], [tags])
            if rng.random() < SPOTTED_ROWS_SHARE:
                yield from self._spotted(speech, ("in a row", "word", *own))

    def _runs(self) -> list[list[Token]]:
        """Fluent speech that holds only the model's words, and none of its takes."""
        words, known = self.words, set(self._judge.model.words)
        runs = words.sentences or (words.group.runs(known) if self._natural else [])
        return [run for run in runs if words.unused(run) == run]

    def _one_of(self, runs: list[list[Token]]) -> list[Token]:
        """Any of the typed sentences, or else one of the longer runs."""
        tried = [self.words.pick(runs) for _ in range(1 if self.words.sentences else 5)]
        return max(tried, key=len)[:12]

    def _unknown_words(self) -> Iterator[Trial]:
        """Fluent speech with a word that the model is made to forget, so another takes its place.

        Otherwise the right word would always be there to outscore the wrong one.
        """
        words, rng, whole, runs = self.words, self._rng, self._judge, self._runs()
        model, numbers = whole.model, {key: at for at, key in enumerate(whole.model.words)}
        for *_, disturbed, (_, scene) in self._drawn(UNKNOWN_WORDS * bool(runs)):
            run = self._one_of(runs)
            row, at = [numbers.get(one.key) for one in run], rng.integers(len(run))
            if None in row or row.count(row[at]) > 1:
                continue
            handicaps = 100.0 * (model.hmms.topology.words == row[at])
            self._judge = Judge(replace(model, hmms=replace(model.hmms, handicaps=handicaps)))
            row[at] = int(rng.integers(len(numbers)))
            speech = self._utterances.placed(cut(words.group.tokens, run).known(), disturbed)
            ((frames, _, origins),) = self._frames([speech], model.hmms.topology.pauses.activity)
            if found := SentenceJudge(self._judge, self._around(row)).read(frames):
                tags = "run", "unknown", self._voice(run[0].speaker), scene
                yield from self._trials(found[0], origins, [speech], [tags])
        self._judge = whole

    def _around(self, text: list[int]) -> Graph:
        """A grammar that allows the text, and as a rule a few other words in some of its places."""
        rng, n_words = self._rng, len(self._judge.model.words)
        others = rng.poisson(rng.choice([0, 0.5, 2, 6]), len(text))
        arcs = [
            WordArc(at, at + 1, one)
            for at, word in enumerate(text)
            for one in {word, *rng.integers(n_words, size=others[at]).tolist()}
        ]
        return Graph(len(text) + 1, arcs, [len(text)])

    def _spotted(self, speech: Speech, tags: tuple[str, ...], sampled: bool = False) -> list[Trial]:
        judge, rng = self._judge, self._rng
        frames = FrameStream(judge.model, self._rate).feed(self._recorded(speech).samples, True)
        found = best_path(judge.loop, frames.table).words
        weights = [1.0] * len(found)
        if sampled and len(found) > sum(KEPT_PROPOSALS):
            best, rest = KEPT_PROPOSALS
            lifts = frames.table - frames.table[:, :1]
            found.sort(key=lambda word: -lifts[np.arange(word.start, word.end), word.states].sum())
            weights = [1.0] * best + [(len(found) - best) / rest] * rest
            found = found[:best] + [found[at] for at in best + rng.choice(len(found) - best, rest)]
        if not found:
            return []
        reading = judge.read_spotted(frames, found)
        lead = reading.spans[:, 0] - reading.frames.bounds[:-1]
        step = RATE * judge.model.front_end.analyzer.framing.hop_seconds
        origins = step * (np.array([word.start for word in found]) - lead)
        made = self._trials(reading, origins, [speech] * len(found), [tags] * len(found))
        return [one._replace(weight=w) for one, w in zip(made, weights, strict=True)]

    def _streams(self) -> Iterator[Trial]:
        say = self._utterances
        for term, speaker, disturbed, own in self._drawn(STREAMS // (1 + self._natural)):
            kind, context = say.kind(term), say.choice(CONTEXTS)
            if speech := say.said(kind, term, speaker):
                speech = say.placed(say.in_context(speech, context, term, speaker), disturbed, 0.25)
                yield from self._spotted(speech, (context, kind, *own))

    def _long_streams(self) -> Iterator[Trial]:
        say, rng = self._utterances, self._rng
        talk = [say.placed(one, rng.random() < 0.2, 0.15) for one in say.long_talk(TALK_SECONDS)]
        noises = [say.noise(rng.uniform(0.5, 4.5)) for _ in range(NOISES)]
        noises += [Speech(self.words.pick(self._like_voices)) for _ in range(2 * NOISES)]
        noises = [say.placed(one, False, 0.3) for one in noises]
        cries = [say.placed(say.cry(), rng.random() < 0.4, 0.3) for _ in range(CRIES)]
        for kind, parts in (("talk", talk), ("noise", noises), ("cries", cries)):
            yield from self._spotted(joined(*parts), ("long", kind, "", ""), sampled=True)
