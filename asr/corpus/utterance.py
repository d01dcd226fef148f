"""One labelled recording, and a collection of them."""

import os
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from asr.audio import Source

UNKNOWN = "_unknown_"  # speech that is none of the words
BACKGROUND_NOISE = "_background_noise_"
NOISE = frozenset({"_silence_", BACKGROUND_NOISE})
NEGATIVES = NOISE | {UNKNOWN}  # labels that are never vocabulary
SENTENCES = "_sentences_"  # the folder of synthesized sentences, whose titles have their words
SYNTHESIZED = "synthesized"  # the variant of such takes, and the start of their files' names
_PUNCTUATION = '.;:!?¿¡"“”„«»…。！？،؟'
# Not words: anything in brackets, `!ENTER` and `++BREATH++`, and toolkits' names for pauses.
MARKER = re.compile(
    r"<[^<>]*>|\[[^][]*\]|\{[^{}]*\}"
    r"|(?<!\S)(?:!\w+|\+\+\w+\+\+|sil|sp|spn|nsn|pau|h#|sent[-_](?:start|end))(?!\S)",
    re.IGNORECASE,
)
_SPACES = re.compile("[\t \xa0\u1680\u2000-\u200a\u202f\u205f\u3000]+")
# Soft hyphens, spaces of no width, and marks of direction, as copying and pasting leaves them.
_INVISIBLE = re.compile(
    "[\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    # Persian, Indian scripts and emoji need the joiners, but only between their own characters.
    "|(?<![^ -\u052f])[\u200c\u200d]+|[\u200c\u200d]+(?![^ -\u052f])"
)
_TOKEN = re.compile(rf"({MARKER.pattern})|([^\s,，、]+)", re.IGNORECASE)


def is_synthesized(source: Source) -> bool:
    name = os.path.basename(source) if isinstance(source, str | os.PathLike) else ""
    return bool(re.match(f"{SYNTHESIZED}[0-9]", name))


def count_recorded(sources: Iterable[Source]) -> int:
    """How many are not synthesized."""
    return sum(not is_synthesized(source) for source in sources)


def label(text: object) -> str:
    """A word or speaker in its one spelling.

    Its accents are composed, it has nothing invisible, and one plain space parts its words.
    """
    return unicodedata.normalize("NFC", _SPACES.sub(" ", _INVISIBLE.sub("", str(text)))).strip()


class Utterance(NamedTuple):
    source: Source  # a path, a file's bytes, or (samples, rate)
    word: str
    speaker: str | None = None
    variant: str = ""  # a way of saying the word that gets its own chain, such as fluently
    text: tuple[str, ...] = ()  # a transcript's words; `word` is then all of them, joined

    @property
    def labels(self) -> tuple[str, ...]:
        return self.text or (self.word,)

    def as_take(self) -> Utterance:
        """A transcript of one word, as an isolated take of it."""
        return self._replace(text=()) if len(self.text) == 1 else self


def transcribed(source: Source, text: str, speaker: str | None) -> Utterance:
    """Without the punctuation around its words. Markers stay whole."""
    tokens = (marker or word.strip(_PUNCTUATION) for marker, word in _TOKEN.findall(label(text)))
    words = tuple(filter(None, tokens))
    if len(words) == 1 and words[0] in NEGATIVES:
        return Utterance(source, words[0], speaker)
    return Utterance(source, " ".join(words), speaker, text=words)


def title_of(words: Iterable[str]) -> str:
    """For a synthesized sentence. A word that is a phrase has spaces that do not break."""
    return " ".join(word.replace(" ", "\xa0") for word in words)


def words_of(title: str) -> tuple[str, ...]:
    """The reverse of `title_of`."""
    return tuple(label(word) for word in title.split(" ") if word)


class Corpus(NamedTuple):
    utterances: list[Utterance]
    notes: list[str]  # what was left out in reading, and why
