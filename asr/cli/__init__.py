"""The `asr` command. Each subcommand parses, calls the library, and prints.

Commands import the library inside their bodies, so that each pays only for what it uses.
"""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress

from asr.cli.console import tell
from asr.cli.recognize import plain_arguments, recognize_files
from asr.errors import AsrError


def main() -> None:
    # Our own threads do the parallel work; BLAS's would only slow the start and compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing NumPy and numba makes many objects that live to the end. Searching them for
    # garbage, as they load and again at exit, is a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            _run()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except AsrError as error:
        tell(f"asr: {error}")
        sys.exit(1)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            tell(f"asr: {error}")
        with suppress(OSError):
            sys.stdout.close()  # or Python complains again, when it flushes at exit
        sys.exit(1)


def _run() -> None:
    if plain := plain_arguments(sys.argv[1:]):
        sys.exit(recognize_files(*plain))
    from asr.cli.app import app

    app(prog_name="asr")
