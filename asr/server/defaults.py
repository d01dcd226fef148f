"""The options that `asr serve` was started with. A request may give its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from asr.decoding.grammar import Grammar, parse_count
from asr.live.listener import wake_word
from asr.recognizer import Recognizer


class Defaults(NamedTuple):
    threshold: float | None = None
    grammar: Path | None = None  # it is read for each request, so that a change takes effect
    wake: Sequence[str] = ()

    def check(self, recognizer: Recognizer) -> None:
        """Raises `GrammarError` or `SettingsError` if they do not fit it."""
        recognizer.sentence_judge(None, self.grammar)
        self.wake_words(recognizer)

    def wake_words(self, recognizer: Recognizer) -> list[str]:
        return [wake_word(text, recognizer.model) for text in self.wake]

    def options(
        self, threshold: float | None = None, count: str | None = None, grammar: str | None = None
    ) -> dict[str, Any]:
        """For a recognizer, from a request's. An empty `grammar` asks for none."""
        own = Grammar(text=grammar) if grammar else None  # which never opens a file
        return {
            "threshold": self.threshold if threshold is None else threshold,
            "count": None if count is None else parse_count(count),
            "grammar": self.grammar if count is None and grammar is None else own,
        }
