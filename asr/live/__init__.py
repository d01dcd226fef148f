"""Continuous audio: listening for words, and recording a vocabulary."""

from asr.live.listener import Event, Listener

__all__ = ["Event", "Listener"]
