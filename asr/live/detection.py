"""A word that has been spotted in a stream, with the verifier's beliefs about it."""

from typing import NamedTuple, Self

from asr.decoding import TimedWord
from asr.live.spotter import Spotter
from asr.recognizer.judge import Judge
from asr.recognizer.result import LIKELY, Reason, reason_for
from asr.verifier import AFTER, CONTEXT


class Detection(NamedTuple):
    word: int
    start: int  # frames
    end: int
    said: float  # like the rest, as in `Beliefs`
    alone: float
    speech: float
    clear: float  # of the gap before it

    @classmethod
    def of(cls, judge: Judge, spotter: Spotter, word: TimedWord, since: int) -> Self:
        """Sound before the frame `since` is left out."""
        first = min(max(word.start - CONTEXT, since, spotter.oldest), word.start)
        moved = word._replace(start=word.start - first, end=word.end - first)
        reading = judge.read_spotted(spotter.frames(first, word.end + AFTER), [moved])
        beliefs = (float(one[0]) for one in judge.verify(reading))
        return cls(int(reading.words[0]), word.start, word.end, *beliefs)

    def anywhere(self) -> Self:
        """For a listener that does not mind other speech around it."""
        return self._replace(alone=1.0)

    @property
    def confidence(self) -> float:
        return self.said * self.alone

    @property
    def is_command(self) -> bool:
        """Whether it likely is, unless what follows it turns out to be other speech."""
        return self.said * max(self.alone, self.clear) >= LIKELY

    @property
    def reason(self) -> Reason:
        return reason_for(self.said, self.speech, self.alone, Reason.SEVERAL_WORDS)
