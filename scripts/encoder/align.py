"""Each transcribed frame gets its phone, by Viterbi training from a flat start.

The models are Gaussians with one covariance, over the shipped encoder's vectors and some cepstra.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from gather import gathered
from phones import Words, transcribed
from prosody import measured, powers_of

from asr.features.learned import RATE, Learned
from asr.features.mfcc import cosines
from asr.hmm.inference import Trellis
from asr.parallel import ordered_map
from asr.util.arrays import Packed

PAUSE = 0  # the first of the phones
STATES = 2  # of a phone
ROUNDS, SAMPLE = 9, 5000  # recordings in each round but the last two, which have all
COMPONENTS, CEPSTRA = 64, 13
LANGUAGE_PRIOR = 30  # frames that the mean over all languages counts for
POOR_SHARE = 0.04  # of the recordings: their transcripts fit worst, and are dropped


class Alignments(NamedTuple):
    """By frame; -1 where there is no transcript."""

    phones: np.ndarray  # (frames, 3) the one before, its own, and the one after
    places: np.ndarray  # which third of its phone
    words: np.ndarray  # the number of its word in the recording; -1 in pauses too
    names: np.ndarray  # (phones,)


class Chain(NamedTuple):
    """A transcript's states, with a pause that may be skipped around every word."""

    classes: np.ndarray  # STATES * phone + state
    words: np.ndarray

    @classmethod
    def of(cls, words: Words, numbers: dict[str, int]) -> Chain:
        states = [(PAUSE, -1)]
        for at, word in enumerate(words):
            states += [(STATES * numbers[one] + k, at) for one in word for k in range(STATES)]
            states.append((PAUSE, -1))
        return cls(*np.array(states).T)

    def evenly(self, active: np.ndarray) -> np.ndarray:
        spoken = np.flatnonzero(self.words >= 0)
        return active * spoken[(active.cumsum() - 1) * len(spoken) // active.sum()]

    def best_path(self, logs: np.ndarray) -> np.ndarray:
        """From (frames, states) log likelihoods; -1 if there are too few frames."""
        n, pauses = len(self.classes), np.flatnonzero(self.words < 0)[1:-1]
        moves = np.eye(n) + np.eye(n, k=1)
        moves[pauses - 1, pauses], moves[pauses - 1, pauses + 1] = 0.01, 1
        ends = np.float64(np.arange(n) < 2)
        trellis = Trellis(ends, moves, ends[::-1].copy())
        return trellis.best_paths(logs, np.array([0, len(logs)])).states


def align(work: Path) -> None:
    data, activity, rng = gathered(work), measured(work).activity, np.random.default_rng(0)
    front_end, transcripts = Learned.at(RATE), transcribed(work)
    names = ["", *sorted({phone for words in transcripts for word in words for phone in word})]
    numbers = {name: at for at, name in enumerate(names)}
    spans = list(map(slice, data.bounds[:-1], data.bounds[1:], strict=True))
    chains = {
        at: Chain.of(words, numbers)
        for at, words in enumerate(transcripts)
        if words and (activity[spans[at]] == 1).any()
    }
    languages = np.unique([one.language for one in data.recordings], return_inverse=True)[1]

    def features_of(at: int) -> np.ndarray:
        powers, active = powers_of(data.samples[at]), activity[spans[at], None]
        cepstra = np.log(powers + 1e-5 * powers.max()) @ cosines(powers.shape[1], CEPSTRA)
        cepstra -= 0.7 * cepstra[active[:, 0] == 1].mean(axis=0)
        spectra = front_end.analyzer.frames(np.pad(np.float32(data.samples[at]), (0, 100)))
        heard = front_end.directions(front_end.extract(Packed.of([spectra])).vectors.rows)
        return np.hstack([heard[:, :COMPONENTS], cepstra, np.ones_like(active)]) * active

    features = dict(zip(chains, ordered_map(features_of, chains, None), strict=True))
    paths = {at: chain.evenly(activity[spans[at]] == 1) for at, chain in chains.items()}
    for left in reversed(range(ROUNDS)):
        labelled = [(features[at], chains[at].classes[paths[at]], languages[at]) for at in paths]
        weights, offsets = _discriminants(labelled, languages.max() + 1, STATES * len(names))
        paths, fits = {}, {}
        for at in rng.permutation(list(chains))[: SAMPLE if left > 1 else None].tolist():
            logs = features[at] @ weights[languages[at]] + offsets[languages[at]]
            # A pause may hold a breath or a knock, which the unused second class stands for.
            logs[:, PAUSE] = logs[:, :STATES].max(axis=1)
            own = logs[:, chains[at].classes]
            if (path := chains[at].best_path(own))[0] >= 0:
                gaps = own[np.arange(len(path)), path] - logs.max(axis=1)
                paths[at], fits[at] = path, np.average(gaps, weights=activity[spans[at]])
        print(f"Aligned {len(paths)}: {np.mean(list(fits.values())):.2f} from the best", flush=True)

    labels, least = (
        np.full((len(activity), 5), -1, np.int16),
        np.quantile([*fits.values()], POOR_SHARE),
    )
    for at, path in paths.items():
        if fits[at] > least:
            labels[spans[at]] = _labels(chains[at], path)
    np.savez(work / "alignments.npz", labels=labels, names=names)


def aligned(work: Path) -> Alignments:
    saved = np.load(work / "alignments.npz")
    labels = saved["labels"]
    return Alignments(labels[:, :3], labels[:, 3], labels[:, 4], saved["names"])


def _discriminants(
    labelled: list[tuple[np.ndarray, np.ndarray, int]], languages: int, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """For log likelihoods: (languages, features, classes) weights, and their offsets."""
    width = labelled[0][0].shape[1]
    sums, counts = np.zeros((languages, classes, width)), np.zeros((languages, classes, 1))
    scatter = np.zeros((width, width))
    for x, own, language in labelled:
        present, which, times = np.unique(own, return_inverse=True, return_counts=True)
        sums[language, present] += np.eye(len(present), dtype=np.float32)[which].T @ x
        counts[language, present, 0] += times
        scatter += x[own != PAUSE].T @ x[own != PAUSE]
    spoken = slice(STATES, None)
    overall = sums[:, spoken].sum(axis=(0, 1)) / counts[:, spoken].sum()
    # Every language has an equal say in the shared mean, once it has a few hundred frames.
    say = 1 / (counts + 10 * LANGUAGE_PRIOR)
    shared = ((say * sums).sum(axis=0) + 0.01 * overall) / ((say * counts).sum(axis=0) + 0.01)
    means = (sums + LANGUAGE_PRIOR * shared) / (counts + LANGUAGE_PRIOR)
    between = (sums / np.sqrt(counts + 1e-9))[:, spoken].reshape(-1, width)
    covariance = (scatter - between.T @ between) / counts[:, spoken].sum()
    covariance[-1, -1] += 0.05  # activity is nearly always 1 in speech, but not to be trusted so
    weights = means @ np.linalg.inv(covariance)
    return np.float32(weights.mT), np.float32(-0.5 * (weights * means).sum(axis=2))


def _labels(chain: Chain, path: np.ndarray) -> np.ndarray:
    """(frames, 5) as in `Alignments`."""
    numbers = np.cumsum(chain.classes % STATES == 0)[path]
    _, starts, segment, lengths = np.unique(numbers, True, True, True)
    phones = np.pad(chain.classes[path[starts]] // STATES, 1, constant_values=PAUSE)
    places = 3 * (np.arange(len(path)) - starts[segment] + 0.5) // lengths[segment]
    return np.column_stack([phones[segment[:, None] + [0, 1, 2]], places, chain.words[path]])
