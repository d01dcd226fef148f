"""The usual glue, set up with care: librosa MFCCs with deltas, one hmmlearn model a word.

    python peer_hmmlearn.py discrete|gmm MANIFEST MODEL

Audio is read with soundfile, not the slower `librosa.load`; the codebook is scikit-learn's
mini-batch k-means; discrete models use hmmlearn's faster, scaled implementation.
"""

import csv
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import soundfile
from hmmlearn.hmm import GMMHMM, CategoricalHMM
from sklearn.cluster import MiniBatchKMeans

STATES, MIXTURES, CODEWORDS, ITERATIONS = 8, 4, 256, 10


def features(path: Path) -> np.ndarray:
    """(frames, 39): 13 MFCCs every 10 ms, with deltas and delta-deltas."""
    samples, rate = soundfile.read(path, dtype="float32")
    mfcc = librosa.feature.mfcc(
        y=samples,
        sr=rate,
        n_mfcc=13,
        n_mels=26,
        n_fft=rate * 32 // 1000,
        win_length=rate // 40,
        hop_length=rate // 100,
    )
    deltas = [librosa.feature.delta(mfcc, width=5, order=n, mode="nearest") for n in (1, 2)]
    return np.vstack([mfcc, *deltas]).T.astype(np.float64)


@dataclass
class Peer:
    mean: np.ndarray
    scale: np.ndarray
    codebook: np.ndarray | None
    models: dict[str, Any]

    def observe(self, frames: np.ndarray) -> np.ndarray:
        frames = (frames - self.mean) / self.scale
        if self.codebook is None:
            return frames
        distances = (self.codebook**2).sum(axis=1) - 2 * frames @ self.codebook.T
        return distances.argmin(axis=1)[:, None]

    def recognize(self, path: Path) -> str:
        observed = self.observe(features(path))
        return max(self.models, key=lambda word: self.models[word].score(observed))


def word_model(takes: list[np.ndarray], discrete: bool) -> Any:
    """A left-to-right model, started from an even split of each take."""
    frames = np.concatenate(takes)
    states = np.concatenate([np.arange(len(take)) * STATES // len(take) for take in takes])
    if discrete:
        model = CategoricalHMM(
            STATES,
            n_features=CODEWORDS,
            n_iter=ITERATIONS,
            init_params="",
            emissionprob_prior=1.01,
            implementation="scaling",
        )
        counts = np.full((STATES, CODEWORDS), 0.01)
        np.add.at(counts, (states, frames[:, 0]), 1)
        model.emissionprob_ = counts / counts.sum(axis=1, keepdims=True)
    else:
        # The priors keep variances off zero; without them training ends in NaN.
        model = GMMHMM(
            STATES,
            MIXTURES,
            n_iter=ITERATIONS,
            init_params="",
            random_state=0,
            covars_prior=0.01,
            covars_weight=0.1,
            weights_prior=1.1,
            means_weight=1e-3,
        )
        parts = [frames[states == state] for state in range(STATES)]
        rng = np.random.default_rng(0)
        model.weights_ = np.full((STATES, MIXTURES), 1 / MIXTURES)
        model.means_ = np.array([(rng.choice(p, MIXTURES) + p.mean(axis=0)) / 2 for p in parts])
        model.covars_ = np.array([[part.var(axis=0)] * MIXTURES for part in parts])
    model.startprob_ = np.eye(STATES)[0]
    model.transmat_ = 0.8 * np.eye(STATES) + 0.2 * np.eye(STATES, k=1)
    model.transmat_[-1, -1] = 1
    return model.fit(frames, [len(take) for take in takes])


def train(manifest: Path, discrete: bool) -> Peer:
    takes: dict[str, list[np.ndarray]] = {}
    for row in csv.DictReader(manifest.read_text().splitlines()):
        takes.setdefault(row["word"], []).append(features(manifest.parent / row["path"]))
    frames = np.concatenate([take for word in takes.values() for take in word])
    peer = Peer(frames.mean(axis=0), frames.std(axis=0), None, {})
    if discrete:
        kmeans = MiniBatchKMeans(CODEWORDS, n_init=1, random_state=0)
        peer.codebook = kmeans.fit(peer.observe(frames)).cluster_centers_
    for word, own in takes.items():
        peer.models[word] = word_model([peer.observe(take) for take in own], discrete)
    return peer


if __name__ == "__main__":
    trained = train(Path(sys.argv[2]), sys.argv[1] == "discrete")
    Path(sys.argv[3]).write_bytes(pickle.dumps(vars(trained)))
