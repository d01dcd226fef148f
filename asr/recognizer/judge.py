"""The search proposes a reading, and the verifier says how likely that is."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asr.decoding import BACKGROUND, FILLER, Network, TimedWord, decode, keywords
from asr.decoding.frames import AHEAD_SECONDS, Frames, decibels_under, levels_of
from asr.decoding.scoring import Scorer
from asr.model.model import Model
from asr.recognizer.result import Reason, fault_of, reason_for
from asr.util.arrays import Array, Packed, runs
from asr.verifier import AFTER, CONTEXT, Beliefs, Evidence, Profile, Reading


class Verdict(NamedTuple):
    scores: Array  # (words,) log likelihood ratios against background alone
    word: int
    confidence: float
    reason: Reason  # to give if the confidence is too low


class Judge:
    def __init__(self, model: Model) -> None:
        self.model, self.scorer = model, Scorer(model.hmms)
        self.frames_in = model.front_end.analyzer.frames_in
        self._profile = Profile.of(model.hmms, model.front_end, model.chain_takes, model.agreement)

    @cached_property
    def loop(self) -> Network:
        """Any row of the words."""
        costs, topology = self.model.costs, self.model.hmms.topology
        by_chain = costs.word_cost * np.minimum(topology.lengths / costs.brief_frames, 1) ** 2
        return Network(keywords(self.scorer.words), topology, by_chain)

    def frames(self, spectra: Packed, pause_activity: float) -> Iterator[Frames]:
        """Of whole clips, a few at a time."""
        front_end, first, ahead = self.model.front_end, 0, self.frames_in(AHEAD_SECONDS)
        decibels = Packed(front_end.analyzer.decibels(spectra.rows), spectra.bounds)
        for batch in self.scorer.batches(front_end.extract(spectra)):
            own = decibels_under(batch, decibels.part(slice(first, first + len(batch))))
            table = self.model.hmms.log_likelihoods(batch, pause_activity=pause_activity)
            yield Frames(batch, table, levels_of(own, batch.vectors.bounds, ahead))
            first += len(batch)

    def read(
        self, frames: Frames, spans: Array | None = None, words: Array | None = None
    ) -> Reading:
        """With one word in each of the (n, 2) `spans` of rows, or else in each clip.

        It is the one in `words`; or the best, if there are none or that is FILLER.
        """
        table, bounds = Packed(frames.table, frames.bounds), frames.bounds
        decoded, scores = self.scorer.search(table if spans is None else table.cut(*spans.T))
        best = scores[:, : len(self.model.words)].argmax(axis=1)
        words = best if words is None else np.where(words == FILLER, best, words)
        if spans is None:
            spans, path = np.column_stack([bounds[:-1], bounds[1:]]), decoded.states(words)
        else:
            path = np.full(len(frames.table), BACKGROUND, np.intp)
            path[runs(spans[:, 0], spans[:, 1] - spans[:, 0])] = decoded.states(words)
        loop = decode(self.loop, frames.table, bounds).states(np.zeros(len(table), np.intp))
        return Reading(frames, path, loop, spans, words, scores, np.ones(scores.shape, bool))

    def read_spotted(self, frames: Frames, spotted: Sequence[TimedWord]) -> Reading:
        """Each word that was found in one stream's frames, as a clip with the sound around it."""
        words, starts, ends = np.array([word[:3] for word in spotted]).T
        firsts = np.maximum(starts - CONTEXT, 0)
        clips = frames.cut(firsts, np.minimum(ends + AFTER, len(frames.table)))
        shifts = clips.bounds[:-1] - firsts
        return self.read(clips, np.column_stack([starts + shifts, ends + shifts]), words)

    def evidence(self, reading: Reading) -> Evidence:
        return Evidence.of(reading, self._profile, self.model.front_end)

    def verify(self, reading: Reading) -> Beliefs:
        return self.model.verifier(self.evidence(reading))

    def clips(self, spectra: Packed, forward: bool) -> list[Verdict]:
        """Each clip as one word, with nothing else said in it."""
        verdicts, model = list[Verdict](), self.model
        for frames in self.frames(spectra, model.costs.pause_activity):
            summed = self.scorer.scores(frames.features, forward=True) if forward else None
            reading = self.read(frames, None, None if summed is None else summed.argmax(axis=1))
            said, _, speech, clear = (one.tolist() for one in self.verify(reading))
            scores = reading.scores[:, : len(model.words)] if summed is None else summed
            for at, word in enumerate(reading.words.tolist()):
                alone = clear[at] * clear[len(said) + at]
                reason = reason_for(said[at], speech[at], alone, Reason.SEVERAL_WORDS)
                verdicts.append(Verdict(scores[at], word, said[at] * alone, reason))
        framing = model.front_end.analyzer.framing
        faults = (fault_of(length, framing) for length in spectra.lengths.tolist())
        return [
            one._replace(confidence=0.0, reason=fault) if fault else one
            for one, fault in zip(verdicts, faults, strict=True)
        ]
