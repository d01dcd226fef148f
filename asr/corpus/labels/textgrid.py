"""Praat's TextGrids, in the long or the short text form.

Both are one row of numbers, quoted texts and flags. All else in the file is comment.
"""

import re
from collections.abc import Iterator

from asr.corpus.labels.annotations import TIME, Annotation, seconds
from asr.corpus.labels.text_files import text_of
from asr.util.errors import CorpusError

_TOKEN = re.compile(r'"[^"]*(?:""[^"]*)*"|![^\n]*|[^\s=]+')
_VALUE = re.compile(rf'".*"|<\w+>|{TIME}', re.DOTALL)


def read_textgrid(path: str) -> list[Annotation]:
    """Of its only interval tier, or of those with "word" in their names."""
    values = filter(_VALUE.fullmatch, _TOKEN.findall(text_of(path)))
    try:
        tiers = [(name, labels) for name, labels in _tiers(values, path) if labels]
    except StopIteration, ValueError:
        raise CorpusError(f"{path}: not a TextGrid in text form, or damaged") from None
    words = [(name, labels) for name, labels in tiers if "word" in name.lower()]
    if len(tiers) > 1 and not words:
        names = ", ".join(name for name, _ in tiers)
        raise CorpusError(f"{path}: which tier holds the words, of {names}? Name it `words`")
    return [one for _, labels in words or tiers for one in labels]


def _tiers(values: Iterator[str], path: str) -> list[tuple[str, list[Annotation]]]:
    """Each one's name, and its intervals that have a text."""

    def text() -> str:
        if not (value := next(values)).startswith('"'):
            raise ValueError
        return value[1:-1].replace('""', '"')

    def time() -> float:
        if not re.fullmatch(TIME, value := next(values)):
            raise ValueError
        return seconds(value, path)

    if not text().startswith("ooTextFile") or text() != "TextGrid":
        raise ValueError
    time(), time()
    tiers = []
    for _ in range(int(next(values)) if next(values) == "<exists>" else 0):
        kind, name, _, _, labels = text(), text(), time(), time(), []
        for number in range(1, int(next(values)) + 1):
            if kind == "IntervalTier":
                where = f"{path}, interval {number} of {name}"
                labels.append(Annotation(time(), time(), text(), where))
            else:
                time(), text()
        tiers.append((name, [one for one in labels if one.text.strip()]))
    if next(values, None):  # more than its counts say
        raise ValueError
    return tiers
