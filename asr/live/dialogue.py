"""The one command that someone gives once an assistant has begun to listen."""

from typing import Any

from asr.audio import MAX_SECONDS
from asr.live.listener import AWAKE_SECONDS, Rejection
from asr.live.reports import Report, Reporter
from asr.recognizer import Recognizer, Sentence
from asr.recognizer.result import LIKELY
from asr.util.limits import LONGEST_PAUSE_SECONDS


class CommandListener(Reporter):
    """It is awake from the start, so a wake word is only passed over."""

    # Someone is waiting for the answer, so a sentence that could go on gets less time to do so.
    _pauses = 0.24, 0.5, LONGEST_PAUSE_SECONDS

    def __init__(self, recognizer: Recognizer, rate: int, **options: Any) -> None:
        super().__init__(recognizer, rate, rejected=True, **options)
        self._awake_until = MAX_SECONDS

    def command(self, reports: list[Report]) -> str | None:
        """Given the latest reports: its text, "" if there is none, or None while one may come."""
        for report in reports:
            if not isinstance(report, Rejection):
                return report.best if isinstance(report, Sentence) else report.word
        # A hesitation, a knock or a television does not hold several of the words.
        rejected = (report.guess for report in reports if isinstance(report, Rejection))
        if any(sum(word.confidence >= LIKELY for word in guess) > 1 for guess in rejected):
            return ""
        spotter, now = self._spotter, self._recent.now
        idle = self._rows.first is None and spotter.under_way() == spotter.now
        waited = (spotter.now - self._since) * self._frames.seconds_per_frame
        return "" if (idle and waited > AWAKE_SECONDS) or now > MAX_SECONDS else None
