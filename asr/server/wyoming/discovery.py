"""How Home Assistant finds the service, and what it is told of it."""

import locale
import logging
import socket
from collections.abc import Sequence
from typing import Any

from wyoming import info

from asr import __version__

# Home Assistant offers a service only in the languages that it lists, and words may be in any.
_LANGUAGES = sorted({name.partition("_")[0] for name in locale.windows_locale.values()})

log = logging.getLogger(__name__)


def describe(wake_words: Sequence[str]) -> info.Info:
    about: dict[str, Any] = {
        "attribution": info.Attribution("asr", ""),
        "installed": True,
        "version": __version__,
    }
    program: dict[str, Any] = about | {"name": "asr", "description": "Your own words"}
    model = info.AsrModel(languages=_LANGUAGES, **program)
    words = [
        info.WakeModel(word, description=word, phrase=word, languages=_LANGUAGES, **about)
        for word in wake_words
    ]
    return info.Info(
        asr=[info.AsrProgram(models=[model], requires_external_vad=False, **program)],
        wake=[info.WakeProgram(models=words, **program)] if words else [],
    )


async def announce(listening: socket.socket) -> None:
    """Let Home Assistant find the service on the local network."""
    from wyoming.zeroconf import HomeAssistantZeroconf

    host, port = listening.getsockname()[:2]
    try:
        name = f"asr-{socket.gethostname().partition('.')[0][:40]}-{port}"
        address = None if host in ("0.0.0.0", "::") else host
        await HomeAssistantZeroconf(port, name, address).register_server()
    except Exception as error:  # zeroconf has many, and the service works without it
        log.warning("Wyoming: not announced (%r); give Home Assistant the address by hand", error)
