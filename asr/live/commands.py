"""Which of the words found in a stream stand alone, or among other words of the vocabulary only."""

from collections import deque

from asr.decoding import TimedWord
from asr.live.examine import Detection, examine
from asr.live.spotter import Spotter
from asr.recognizer import Reason
from asr.recognizer.judge import Judge

_LONGEST_ROW = 100  # words


class Commands:
    """What was said before the frame `since` does not count against a word."""

    def __init__(self, judge: Judge, spotter: Spotter, threshold: float, since: int) -> None:
        self._judge, self._spotter, self._threshold = judge, spotter, threshold
        self._words: deque[TimedWord] = deque()  # not examined yet
        self._row: list[Detection] = []  # good words, waiting to see what follows them
        self._since = since  # then the end of the last word that stood alone

    def hear(self, words: list[TimedWord], last: bool) -> list[Detection]:
        """Take the words that have been settled; return those whose verdict is final."""
        done, confidence = [], self._judge.model.confidence
        self._words += words
        while self._words:
            word, gap = self._words[0], self._judge.frames_in(confidence.checks.after_seconds)
            if self._row and word.start > self._row[-1].end + gap:
                done += self._abandon()
            since = self._row[-1].end if self._row else self._since
            if not (detection := examine(self._judge, self._spotter, word, since, not last)):
                break
            self._words.popleft()
            odds = confidence.decision.in_stream - confidence.checks.talk_cost * detection.talk
            detection = detection.with_odds(odds)
            if detection.preceded or detection.confidence < self._threshold:
                alone = not (detection.preceded or detection.followed or self._row)
                # A near miss is not talk, or it would count against the second try.
                if alone and detection.confidence >= confidence.checks.least_confidence:
                    self._since = word.end
                done += [
                    *self._abandon(),
                    detection if alone else detection.ruled_out(Reason.SEVERAL_WORDS),
                ]
            elif detection.followed and len(self._row) < _LONGEST_ROW:
                self._row.append(detection)
            else:
                done, self._row, self._since = [*done, *self._row, detection], [], word.end
        if self._row and (last or not self._may_go_on()):
            done += self._abandon()
        return done

    def _may_go_on(self) -> bool:
        """Whether a word that follows the row closely may still be found."""
        spotter, end = self._spotter, self._row[-1].end
        gap = self._judge.frames_in(self._judge.model.confidence.checks.after_seconds)
        coming = self._words or min(spotter.under_way(), spotter.now - gap) <= end + gap
        return bool(coming) and spotter.oldest <= end

    def _abandon(self) -> list[Detection]:
        """The row turned out to be part of longer speech."""
        row, self._row = self._row, []
        return [detection.ruled_out(Reason.SEVERAL_WORDS) for detection in row]


class Keywords:
    """Every word, whatever is said around it."""

    def __init__(self, judge: Judge, spotter: Spotter) -> None:
        self._judge, self._spotter = judge, spotter

    def hear(self, words: list[TimedWord], last: bool) -> list[Detection]:
        odds = self._judge.model.confidence.decision.anywhere
        found = (
            examine(self._judge, self._spotter, word, 0, may_wait=False, reencode=True)
            for word in words
        )
        return [detection.with_odds(odds) for detection in found if detection]
