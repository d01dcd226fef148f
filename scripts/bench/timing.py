"""Stopwatches, and the table that they fill."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

ASR = [sys.executable, "-m", "asr"]


class Run(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def process(*command: object, repeats: int = 1, **environment: str) -> Run:
    """A whole process, with bytecode cached as in any install; the median of several runs."""
    env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | environment
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen(list(map(str, command)), env=env, **quiet)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        used = usage.ru_utime + usage.ru_stime
        runs.append(Run(time.perf_counter() - start, used, usage.ru_maxrss / 1000))
    return statistics.median_low(runs)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ratio(what: str, ours: float, peer: float) -> None:
    row(what, duration(ours), duration(peer), f"{peer / ours:.1f}x")
