"""A front end and word models, which together rank the words for a clip."""

from asr.recognizer.model import Model, Summary
from asr.recognizer.recognizer import Recognizer, load
from asr.recognizer.result import Alternative, Result

__all__ = ["Alternative", "Model", "Recognizer", "Result", "Summary", "load"]
