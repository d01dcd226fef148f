"""`asr serve`: a page, an HTTP and WebSocket API, and Wyoming. Each only calls the library."""

from asr.server.defaults import Defaults
from asr.server.server import Server

__all__ = ["Defaults", "Server"]
