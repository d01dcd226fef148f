"""Train a small offline recognizer for your own spoken words."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from asr.util.errors import AsrError

if TYPE_CHECKING:
    from asr.decoding.grammar import Grammar
    from asr.evaluation.align import align
    from asr.evaluation.check import check
    from asr.evaluation.crossval import crossval
    from asr.evaluation.evaluate import evaluate
    from asr.evaluation.tune import tune
    from asr.live import Listener
    from asr.model.settings import Settings
    from asr.recognizer import Reason, Recognizer, Result, Sentence, load
    from asr.recognizer.extraction import extract_features
    from asr.recording.synthesis import synthesize
    from asr.training.adapt import adapt
    from asr.training.train import train

__version__ = "0.3.0"
__all__ = [
    "AsrError",
    "Grammar",
    "Listener",
    "Reason",
    "Recognizer",
    "Result",
    "Sentence",
    "Settings",
    "adapt",
    "align",
    "check",
    "crossval",
    "evaluate",
    "extract_features",
    "load",
    "synthesize",
    "train",
    "tune",
]

# Imported on first use, so that `asr --help` and `asr.hmm` load only what they need.
_HOMES = {
    "Grammar": "decoding.grammar",
    "Listener": "live",
    "Reason": "recognizer",
    "Recognizer": "recognizer",
    "Result": "recognizer",
    "Sentence": "recognizer",
    "Settings": "model.settings",
    "adapt": "training.adapt",
    "align": "evaluation.align",
    "check": "evaluation.check",
    "crossval": "evaluation.crossval",
    "evaluate": "evaluation.evaluate",
    "extract_features": "recognizer.extraction",
    "load": "recognizer",
    "synthesize": "recording.synthesis",
    "train": "training.train",
    "tune": "evaluation.tune",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"asr.{_HOMES[name]}"), name)
    if name.isidentifier() and not name.startswith("_") and find_spec(f"asr.{name}"):
        return import_module(f"asr.{name}")
    raise AttributeError(f"module 'asr' has no attribute '{name}'")
