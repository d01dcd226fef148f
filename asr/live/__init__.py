"""Continuous audio: listening for words, and recording a vocabulary."""

from asr.live.listener import Event, Listener, Rejection, warm_up

__all__ = ["Event", "Listener", "Rejection", "warm_up"]
