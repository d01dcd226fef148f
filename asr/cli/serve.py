"""`asr serve`."""

import gc
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.cli import options as o
from asr.cli.console import show, working
from asr.util.errors import AsrError


def serve(
    folder: Annotated[
        Path | None,
        Argument(metavar="[FOLDER]", help="Word folders to record into. Without it, only listen."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            "--model",
            "-m",
            help="Model file to serve, and to train into.  [default: FOLDER/model.asr, or else "
            "built-in English digits]",
        ),
    ] = None,
    host: Annotated[
        str, Option(help="Address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    wyoming: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="PORT", help="Also serve Home Assistant, with no token."),
    ] = None,
    threshold: o.Threshold = None,
    grammar: o.Grammar = None,
    wake: o.Wake = None,
) -> None:
    """Record, train and listen in a browser; serve an API.

    --threshold, --grammar and --wake are for Home Assistant, and are the API's defaults.
    The token is $ASR_TOKEN, or else a new one, which is printed.
    """
    try:
        from asr.server import Defaults, Server
    except ModuleNotFoundError as error:
        raise AsrError(
            f"the server needs {error.name}. Install the extra: `pip install '.[serve]'` in a clone"
        ) from None

    with working():
        token, defaults = os.environ.get("ASR_TOKEN"), Defaults(threshold, grammar, wake or ())
        server = Server(folder, model, host, port, wyoming, token, defaults=defaults)
    show(f"Open {server.url} in a browser. Ctrl-C stops.", flush=True)
    if server.wyoming_url:
        show(
            f"Home Assistant, or anyone who can reach it, may use {server.wyoming_url}", flush=True
        )
    # Unlike the short commands, it must collect its garbage.
    gc.freeze()
    gc.set_threshold(2000)
    server.run()
