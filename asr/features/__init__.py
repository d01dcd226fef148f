"""The front end: samples -> band powers (`spectrum`) -> feature vectors (`frontend`)."""

from asr.features.frontend import FrontEnd, analyzer_for
from asr.features.spectrum import HOP_SECONDS, Analyzer

__all__ = ["HOP_SECONDS", "Analyzer", "FrontEnd", "analyzer_for"]
