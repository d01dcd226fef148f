"""How far to trust a word, once the search has found it."""

from asr.confidence.base import Alignment, Checks, Confidence, Decision, logistic
from asr.confidence.likelihood import LikelihoodConfidence
from asr.confidence.similarity import SimilarityConfidence

KINDS: dict[str, type[Confidence]] = {
    kind.kind: kind for kind in (LikelihoodConfidence, SimilarityConfidence)
}

__all__ = [
    "KINDS",
    "Alignment",
    "Checks",
    "Confidence",
    "Decision",
    "LikelihoodConfidence",
    "SimilarityConfidence",
    "logistic",
]
