"""Labelled recordings: from folders, manifests, or arrays in memory."""

from asr.corpus.reading import Data, read_corpus
from asr.corpus.utterance import NEGATIVES, NOISE, SYNTHESIZED, UNKNOWN, Corpus, Utterance
from asr.corpus.walk import audio_files

__all__ = [
    "NEGATIVES",
    "NOISE",
    "SYNTHESIZED",
    "UNKNOWN",
    "Corpus",
    "Data",
    "Utterance",
    "audio_files",
    "read_corpus",
]
