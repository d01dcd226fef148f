"""HTK's labels: on each line, `[start [end]] name [score] {name [score]}`."""

import math
import os
import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from asr.corpus.labels.annotations import TIME, Annotation, annotated, seconds
from asr.corpus.labels.text_files import Line
from asr.corpus.utterance import MARKER, Utterance, label, transcribed
from asr.util.errors import CorpusError

_TICKS = 1e7  # per second
_FIELD = re.compile(r"""(["'])(?:\\.|(?!\1)[^\\])*\1(?!\S)|(?:\\.|\S)+""")
_TIME = re.compile(TIME)
_SCORE = re.compile(rf"(?![0-9]+$){TIME}")  # the 1 of `preset 1` is none


class _Row(NamedTuple):
    start: float  # seconds; 0 if there are no times
    end: float
    fields: list[str]  # the rest, as written
    where: str

    @property
    def names(self) -> list[str]:
        """From the lowest level up."""
        first, *rest = self.fields
        return [first, *(field for field in rest if not _SCORE.fullmatch(field))]

    def unscored(self) -> _Row:
        scored = len(self.fields) > 1 and _SCORE.fullmatch(self.fields[-1])
        return self._replace(fields=self.fields[:-1]) if scored else self

    @property
    def is_spoken(self) -> bool:
        return not MARKER.fullmatch(self.fields[0])


def read_htk(audio: str, lines: Sequence[Line], notes: list[str]) -> list[Utterance]:
    """The highest level of the first alternative. With no times, it is a transcript."""
    rows = _rows(list(takewhile(lambda line: line[0] != "///", lines)))
    if len(rows) == 1 and not rows[0].end and len(rows[0].fields) > 2:
        words = [rows[0]]  # a whole sentence on one line, as aligners take it
    else:
        words = _highest_level(rows, audio, notes) or [row.unscored() for row in rows]
    labels = [
        Annotation(start, end, " ".join(_name(field, where) for field in fields), where)
        for start, end, fields, where in words
    ]
    if any(row.start or row.end for row in rows):
        return annotated(audio, labels, notes)
    names = [_name(field, row.where) for row in words if row.is_spoken for field in row.fields]
    if len(names) == 1 and " " in names[0]:  # a phrase in quotes is one word
        return [Utterance(audio, label(names[0]))]
    said = transcribed(audio, " ".join(one.text for one in labels), None)
    return [said] if said.word else []


def unescaped(text: str, where: str) -> str:
    """A backslash gives the next character, or the byte of the next three octal digits."""
    content = re.sub(
        rb"\\([0-3][0-7]{2})|\\(.)", lambda m: m[2] or bytes([int(m[1], 8)]), text.encode()
    )
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise CorpusError(f"{where}: the octal codes in {text} are not UTF-8") from None


def _name(field: str, where: str) -> str:
    quoted = len(field) > 1 and field[0] == field[-1] and field[0] in "\"'"
    return unescaped(field[1:-1] if quoted else field, where)


def _rows(lines: Sequence[Line]) -> list[_Row]:
    """Times are in 100 ns, or in seconds if any has a point."""
    table = [[match[0] for match in _FIELD.finditer(line)] for line, _ in lines]
    leading = [len(list(takewhile(_TIME.fullmatch, fields[:-1][:2]))) for fields in table]
    # Digits and numbers are words too: `4 1 2` and `7 up` have no times.
    only_digits = all(re.fullmatch("[0-9]", field) for fields in table for field in fields)
    if only_digits or not (2 in leading or (len(table) > 1 and all(leading))):
        return [_Row(0, 0, fields, where) for fields, (_, where) in zip(table, lines, strict=True)]
    n, rows = max(leading), list[_Row]()
    unit = 1 if any(re.search("[.,]", time) for fields in table for time in fields[:n]) else _TICKS
    for fields, times, (_, where) in zip(table, leading, lines, strict=True):
        if times < n:
            raise CorpusError(f"{where}: expected a start, an end and a label")
        start, end, *_ = *(seconds(time, where) / unit for time in fields[:n]), math.inf
        if rows and n == 1:  # a label with no end lasts until the next
            rows[-1] = rows[-1]._replace(end=start)
        rows.append(_Row(start, end, fields[n:], where))
    return rows


def _highest_level(rows: list[_Row], audio: str, notes: list[str]) -> list[_Row] | None:
    """Its names, each over the rows that it spans; None if there is only one level.

    People also write `go left` without quotes. So a second name is a level only if every first
    name has a score, or if the second names divide the speech into unbroken runs of rows.
    """
    if (levels := max((len(row.names) for row in rows), default=1)) == 1:
        return None
    runs: list[list[_Row]] = [[]]
    for row in rows:
        if len(row.names) == levels:
            runs.append([])
        runs[-1].append(row)
    before, *runs = runs
    if not all(_SCORE.fullmatch("".join(row.fields[1:2])) for row in rows):
        steps = [pair for run in runs for pair in pairwise(run) if pair[1].is_spoken]
        unbroken = all(one.is_spoken and one.end == other.start for one, other in steps)
        if not (levels == 2 and steps and unbroken) or any(row.is_spoken for row in before):
            return None
        note = (
            f"{os.path.dirname(audio)}: HTK labels with several names on a line are read as "
            "levels, of which the last is the word. Put a phrase in quotes"
        )
        if note not in notes:
            notes.append(note)
    elif stray := next((row for row in before if row.is_spoken), None):
        raise CorpusError(f"{stray.where}: it belongs to no label of the highest level")
    words = []
    for first, *rest in runs:
        last = next((row for row in rest[::-1] if row.is_spoken), first)  # not the pause after it
        words.append(first._replace(end=last.end, fields=first.names[-1:]))
    return words
