"""Step 1: read the corpora, synthesize some speech, and pack it all at 16 kHz."""

import csv
import io
import json
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import soundfile

from asr.arrays import Packed, bounds_of
from asr.audio import Clip, load
from asr.corpus import audio_files
from asr.errors import AudioError
from asr.parallel import ordered_map

RATE, HOP = 16000, 320
LONGEST_SECONDS = 16
VOICES = "m1 m2 m3 m4 m5 m6 m7 f1 f2 f3 f4 f5 klatt klatt2 klatt3 Annie linda steph Andy".split()
TEXTS_PER_LANGUAGE, VOICES_PER_TEXT = 30, 4


class Recording(NamedTuple):
    read: Callable[[], Clip]
    corpus: str  # `noise` and `music` hold no speech


class Gathered(NamedTuple):
    samples: Packed  # int16, a whole number of hops each
    corpora: np.ndarray  # (recordings,)


def recordings(folder: Path, held_out: set[str]) -> Iterator[Recording]:
    """Each subfolder is a corpus in its published layout. No path names a held-out speaker."""
    for corpus in sorted(path for path in folder.iterdir() if path.is_dir()):
        for path in [*map(Path, audio_files(str(corpus))), *sorted(corpus.rglob("*.g722"))]:
            if {path.parent.name, path.name.partition("_nohash_")[0]} & held_out:
                continue
            read = read_g722 if path.suffix == ".g722" else partial(load, first_seconds=60)
            yield Recording(partial(read, path), corpus.name)
    yield from synthesized(sorted(folder.rglob("validated.tsv")))


def read_g722(path: Path) -> Clip:
    with av.open(str(path), format="g722") as source:
        blocks = [frame.to_ndarray()[0] for frame in source.decode(audio=0)]
    return Clip(np.concatenate([[0], *blocks]).astype(np.float32) / 32768, RATE)


def synthesized(tables: list[Path]) -> Iterator[Recording]:
    """A few words from Common Voice's sentences, each said by several voices of espeak-ng."""
    listing = subprocess.run(["espeak-ng", "--voices"], capture_output=True, text=True, check=True)
    known = {line.split()[1] for line in listing.stdout.splitlines()} | {"en", "fr"}
    rng = np.random.default_rng(0)
    for table in tables:
        if (language := table.parent.name.partition("-")[0]) not in known:
            continue
        with table.open(encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            sentences = [row["sentence"].split() or [""] for row in rows]
        for _ in range(TEXTS_PER_LANGUAGE * (10 if language == "en" else 1)):
            words = sentences[rng.integers(len(sentences))]
            text = " ".join(words[rng.integers(len(words)) :][: rng.integers(1, 4)])[:30]
            for voice in rng.choice(VOICES, VOICES_PER_TEXT, replace=False):
                manner = rng.integers(120, 190), rng.integers(25, 75)
                say = partial(espeak, text, f"{language}+{voice}", *manner)
                yield Recording(say, "synthesized")


def espeak(text: str, voice: str, speed: int, pitch: int) -> Clip:
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(speed), "-p", str(pitch)]
    sound = subprocess.run(command, input=f"{text}.".encode(), capture_output=True, check=True)
    samples, rate = soundfile.read(io.BytesIO(sound.stdout), dtype="float32")
    return Clip(np.pad(samples, rate // 10), rate)


def prepared(recording: Recording) -> np.ndarray | None:
    """Normalized int16 samples; speech keeps 0.3 s of the quiet at each end."""
    try:
        samples = recording.read().at(RATE)
    except (AudioError, subprocess.CalledProcessError):
        return None
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    if len(frames) < 15 or np.ptp(frames) == 0:
        return None
    if recording.corpus not in ("noise", "music"):
        powers = frames.var(axis=1)
        loud = np.flatnonzero(powers > 3e-3 * powers.max())
        frames = frames[max(loud[0] - 15, 0) : loud[-1] + 16][: LONGEST_SECONDS * RATE // HOP]
    return (frames.ravel() * (30000 / abs(frames).max())).astype(np.int16)


def gather(folder: Path, held_out: set[str], work: Path) -> None:
    found, index = list(recordings(folder, held_out)), []
    with (work / "samples.int16").open("wb") as file:
        for recording, samples in zip(found, ordered_map(prepared, found, None), strict=True):
            if samples is not None:
                file.write(samples.tobytes())
                index.append((len(samples), recording.corpus))
    (work / "index.json").write_text(json.dumps(index))


def gathered(work: Path) -> Gathered:
    lengths, corpora = zip(*json.loads((work / "index.json").read_text()), strict=True)
    samples = Packed(np.memmap(work / "samples.int16", np.int16, "r"), bounds_of(lengths))
    return Gathered(samples, np.array(corpora))
