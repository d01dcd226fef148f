"""Which stretches of a stream are sentences of a grammar, or rows of so many words."""

from collections.abc import Iterator, Sequence

from asr.live.detection import Detection
from asr.live.spotter import Spotter
from asr.recognizer.judge import Judge
from asr.recognizer.result import LIKELY
from asr.recognizer.sentences import SentenceJudge, SentenceVerdict
from asr.util.limits import LONGEST_PAUSE_SECONDS

_LEAD_SECONDS = 0.4  # of sound before a row that is read with it; a shorter gap is no pause
# Seconds of quiet that end a row: one that cannot go on, one that could, and an unfinished one.
PAUSES = 0.24, LONGEST_PAUSE_SECONDS, 4.0
_TALK_SECONDS, _ROW_SECONDS = 10.0, 300.0  # that faint words are kept for; and any words
# The beam. A word with a lower probability does not keep a row open, and a beginning is not tried.
_FAINT, _LATEST_BEGINNINGS = 0.05, 3

Closed = list[SentenceVerdict | list[Detection]]  # a list holds words that are in no sentence


class Rows:
    """The spotted words say where a row may begin and end. The grammar then reads the sound."""

    def __init__(
        self, judge: Judge, grammar: SentenceJudge, spotter: Spotter, pauses: Sequence[float]
    ) -> None:
        self._waits = list(map(judge.frames_in, pauses))
        self._frames_in, self._grammar, self._spotter = judge.frames_in, grammar, spotter
        self._words: list[Detection] = []  # since the last sentence
        self._readings: list[SentenceVerdict] = []  # of some of those
        self._since = 0  # the frame after the last sentence
        self._pauses = 0  # how many of the waits have passed since the last word

    @property
    def first(self) -> int | None:
        """The earliest frame that a sentence to come may need."""
        return self._words[0].start - self._frames_in(_LEAD_SECONDS) if self._words else None

    def add(self, word: Detection) -> Closed:
        closed: Closed = []
        if self._words and word.end - self._words[0].start > self._frames_in(_ROW_SECONDS):
            closed = self.close(word.start)
        if not self._clear_words():
            oldest = word.start - self._frames_in(_TALK_SECONDS)
            closed += [[one] for one in self._words if one.start < oldest]
            self._words, self._readings = [one for one in self._words if one.start >= oldest], []
        self._words.append(word)
        self._pauses = 0
        return closed

    def wait(self) -> Closed:
        """Time has passed."""
        if not self._words:
            return []
        clear = self._clear_words()
        last = (clear if clear and self._pauses else self._words)[-1]
        deadline = last.end + self._waits[self._pauses]
        if not self._spotter.quiet_until(deadline):
            return []
        self._pauses += 1
        if self._pauses == len(self._waits):
            return self._closed_with(self._best())
        if self._pauses == 1 and not clear:  # talk is not worth reading so often
            return []
        self._read(deadline)
        best = self._best()
        if self._pauses == 1:
            complete = best.confidence >= LIKELY and not best.may_go_on
        else:  # an unfinished row has words that were not said at all
            faintest = min(word[3] for word in best.words)
            complete = best.confidence >= LIKELY or (faintest >= _FAINT and best.spoken >= LIKELY)
        return self._closed_with(best) if complete or not clear else []

    def close(self, end: int, since: int = 0) -> Closed:
        """No more belongs to the row. It ends by the frame `end`, and the next after `since`."""
        if self._words and self._pauses < 2:
            self._read(end)
        closed = self._closed_with(self._best()) if self._words else []
        self._since = max(self._since, since)
        return closed

    def _clear_words(self) -> list[Detection]:
        return [word for word in self._words if word.confidence >= _FAINT]

    def _read(self, end: int) -> None:
        first, *later = self._beginnings()
        for start in [first, *later[-_LATEST_BEGINNINGS:]]:
            start = max(start - self._frames_in(_LEAD_SECONDS), self._since, self._spotter.oldest)
            frames = self._spotter.frames(start, max(end, start + 1))
            self._readings.append(self._grammar.verdict(frames, start))

    def _beginnings(self) -> Iterator[int]:
        """The words after a pause, or after faint ones, unless they surely carry on a row."""
        yield self._words[0].start
        for at, word in enumerate(self._words[1:]):
            last = self._words[at]
            apart = word.start - last.end >= self._frames_in(_LEAD_SECONDS)
            if apart or last.confidence < _FAINT <= word.confidence:
                earlier = self._words[at::-1]
                if self._not_in_row(earlier, word.start, word.end) >= _FAINT:
                    yield word.start

    def _not_in_row(self, words: Sequence[Detection], start: int, end: int) -> float:
        """The probability that a row leaves none of these words out. The nearest comes first."""
        surest, pause = 0.0, self._frames_in(LONGEST_PAUSE_SECONDS)
        for word in words:
            if max(start - word.end, word.start - end) > pause or surest > 1 - _FAINT**2:
                break
            if word.confidence >= _FAINT:
                surest = max(surest, word.confidence)
                start, end = min(start, word.start), max(end, word.end)
        return 1 - surest

    def _around(self, row: SentenceVerdict) -> tuple[list[Detection], list[Detection]]:
        before = [word for word in self._words if word.start + word.end < 2 * row.start]
        return before, [word for word in self._words if word.start + word.end > 2 * row.end]

    def _best(self) -> SentenceVerdict:
        """The longest reading that is likely, or else the likeliest."""

        def among_words(row: SentenceVerdict) -> SentenceVerdict:
            before, after = self._around(row)
            whole = [self._not_in_row(one, row.start, row.end) for one in (before[::-1], after)]
            return row._replace(confidence=row.confidence * whole[0] * whole[1])

        def rank(row: SentenceVerdict) -> tuple[float, int, float]:
            return min(round(row.confidence, 2), LIKELY), row.end - row.start, row.confidence

        return max(map(among_words, self._readings), key=rank)

    def _closed_with(self, row: SentenceVerdict) -> Closed:
        before, after = self._around(row)
        self._words, self._readings, self._since = [], [], row.end
        return [*[before] * bool(before), row, *[after] * bool(after)]
