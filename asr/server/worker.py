"""Long work in a process of its own, at low priority, so that live streams never wait for it."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from anyio import to_thread

from asr.parallel import follow_parent
from asr.util.errors import AsrError

Send = Callable[[str, Any], None]  # a kind of message, and its content

log = logging.getLogger(__name__)


async def run_apart(work: Callable[..., None], *arguments: Any) -> AsyncIterator[tuple[str, Any]]:
    """Yields what `work(report, *arguments)` reports, and each line that it logs as a `note`.

    Raises:
        AsrError: As `work` did; or for any other fault of its own, or if the process died.
    """
    context = multiprocessing.get_context("spawn")  # forking is not safe beside threads
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_main, args=(theirs, work, arguments))
    await to_thread.run_sync(_start, process)
    theirs.close()
    try:
        while (message := await to_thread.run_sync(ours.recv, abandon_on_cancel=True))[0] != "end":
            yield message
    except EOFError, OSError:  # between messages, or within one
        await to_thread.run_sync(process.join)
        raise AsrError(_cause_of_death(process.exitcode or 0)) from None
    finally:
        process.kill()
    if message[1]:
        raise message[1]


def explained(error: Exception) -> AsrError:
    """For the user. What no input should cause is logged too, with its traceback."""
    if isinstance(error, AsrError):
        return error
    if isinstance(error, MemoryError):
        return AsrError("the computer ran out of memory")
    if isinstance(error, OSError):
        return AsrError(str(error))
    log.error("the work failed", exc_info=error)
    return AsrError(f"the work failed with {type(error).__name__}: {error}")


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"the work stopped unexpectedly, with status {status}"
    if -status == signal.SIGKILL:
        return "the work was killed, as the system does when it runs out of memory"
    return f"the work was stopped by a signal: {signal.strsignal(-status)}"


def _start(process: BaseProcess) -> None:
    """It inherits this thread's deafness to Ctrl-C, which is the server's to handle."""
    if os.name == "posix":
        resource_tracker.ensure_running()  # starting that would undo the next line
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    process.start()


def _main(pipe: Connection, work: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    def report(kind: str, content: Any) -> None:
        with lock:  # the work has threads
            pipe.send((kind, content))

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            report("note", record.getMessage())

    lock = threading.Lock()
    follow_parent()
    if hasattr(os, "nice"):
        os.nice(19)
    logging.getLogger("asr").addHandler(Notes())
    log.propagate = False  # a traceback is for standard error, and is no note
    try:
        work(report, *arguments)
        report("end", None)
    except Exception as error:
        report("end", explained(error))
