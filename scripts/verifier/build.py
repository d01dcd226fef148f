"""Fit the verifiers: `python scripts/verifier/build.py WORK [encoder] [any]`.

WORK is the folder in which scripts/encoder/build.py has aligned the corpora. The trials are kept
there too (2 GB), and a second run carries on from them.
"""

import multiprocessing
import pickle
import sys
import zlib
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[1] / "encoder")]
import librosa
import numpy as np
import torch
from episodes import Episode, World
from fit import fitted
from labels import Trial
from network import Size
from report import report

import asr
from asr.corpus import read_corpus
from asr.features import learned
from asr.training.progress import quiet
from asr.training.reading import read_takes
from asr.training.train import fit
from asr.util.container import pack, shipped, unpack
from asr.util.errors import AsrError
from asr.util.output import write_atomically
from asr.util.saved import flattened
from asr.verifier.network import ANY_FRONT_END

PART = 25  # episodes in a file
# The one for any front end also serves the models of format 2 that have the earlier encoder.
EARLIER = Path(__file__).parents[2] / "tests/fixtures/v2-gmm-learned.asr"
# For each verifier: its file, the parts to make, and each kind of model with its share.
VERIFIERS = {
    "encoder": (
        learned.FILE,
        32,
        {"learned gmm": 0.94, "learned discrete": 0.03, "learned semicontinuous": 0.03},
    ),
    "any": (
        ANY_FRONT_END,
        16,
        {"mfcc gmm": 0.42, "mfcc discrete": 0.08, "mfcc semicontinuous": 0.06, "lpc gmm": 0.08}
        | {"lpc discrete": 0.03, "textbook discrete": 0.04, "earlier gmm": 0.29},
    ),
}
SIZE = Size(width=32, hidden=32, head=64)  # a wider one did no better on held-out speakers
HELD_OUT_SHARE = 0.1


@cache
def world(work: Path) -> World:
    return World(work)


def trained(data: list, kind: str) -> asr.Recognizer:
    features, emission = kind.split()
    if features == "textbook":
        return asr.train(data, textbook=True, jobs=1)
    if features != "earlier":
        return asr.train(data, features=features, emission=emission, jobs=1)
    corners = librosa.mel_frequencies(50, fmax=7600)
    analyzer, gains = learned.analysis(data[0].source.rate, corners)
    front_end = replace(asr.load(EARLIER).model.front_end, analyzer=analyzer, gains=gains)
    takes = read_takes(read_corpus(data), front_end, 1, quiet)
    return fit(takes, asr.Settings(), jobs=1).recognizer


def trials_of(work: Path, name: str, held_out: bool, seed: int) -> list[Trial]:
    *_, kinds = VERIFIERS[name]
    episode = Episode(world(work), seed, held_out)
    kind = str(np.random.default_rng(seed).choice(list(kinds), p=list(kinds.values())))
    if not (episode.words and episode.words.terms):
        return []
    try:
        recognizer = trained(episode.data(), kind)
    except AsrError:  # a word has no usable take, or espeak-ng cannot read it
        return []
    if kind.startswith("earlier") or (name == "any" and seed % 4 == 0):  # as from an older file
        model = recognizer.model
        recognizer = asr.Recognizer(replace(model, agreement=0 * model.agreement))
    return episode.heard(recognizer, kind)


def make(work: Path, name: str, path: Path) -> None:
    held_out, number = path.stem.split("-")
    seeds = PART * int(number) + np.arange(PART)
    found = [one for seed in seeds for one in trials_of(work, name, held_out == "held", int(seed))]
    write_atomically(path, pickle.dumps(found))


def build(work: Path, name: str) -> None:
    file, parts, _ = VERIFIERS[name]
    # Trials are only good for the encoder that they were heard with.
    folder = work / f"trials-{name}-{zlib.crc32(learned.Learned.at(8000).encoder.output.codes):x}"
    folder.mkdir(exist_ok=True)
    training = [folder / f"fit-{at}.pickle" for at in range(parts)]
    held_out = [folder / f"held-{at}.pickle" for at in range(round(HELD_OUT_SHARE * parts))]
    if missing := [path for path in held_out + training if not path.exists()]:
        world(work)  # once, for all the processes
        with multiprocessing.get_context("fork").Pool() as pool:
            pool.map(partial(make, work, name), missing, chunksize=1)

    def loaded(paths: list[Path]) -> list[Trial]:
        return [one for path in paths for one in pickle.loads(path.read_bytes())]

    verifier = fitted(loaded(training), SIZE).converted()
    report(verifier, loaded(held_out))
    others = unpack(shipped(file).read_bytes()).items()
    kept = {key: value for key, value in others if not key.startswith("verifier.")}
    write_atomically(shipped(file), pack(kept | dict(flattened({"verifier": verifier.saved()}))))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[2:] or VERIFIERS:
        build(Path(sys.argv[1]), name)
