"""Log likelihoods become timed words: the word topology, graphs of words, and one search."""

from asr.decoding.graph import Graph, Network, WordArc, keywords, one_word
from asr.decoding.search import Hypothesis, Search, TimedWord, decode
from asr.decoding.topology import BACKGROUND, FILLER, Topology

__all__ = [
    "BACKGROUND",
    "FILLER",
    "Graph",
    "Hypothesis",
    "Network",
    "Search",
    "TimedWord",
    "Topology",
    "WordArc",
    "decode",
    "keywords",
    "one_word",
]
