"""Stopwatches, and the table that they fill."""

import os
import resource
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


def side_by_side(*works: Callable[[], object]) -> list[float]:
    """The least processor time of each, in turns, so that a busy spell slows them alike."""
    turns = [[cpu_seconds(work, 1) for work in works] for _ in range(5)]
    return list(map(min, *turns, strict=True))


def process(*command: object, repeats: int = 1, **environment: str) -> Run:
    """A whole process, with bytecode cached as in any install; the median of several runs."""
    env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | environment
    runs = []
    for _ in range(repeats):
        launch = [sys.executable, __file__, *map(str, command)]
        measured = subprocess.run(launch, env=env, stdout=subprocess.PIPE, check=True).stdout
        runs.append(Run(*map(float, measured.split())))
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
    row(what, duration(ours), duration(peer), f"{peer / ours:.{1 + (peer < ours)}f}x")


if __name__ == "__main__":
    # Commands start from this small process, because a child's peak memory includes its parent's.
    started = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    )
