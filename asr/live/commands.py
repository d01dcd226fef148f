"""Which of the words found in a stream stand alone, or among other words of the vocabulary only."""

from collections import deque

from asr.decoding import TimedWord
from asr.live.examine import Heard, examine
from asr.live.spotter import Spotter
from asr.recognizer import Reason
from asr.recognizer.judge import Judge

_LONGEST_ROW = 100  # words


class Commands:
    """What was said before the frame `since` does not count against a word."""

    def __init__(self, judge: Judge, spotter: Spotter, threshold: float, since: int) -> None:
        self._judge, self._spotter, self._threshold = judge, spotter, threshold
        self._words: deque[TimedWord] = deque()  # not examined yet
        self._row: list[Heard] = []  # good words, waiting to see what follows them
        self._since = since  # then the end of the last word that stood alone

    def hear(self, words: list[TimedWord], last: bool) -> list[Heard]:
        """Take the words that have been settled; return those whose verdict is final."""
        done, confidence = [], self._judge.model.confidence
        self._words += words
        while self._words:
            word, gap = self._words[0], self._judge.frames_in(confidence.checks.after_seconds)
            if self._row and word.start > self._row[-1].end + gap:
                done += self._abandon()
            since = self._row[-1].end if self._row else self._since
            if not (heard := examine(self._judge, self._spotter, word, since, not last)):
                break
            self._words.popleft()
            odds = confidence.decision.in_stream - confidence.checks.talk_cost * heard.talk
            heard = heard.with_odds(odds)
            if heard.preceded or heard.confidence < self._threshold:
                alone = not (heard.preceded or heard.followed or self._row)
                # A near miss is not talk, or it would count against the second try.
                if alone and heard.confidence >= confidence.checks.least_confidence:
                    self._since = word.end
                done += [
                    *self._abandon(),
                    heard if alone else heard.ruled_out(Reason.SEVERAL_WORDS),
                ]
            elif heard.followed and len(self._row) < _LONGEST_ROW:
                self._row.append(heard)
            else:
                done, self._row, self._since = [*done, *self._row, heard], [], word.end
        if self._row and (last or self._spotter.oldest > self._row[-1].end):
            done += self._abandon()
        return done

    def _abandon(self) -> list[Heard]:
        """The row turned out to be part of longer speech."""
        row, self._row = self._row, []
        return [heard.ruled_out(Reason.SEVERAL_WORDS) for heard in row]


class Keywords:
    """Every word, whatever is said around it."""

    def __init__(self, judge: Judge, spotter: Spotter) -> None:
        self._judge, self._spotter = judge, spotter

    def hear(self, words: list[TimedWord], last: bool) -> list[Heard]:
        odds = self._judge.model.confidence.decision.anywhere
        found = (
            examine(self._judge, self._spotter, word, 0, patient=False, afresh=True)
            for word in words
        )
        return [heard.with_odds(odds) for heard in found if heard]
