"""Running `asr serve` for a test: in a thread, or as the real command."""

import contextlib
import re
import subprocess
import sys
import threading
import time

import httpx
import numpy as np

from asr.server import Defaults, Server
from asr.server.limits import Limits


@contextlib.contextmanager
def serving(folder=None, model=None, token=None, port=0, defaults=Defaults(), **limits):  # noqa: B008
    """Gives an HTTP client, with the WebSocket address as `ws` and Wyoming's as `wyoming`."""
    server = Server(folder, model, "127.0.0.1", port, 0, token, Limits(**limits), defaults)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with client_of(server.url) as client:
            client.wyoming = server.wyoming_url
            yield client
    finally:
        server.stop()
        thread.join()


@contextlib.contextmanager
def client_of(url):
    url = httpx.URL(url)
    with httpx.Client(
        base_url=f"http://{url.host}:{url.port}", timeout=100, trust_env=False
    ) as client:
        client.ws, client.address = f"ws://{url.host}:{url.port}", (url.host, url.port)
        yield client


@contextlib.contextmanager
def command(*arguments, port=0, **options):
    """Gives the process, and the address that it printed."""
    line = [sys.executable, "-m", "asr", "serve", "--port", str(port), *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def until(condition, seconds=100):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def trained(client):
    """Trains, and gives the training's last state."""
    assert client.post("/train").status_code == 202
    until(lambda: not client.get("/status").json()["training"]["running"])
    return client.get("/status").json()["training"]


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).round().astype("<i2").tobytes()
