"""A model, the search and the confidence together turn recordings into results."""

from asr.recognizer.model import Model, Summary
from asr.recognizer.recognizer import Recognizer, load
from asr.recognizer.result import Alternative, Event, Reason, Result, Sentence
from asr.recognizer.word_models import WordModels

__all__ = [
    "Alternative",
    "Event",
    "Model",
    "Reason",
    "Recognizer",
    "Result",
    "Sentence",
    "Summary",
    "WordModels",
    "load",
]
