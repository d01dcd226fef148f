"""One labelled recording, and a collection of them."""

import unicodedata
from typing import NamedTuple

from asr.audio import Source

UNKNOWN = "_unknown_"  # speech that is none of the words
BACKGROUND_NOISE = "_background_noise_"
NOISE = frozenset({"_silence_", BACKGROUND_NOISE})
NEGATIVES = NOISE | {UNKNOWN}  # labels that are never vocabulary


def label(text: object) -> str:
    """A word or speaker in its one spelling: accents composed, no space at the ends."""
    return unicodedata.normalize("NFC", str(text)).strip()


class Utterance(NamedTuple):
    source: Source  # a path, a file's bytes, or (samples, rate)
    word: str
    speaker: str | None = None
    variant: str = ""  # a way of saying the word that gets its own chain, such as "oh" for 0


class Corpus(NamedTuple):
    utterances: list[Utterance]
    notes: list[str]  # what was left out in reading, and why
