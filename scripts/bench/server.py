"""`asr serve` under load, on loopback. The clients share its cores.

python scripts/bench/server.py FSDD_MANIFESTS_FOLDER
"""

import asyncio
import http.client
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from timing import ASR, heading, row
from websockets.asyncio.client import connect

from asr.audio import Clip, load
from asr.corpus import Utterance, read_corpus
from asr.recording.take_files import wav_bytes

RATE, BLOCK = 16_000, 320  # 20 ms messages
STREAMS, STREAM_SECONDS = 50, 120
UPLOADS, UPLOADERS, ROUNDS = 4000, 8, 3


def request(server: http.client.HTTPConnection, method: str, path: str, body: bytes = b"") -> dict:
    server.request(method, path, body)
    return json.load(server.getresponse())


def speech(tests: list[Utterance], seed: int) -> tuple[bytes, list[tuple[str, float]]]:
    """Words with pauses, over faint hiss; and when each ends."""
    rng, parts, said = np.random.default_rng(seed), [], []
    while sum(map(len, parts)) < (STREAM_SECONDS - 4) * RATE:
        one = tests[rng.integers(len(tests))]
        samples = load(one.source).at(RATE)
        parts += [np.zeros(int(rng.uniform(0.6, 2) * RATE)), 0.4 * samples / abs(samples).max()]
        said.append((one.word, sum(map(len, parts)) / RATE))
    sound = rng.normal(0, 5e-4, STREAM_SECONDS * RATE)
    sound[: sum(map(len, parts))] += np.concatenate(parts)
    return (32767 * sound).astype("<i2").tobytes(), said


async def speak(address: str, pcm: bytes, said: list[tuple[str, float]]) -> list[float]:
    """In real time. Seconds from the end of each word's clip to its event, for those heard."""
    async with connect(f"ws://{address}/listen", proxy=None) as stream:
        start = time.perf_counter()

        async def send() -> None:
            for at in range(0, len(pcm), 2 * BLOCK):
                await asyncio.sleep(start + (at / 2 + BLOCK) / RATE - time.perf_counter())
                await stream.send(pcm[at : at + 2 * BLOCK])
            await stream.send("end")

        sending, delays = asyncio.create_task(send()), []
        async for message in stream:
            now, event = time.perf_counter() - start, json.loads(message)
            word, end = min(said, key=lambda one: abs(one[1] - event["end"]))
            delays += [now - end] * (word == event["word"])
        await sending
    return delays


async def streams(address: str, tests: list[Utterance], process: psutil.Process) -> None:
    sounds, models, megabytes = [speech(tests, seed) for seed in range(STREAMS)], set(), []
    speaking = asyncio.gather(*(speak(address, *sound) for sound in sounds))
    server, used = http.client.HTTPConnection(address), sum(process.cpu_times()[:2])
    while not speaking.done():
        status = await asyncio.to_thread(request, server, "GET", "/status")
        if not status["training"]["running"]:
            await asyncio.to_thread(request, server, "POST", "/train")
        models.add(status["model"]["saved_at"])
        megabytes.append(process.memory_info().rss / 1e6)
        await asyncio.sleep(1)
    delays, words = np.concatenate(await speaking), sum(len(said) for _, said in sounds)
    load = (sum(process.cpu_times()[:2]) - used) / STREAM_SECONDS
    row(
        f"{STREAMS} streams while it trains, with {len(models) - 1} changes of model",
        "delay {:.2f} s, 95th percentile {:.2f} s".format(*np.percentile(delays, [50, 95]))
        + f"; {len(delays):,} of {words:,} words; {load:.0%} of a core",
        ", ".join(f"{max(part):.0f}" for part in np.array_split(megabytes, ROUNDS)) + " MB",
    )


def uploads(address: str, tests: list[Utterance], process: psutil.Process, rate: int) -> None:
    bodies = [wav_bytes(Clip(load(one.source).at(rate), rate)) for one in tests]

    def upload(_: int) -> None:
        server = http.client.HTTPConnection(address)
        for at in range(UPLOADS // UPLOADERS):
            assert "word" in request(server, "POST", "/recognize", bodies[at % len(bodies)])

    start, megabytes = time.perf_counter(), []
    for _ in range(ROUNDS):
        with ThreadPoolExecutor(UPLOADERS) as pool:
            list(pool.map(upload, range(UPLOADERS)))
        megabytes.append(f"{process.memory_info().rss / 1e6:.0f}")
    each_second = ROUNDS * UPLOADS / (time.perf_counter() - start)
    what = f"{ROUNDS * UPLOADS:,} uploads at {rate // 1000} kHz, {UPLOADERS} at a time"
    row(what, f"{each_second:.0f} per second", ", ".join(megabytes) + " MB")


def main(fsdd: Path, folder: Path) -> None:
    for one in read_corpus(fsdd / "train.csv").utterances:
        (folder / one.word).mkdir(exist_ok=True)
        shutil.copy(one.source, folder / one.word)
    tests = read_corpus(fsdd / "test.csv").utterances
    heading("What", "Result", "Memory, by thirds")
    command = [*ASR, "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search("http://(.*?)/", server.stdout.readline())[1]
            asyncio.run(streams(address, tests, psutil.Process(server.pid)))
            while request(http.client.HTTPConnection(address), "GET", "/status")["training"][
                "running"
            ]:
                time.sleep(1)
            for rate in (8000, RATE):
                uploads(address, tests, psutil.Process(server.pid), rate)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        main(Path(sys.argv[1]), Path(work))
