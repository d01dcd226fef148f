"""Speech in a stream that is so unlike the words that the search finds none in it."""

import numpy as np

from asr.decoding import BACKGROUND, FILLER, TimedWord
from asr.live.spotter import Spotter
from asr.recognizer.judge import Judge

_PAUSE_SECONDS, _LEAST_SECONDS = 0.3, 0.14  # that end a run of speech; that make one
_LIFT = 3.0  # log likelihood of some state over the background, which also shows speech


class UnmatchedSpeech:
    """Only for telling the user, who may have said one of the words after all."""

    def __init__(self, judge: Judge, spotter: Spotter) -> None:
        self._judge, self._spotter = judge, spotter
        self._pause, self._least = map(judge.frames_in, (_PAUSE_SECONDS, _LEAST_SECONDS))
        self._looked, self._last_word = 0, -self._pause  # frames
        self._start = self._end = self._speech = 0  # of the run under way; its frames of speech

    def hear(self, words: list[TimedWord], last: bool) -> list[TimedWord]:
        """Take the settled words. Returns any run that is over, as a word of filler."""
        spotter = self._spotter
        self._last_word = words[-1].end if words else self._last_word
        if spotter.now > self._looked:
            features, table, _ = spotter.frames(self._looked, spotter.now)
            heard = self._judge.model.front_end.speech(features.vectors.rows) > 0.5
            lifted = table.max(axis=1) > table[:, BACKGROUND] + _LIFT
            speech = self._looked + np.flatnonzero(heard | lifted)
            if len(speech):
                self._start = self._start if self._speech else int(speech[0])
                self._end, self._speech = int(speech[-1]) + 1, self._speech + len(speech)
        self._looked, over = spotter.now, self._end + self._pause
        if not (self._speech and (last or (spotter.now > over and spotter.under_way() > over))):
            return []
        enough, self._speech = self._speech >= self._least, 0
        if not enough or self._start < max(self._last_word + self._pause, spotter.oldest):
            return []
        return [TimedWord(FILLER, self._start, self._end, np.empty(0), 0)]
