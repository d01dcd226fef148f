"""Word times as the files that Praat, Audacity and NIST's tools read."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from asr.corpus.utterance import title_of
from asr.util.text import printable


class Interval(NamedTuple):
    start: float  # seconds
    end: float
    text: str


class AlignedRecording(NamedTuple):
    path: str
    seconds: float
    words: list[Interval]  # in order
    states: list[Interval]  # each text is the word, a colon, and the state's number from 1


def _textgrid(recording: AlignedRecording) -> Iterator[str]:
    """Praat's long text form."""
    extent = "xmin = 0", f"xmax = {recording.seconds:.6f}"
    yield from ('File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent)
    yield from ("tiers? <exists>", "size = 2", "item []:")
    for number, name in enumerate(("words", "states"), 1):
        intervals = list(_without_gaps(getattr(recording, name), recording.seconds))
        yield f"    item [{number}]:"
        head = 'class = "IntervalTier"', f'name = "{name}"', *extent
        yield from (8 * " " + line for line in (*head, f"intervals: size = {len(intervals)}"))
        for at, (start, end, text) in enumerate(intervals, 1):
            quoted = printable(text).replace('"', '""')
            yield f"        intervals [{at}]:"
            for line in (f"xmin = {start:.6f}", f"xmax = {end:.6f}", f'text = "{quoted}"'):
                yield 12 * " " + line


def _without_gaps(intervals: Sequence[Interval], seconds: float) -> Iterator[Interval]:
    """A tier must cover its whole time, once."""
    done = 0.0
    for start, end, text in [*intervals, Interval(seconds, seconds, "")]:
        for part in (Interval(done, start, ""), Interval(max(start, done), end, text)):
            if round(part.end, 6) > round(part.start, 6):
                yield part
                done = part.end


def _audacity(recording: AlignedRecording) -> Iterator[str]:
    return (f"{start:.6f}\t{end:.6f}\t{printable(text)}" for start, end, text in recording.words)


def _ctm(recording: AlignedRecording) -> Iterator[str]:
    for start, end, text in recording.words:
        name, word = (title_of([printable(one)]) for one in (Path(recording.path).stem, text))
        yield f"{name} 1 {start:.3f} {end - start:.3f} {word}"


# Each format's suffix, and what gives its lines.
WRITERS: dict[str, tuple[str, Callable[[AlignedRecording], Iterator[str]]]] = {
    "textgrid": (".TextGrid", _textgrid),
    "audacity": (".txt", _audacity),
    "ctm": (".ctm", _ctm),
}
