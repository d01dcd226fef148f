"""Opening the ports, and running everything in one event loop."""

import asyncio
import secrets
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
import websockets.http11

from asr.decoding.grammar import Grammar
from asr.decoding.jsgf import parse_open
from asr.model.file import check_model_path
from asr.model.settings import check_threshold
from asr.recognizer import load
from asr.recording.word_folders import WordFolders
from asr.server.access import is_loopback
from asr.server.app import create_app
from asr.server.connections import limited_protocol
from asr.server.defaults import Defaults
from asr.server.limits import Budget, Limits
from asr.server.model import ServedModel
from asr.server.wyoming import WyomingService, announce
from asr.util.errors import SettingsError


class Server:
    """Whatever can go wrong at the start, goes wrong here. Port 0 takes any free one.

    Raises:
        AsrError: A port is taken, or the folder or the model cannot be used.
    """

    def __init__(
        self,
        folder: Path | None,
        model: Path | None,
        host: str,
        port: int,
        wyoming_port: int | None = None,
        token: str | None = None,
        limits: Limits = Limits(),  # noqa: B008
        defaults: Defaults = Defaults(),  # noqa: B008
    ) -> None:
        check_threshold(defaults.threshold)
        self._http = _listen(host, port, "--port")
        self._wyoming = None if wyoming_port is None else _listen(host, wyoming_port, "--wyoming")
        address, port = self._http.getsockname()[:2]
        self._local, self._limits = is_loopback(address), limits
        token = token or (None if self._local else secrets.token_urlsafe(18))

        if model and not folder and not model.exists():
            load(model)  # says why not
        folders = WordFolders(folder) if folder else None
        if folder:
            check_model_path(model := model or folder / "model.asr")
        self._model, self._streams = ServedModel(model), Budget(limits.streams, "streams")
        self._defaults = defaults
        if not folder or self._model.loaded.saved_at:
            defaults.check(self._model.recognizer)
        elif defaults.grammar:  # its words have yet to be trained
            parse_open(Grammar(defaults.grammar), ())

        query = f"?{urlencode({'token': token})}" if token else ""
        self.url = f"http://{_address(self._http)}/{query}"
        self.wyoming_url = self._wyoming and f"tcp://{_address(self._wyoming)}"
        # A grammar is in the address, and uvicorn has no setting for a WebSocket's.
        websockets.http11.MAX_LINE_LENGTH = limits.head_bytes
        config = uvicorn.Config(
            create_app(folders, self._model, defaults, self._streams, limits, token, port),
            http=limited_protocol(limits),
            h11_max_incomplete_event_size=limits.head_bytes,
            ws="websockets-sansio",
            ws_max_size=limits.message_bytes,
            ws_per_message_deflate=False,  # PCM hardly shrinks
            timeout_graceful_shutdown=2,
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            access_log=False,  # addresses hold words and the token
            log_level="error",
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Until Ctrl-C, SIGTERM or `stop`."""
        asyncio.run(self._serve())

    def stop(self) -> None:
        """From any thread."""
        self._uvicorn.should_exit = True

    async def _serve(self) -> None:
        # Threads start as they are needed. With one for every client, none waits for another's.
        threads = ThreadPoolExecutor(self._limits.connections + self._limits.streams)
        asyncio.get_running_loop().set_default_executor(threads)
        tasks = [asyncio.create_task(self._model.watch())]
        if self._wyoming:
            service = WyomingService(self._model, self._defaults, self._streams, self._limits)
            listening = await asyncio.start_server(service.serve, sock=self._wyoming)
            if not self._local:
                tasks.append(asyncio.create_task(announce(self._wyoming)))
        await self._uvicorn.serve([self._http])
        if self._wyoming:
            listening.close()


def _listen(host: str, port: int, option: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    both = host == "::" and socket.has_dualstack_ipv6()  # the address that is announced is IPv4
    try:
        listening = socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except (OSError, UnicodeError, TypeError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (")[0]
        raise SettingsError(
            f"cannot listen on {host}, port {port}: {cause}; choose another --host or {option}"
        ) from None
    # Connections inherit it. Otherwise each answer's body would wait 40 ms behind its head.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listening.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # a wake stream has no timeout
    return listening


def _address(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        return f"{socket.gethostname()}:{port}"
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
