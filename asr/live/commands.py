"""A word counts as a command if nothing runs into it but other words of the vocabulary."""

from asr.live.detection import Detection
from asr.live.spotter import Spotter
from asr.recognizer.judge import Judge
from asr.recognizer.result import LIKELY

_JOINED_SECONDS = 0.38  # speech with a shorter pause runs together, as the verifier has learned it


class Commands:
    """The verifier hears only the beginning of what follows a word. Where that leaves it in doubt,
    the word waits for the verdict on the next."""

    def __init__(self, judge: Judge, spotter: Spotter) -> None:
        self._spotter, self._joined = spotter, judge.frames_in(_JOINED_SECONDS)
        self._waiting: list[Detection] = []

    @property
    def first(self) -> int | None:
        """The frame at which the words that are waiting begin."""
        return self._waiting[0].start if self._waiting else None

    def add(self, word: Detection) -> list[Detection]:
        apart = self._waiting and word.start - self._waiting[-1].end >= self._joined
        done = self.close(word.start) if apart else []
        if word.is_command and word.confidence < LIKELY:
            self._waiting.append(word)
            return done
        row = [word]
        for earlier in reversed(self.close(word.start)):
            alone = max(earlier.alone, earlier.clear * row[0].confidence)
            row.insert(0, earlier._replace(alone=alone))
        return done + row

    def wait(self) -> list[Detection]:
        """Time has passed."""
        if not self._waiting:
            return []
        deadline = self._waiting[-1].end + self._joined
        return self.close(deadline) if self._spotter.quiet_until(deadline) else []

    def close(self, end: int, since: int = 0) -> list[Detection]:
        """As `Rows.close`."""
        done, self._waiting = self._waiting, []
        return done
