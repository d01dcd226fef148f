"""Continuous audio: listening for words, and recording a vocabulary."""

from asr.live.listener import Event, Listener, warm_up

__all__ = ["Event", "Listener", "warm_up"]
