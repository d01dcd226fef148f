"""A stream's words and rejections as one row of reports, as `asr listen` prints them."""

from typing import Any

from numpy.typing import ArrayLike

from asr.live.listener import Listener, Rejection
from asr.recognizer import Event, Recognizer, Sentence

Report = Event | Sentence | Rejection


class Reporter(Listener[Any]):
    """With `rejected`, what it returns includes the rejections, each in its turn."""

    def __init__(self, recognizer: Recognizer, rate: int, rejected: bool, **options: Any) -> None:
        self._rejections: list[Rejection] = []
        self.in_rows = options.get("count") is not None or options.get("grammar") is not None
        on_rejected = self._rejections.append if rejected else None
        super().__init__(recognizer, rate, on_rejected=on_rejected, **options)

    def feed(self, chunk: ArrayLike) -> list[Report]:
        return self._merged(super().feed(chunk))

    def flush(self) -> list[Report]:
        return self._merged(super().flush())

    def switch(self, recognizer: Recognizer) -> list[Report]:
        return self._merged(super().switch(recognizer))

    def as_json(self, report: Report) -> dict[str, Any]:
        nothing: dict[str, Any] = {"text": None, "words": [], "tags": []}
        fields = nothing if self.in_rows else {"word": None}
        fields |= report.as_dict()
        return fields | {"start": round(report.start, 3), "end": round(report.end, 3)}

    def _merged(self, events: list[Report]) -> list[Report]:
        reports = sorted([*self._rejections, *events], key=lambda one: one.end)
        self._rejections.clear()
        return reports
