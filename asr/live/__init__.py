"""Continuous audio: listening for words, and recording a vocabulary."""

from asr.live.listener import Listener, Rejection, warm_up
from asr.recognizer import Event

__all__ = ["Event", "Listener", "Rejection", "warm_up"]
