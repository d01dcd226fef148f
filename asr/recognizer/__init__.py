"""A model, the search and the confidence together turn recordings into results."""

from asr.recognizer.model import Model, Summary
from asr.recognizer.recognizer import Recognizer, load
from asr.recognizer.result import Alternative, Reason, Result
from asr.recognizer.word_models import WordModels

__all__ = [
    "Alternative",
    "Model",
    "Reason",
    "Recognizer",
    "Result",
    "Summary",
    "WordModels",
    "load",
]
