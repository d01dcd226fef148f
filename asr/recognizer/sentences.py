"""Words in a row: the best path through a graph, and whether it covers what was said."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from asr.audio import MAX_SECONDS
from asr.decoding import Decoder, Graph, WordArc, counted
from asr.decoding.frames import Frames
from asr.decoding.grammar import CountRange, Grammar
from asr.decoding.graph import MAX_ARCS, MAX_NETWORK_STATES
from asr.decoding.rivals import Rivals
from asr.features.spectrum import Spectra
from asr.recognizer.judge import Judge
from asr.recognizer.result import Event, Reason, Sentence, fault_of, reason_for
from asr.util.errors import GrammarError, SettingsError
from asr.verifier import Reading


class SentenceVerdict(NamedTuple):
    """A sentence in frames, before any threshold."""

    words: Sequence[tuple[int, int, int, float]]  # number, start, end, confidence
    tags: list[str]
    confidence: float
    reason: Reason  # to give if the confidence is too low
    may_go_on: bool  # whether the graph allows another word
    spoken: float  # the least of the words' probabilities of being speech at all

    @property
    def start(self) -> int:
        return self.words[0][1]

    @property
    def end(self) -> int:
        return self.words[-1][2]

    def sentence(
        self, words: Sequence[str], origin: float, step: float, threshold: float
    ) -> Sentence:
        """With frame 0 at `origin` seconds, and `step` seconds per frame."""
        events = [
            Event(words[word], max(origin + start * step, 0), origin + end * step, round(sure, 4))
            for word, start, end, sure in self.words
        ]
        confidence = round(self.confidence, 4)
        if confidence >= threshold:
            return Sentence(events, self.tags, confidence, None, events)
        return Sentence([], [], confidence, self.reason, events)


class SentenceJudge:
    def __init__(self, judge: Judge, graph: Graph, imports: Sequence[Grammar] = ()) -> None:
        self._judge, model = judge, judge.model
        self._decoder = Decoder(graph, model.hmms.topology, model.costs.sentence_cost)
        self._rivals = Rivals(graph)
        self.imports = imports  # that the graph was made from

    @classmethod
    def of(cls, judge: Judge, rows: CountRange | Grammar) -> Self:
        """Whatever is too large for the longest clip is refused now, and not in mid-stream."""
        words = judge.model.words
        if isinstance(rows, Grammar):
            from asr.decoding.jsgf import parse_jsgf

            scale = judge.model.costs.temperature
            made = cls(judge, *parse_jsgf(rows, words, judge.model.lexicon, scale))
        elif (rows.most or rows.least + 1) * len(words) > MAX_ARCS:
            raise SettingsError(
                f"with {len(words):,} words, count may be at most {MAX_ARCS // len(words)}"
            )
        else:
            made = cls(judge, counted(range(len(words)), *rows))
        if (states := made._decoder.states(judge.frames_in(MAX_SECONDS))) > MAX_NETWORK_STATES:
            cause = (
                f"too large; its words have {states:,} states, of {MAX_NETWORK_STATES:,} allowed"
            )
            if isinstance(rows, Grammar):
                raise GrammarError(f"{rows.name}: {cause}")
            raise SettingsError(f"count is {cause}")
        return made

    def clips(self, spectra: Spectra, threshold: float) -> list[Sentence]:
        """Each clip as one sentence, with nothing else said in it."""
        model, sentences = self._judge.model, list[Sentence]()
        analyzer, lengths = model.front_end.analyzer, spectra.powers.lengths
        for batch in self._judge.frames(spectra.powers, model.hmms.topology.pauses.activity):
            for at, shift in enumerate(batch.features.shifts):
                verdict = self.verdict(
                    batch.cut(batch.bounds[at : at + 1], batch.bounds[at + 1 : at + 2])
                )
                if fault := fault_of(lengths[len(sentences)], analyzer.framing):
                    verdict = verdict._replace(confidence=0.0, reason=fault)
                origin = (
                    float(spectra.offsets[len(sentences)] + shift * analyzer.hop) / analyzer.rate
                )
                step = analyzer.hop / analyzer.rate
                sentences.append(verdict.sentence(model.words, origin, step, threshold))
        return sentences

    def read(self, frames: Frames) -> tuple[Reading, list[WordArc]] | None:
        """One clip's best path, with its arcs. None if the clip is too short for any."""
        if (found := self._decoder.best(frames.table)) is None:
            return None
        timed = np.array([word[:3] for word in found.words])
        reading = self._judge.read(frames, np.ascontiguousarray(timed[:, 1:]), timed[:, 0].copy())
        reading.offered[:] = False
        for at, choice in enumerate(self._rivals.along(found.arcs)):
            reading.offered[at, choice.offered] = True
            reading.scores[at, [one for one in choice.synonyms if one != timed[at, 0]]] = 0
        return reading, found.arcs

    def verdict(self, frames: Frames, first: int = 0) -> SentenceVerdict:
        """On one clip, whose frames are numbered from `first`."""
        if found := self.read(frames):
            (reading, arcs), spans = found, first + found[0].spans
            said, _, speech, clear = self._judge.verify(reading)
            whole = float(clear.prod())
            reason = reason_for(said.min(), speech.max(), whole, Reason.NOT_IN_THE_GRAMMAR)
        else:  # a threshold of 0 still gets a text: the shortest, spread over the clip
            arcs, whole, reason = list(self._decoder.shortest), 0.0, Reason.NOT_IN_THE_GRAMMAR
            edges = np.linspace(first, first + len(frames.table), len(arcs) + 1)
            spans = np.column_stack([np.floor(edges[:-1]), np.ceil(edges[1:])]).astype(np.int64)
            said = speech = np.zeros(len(arcs))
        graph, timed = self._decoder.graph, zip(arcs, spans.tolist(), said.tolist(), strict=True)
        words = [(arc.word, start, end, sure) for arc, (start, end), sure in timed]
        confidence, may_go_on = float(said.prod()) * whole, bool(graph.next_words(arcs[-1].target))
        return SentenceVerdict(words, graph.tags(arcs), confidence, reason, may_go_on, speech.min())
