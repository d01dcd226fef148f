"""Finds the words of a stream, and says each as soon as no rival reading of it is left."""

from collections.abc import Iterator

import numpy as np

from asr.decoding import Search, TimedWord
from asr.decoding.frames import Frames
from asr.recognizer.judge import Judge
from asr.util.limits import LONGEST_PAUSE_SECONDS
from asr.verifier import AFTER

_TICK = 2  # frames between looks at the search
PHRASE_SECONDS = 16.0  # the longest phrase, its pause, and what was said just before it
# A longer phrase that begins alike stays in the running while it is this near the best, in log
# likelihood. It must be some states from each of its ends.
_BEAMS, _BEAM_PER_STATE, _STATES_BEHIND, _STATES_AHEAD = (20.0, 150.0), 6.0, 4, 8
_LEAVING = 8.0  # a path that lingers in a word has yet to pay about this much to leave it


class Spotter:
    """Frames are numbered from the start of the stream."""

    def __init__(self, judge: Judge, kept_seconds: float = PHRASE_SECONDS) -> None:
        self._search, self._frames_in = Search(judge.loop), judge.frames_in
        tables = judge.loop.tables
        behind = np.arange(len(tables.emits)) - tables.bounds[tables.copy_of]
        ahead = np.diff(tables.bounds)[tables.copy_of] - behind - 1
        within = (behind >= _STATES_BEHIND) & (ahead >= np.minimum(behind, _STATES_AHEAD))
        self._bonus = np.where(
            within, np.clip(_BEAM_PER_STATE * behind, *_BEAMS), -_LEAVING
        ).astype(np.float32)
        self._parts: list[Frames] = []
        self._first = 0  # the frame that `_parts` begins at
        self.settled = 0  # no word that is still to come begins before this frame
        self.needed: int | None = None  # a frame to hold on to, however old
        self._limit = self._frames_in(kept_seconds)

    @property
    def now(self) -> int:
        """How many frames the search has seen."""
        return self._search.frames

    @property
    def oldest(self) -> int:
        """The first frame that is surely still held."""
        recent = self.now - self._limit
        return max(recent if self.needed is None else min(recent, self.needed), 0)

    def under_way(self) -> int:
        """The frame at which any word that is not settled yet began; otherwise `now`."""
        unsettled = self._new(self._search.partial().words)
        return unsettled[0].start if unsettled else self.now

    def quiet_until(self, frame: int) -> bool:
        """Whether that frame has come, and every word that began before it is settled."""
        return self.now >= frame and self.under_way() >= frame

    def frames(self, start: int, end: int) -> Frames:
        """As many of these as there are, as one clip."""
        first, last = np.clip([[start], [end]], self._first, self.now) - self._first
        return self._held().cut(first, last)

    def push(self, frames: Frames) -> Iterator[list[TimedWord]]:
        """Yields at each tick the words that it settles, `AFTER` frames or more past their ends."""
        self._drop_old()
        self._parts.append(frames)
        table = frames.table
        while len(table):
            count = _TICK - self.now % _TICK
            self._search.advance(table[:count])
            table = table[count:]
            if self.now % _TICK == 0:
                yield self._settle()

    def finish(self) -> list[TimedWord]:
        """The stream has ended: the words that were left."""
        return self._new(self._search.finish().words)

    def _settle(self) -> list[TimedWord]:
        search, now = self._search, self.now
        search.forget(max(self.settled - AFTER, now - self._limit + self._frames_in(1)))
        if search.last_end <= self.settled:
            return []
        ended = [word for word in self._new(search.complete().words) if word.end + AFTER <= now]
        if not ended:
            return []
        rival = search.partial(self._bonus).words
        agreed = {(word.word, word.end) for word in rival if word.end < now}
        overdue = now - self._frames_in(LONGEST_PAUSE_SECONDS)
        # Only a reading that has gone on gaining may keep a word waiting longer than a pause.
        leader = search.partial().words
        running = leader[-1].start if leader and leader[-1].end == now else now
        words = []
        for word in ended:
            if (word.word, word.end) not in agreed and (word.end > overdue or running < word.end):
                break
            words.append(word)
            self.settled = word.end
        return words

    def _new(self, words: list[TimedWord]) -> list[TimedWord]:
        return [
            word
            for word in words
            if word.start + word.end > 2 * self.settled and word.start > self.settled - AFTER
        ]

    def _held(self) -> Frames:
        if len(self._parts) > 1:
            self._parts = [Frames.join(self._parts)]
        return self._parts[0]

    def _drop_old(self) -> None:
        if self.oldest - self._first > self._limit / 2:
            self._parts, self._first = [self.frames(self.oldest, self.now)], self.oldest
