"""Speech to text and wake words for Home Assistant, over Wyoming. It can only recognize."""

from asr.server.wyoming.discovery import announce
from asr.server.wyoming.service import WyomingService

__all__ = ["WyomingService", "announce"]
