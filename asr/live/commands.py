"""Which of the words found in a stream stand alone, or among other words of the vocabulary only."""

from collections import deque
from typing import NamedTuple

import numpy as np

from asr.decoding import FILLER, TimedWord
from asr.live.spotter import Spotter
from asr.recognizer import Reason
from asr.recognizer.judge import MARGIN_SECONDS, Judge, Verdict

_LONGEST_ROW = 100  # words


class Heard(NamedTuple):
    start: int  # frames
    end: int
    verdict: Verdict
    preceded: bool  # by the same talker's speech, with no pause between
    followed: bool
    talk: float  # seconds of that talker's speech in the time before


def examine(
    judge: Judge, spotter: Spotter, word: TimedWord, since: int, patient: bool
) -> Heard | None:
    """Judge a word, and the sound on each side of it, but not before the frame `since`.

    If `patient`, there is no answer while something loud after the word may yet prove to be speech.
    """
    checks, frames_in = judge.model.confidence.checks, judge.frames_in
    first = min(
        max(word.start - frames_in(checks.talk_seconds), since, spotter.now - spotter.limit, 0),
        word.start,
    )
    last, most = word.end + frames_in(checks.after_seconds), frames_in(checks.adjacent_seconds)
    frames, start, end = spotter.frames(first, last), word.start - first, word.end - first
    near = frames.decibels[start:end].max() - checks.near_decibels
    talk = (frames.decibels > near) & frames.speech
    coming = (spotter.glimpse()[: max(last - spotter.now, 0)] > near).sum()
    if patient and talk[end:].sum() <= most < talk[end:].sum() + coming:
        return None
    preceded = bool(talk[max(start - frames_in(checks.before_seconds), 0) : start].sum() > most)
    followed, margin = bool(talk[end:].sum() > most), frames_in(MARGIN_SECONDS)
    left = start if preceded else max(start - margin, 0)
    right = end if followed else min(end + margin, len(talk))
    (verdict,) = judge.stretches(frames, np.array([left]), np.array([right]))
    if word.word == FILLER:
        verdict = verdict.ruled_out(Reason.NOT_A_KNOWN_WORD)
    return Heard(
        word.start, word.end, verdict, preceded, followed, talk[:start].sum() / frames_in(1)
    )


class Commands:
    def __init__(self, judge: Judge, spotter: Spotter, threshold: float) -> None:
        self._judge, self._spotter, self._threshold = judge, spotter, threshold
        self._words: deque[TimedWord] = deque()  # not examined yet
        self._row: list[Heard] = []  # good words, waiting to see what follows them
        self._since = 0  # the end of the last good word

    def hear(self, words: list[TimedWord], last: bool) -> list[Heard]:
        """Take the words that have been settled; return those whose verdict is final."""
        done, confidence = [], self._judge.model.confidence
        self._words += words
        while self._words:
            word, gap = self._words[0], self._judge.frames_in(confidence.checks.after_seconds)
            if self._row and word.start > self._row[-1].end + gap:
                done += self._abandon()
            if not (heard := examine(self._judge, self._spotter, word, self._since, not last)):
                break
            self._words.popleft()
            odds = confidence.decision.in_stream - confidence.checks.talk_cost * heard.talk
            self._row.append(heard := heard._replace(verdict=heard.verdict.with_odds(odds)))
            if heard.preceded or heard.verdict.confidence < self._threshold:
                done += self._abandon()
            elif heard.followed and len(self._row) < _LONGEST_ROW:
                self._since = word.end
            else:
                done, self._row, self._since = done + self._row, [], word.end
        if self._row and (last or self._spotter.now > self._row[-1].end + self._spotter.limit):
            done += self._abandon()
        return done

    def _abandon(self) -> list[Heard]:
        """The row turned out to be part of longer speech."""
        row, self._row = self._row, []
        if self._since > row[0].start:
            self._since = 0
        return [
            heard._replace(verdict=heard.verdict.ruled_out(Reason.SEVERAL_WORDS))
            if heard.verdict.confidence >= self._threshold
            else heard
            for heard in row
        ]
