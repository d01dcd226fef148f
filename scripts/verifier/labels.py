"""A reading is held against the truth, and becomes trials for the network to learn from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from speech import Unit

from asr.features.learned import RATE
from asr.verifier import Evidence

JOINED = round(0.38 * RATE)  # speech with less of a pause between runs together
REACH = RATE, JOINED  # before and after a word, within which it matters what runs into it
WHOLE = "clip", "row", "run"  # the ways of hearing that are no stream
AFTER_A_MISTAKE = 0.2  # the weight of a word after a wrong one. It cannot save the reading.


class Trial(NamedTuple):
    """One clip's evidence. Its segments are its words, and then its gaps."""

    frames: np.ndarray  # float16
    segments: np.ndarray  # (segments, 2)
    summaries: np.ndarray
    labels: np.ndarray  # (segments, 3) as the network's outputs
    weights: np.ndarray  # the same shape
    tags: tuple[str, ...]  # how it was heard, what it is, and so on
    weight: float = 1.0  # of all of it, where it stands for several

    @property
    def factors(self) -> np.ndarray:
        """(segments, 3) bool: the outputs whose product is the confidence, by default."""
        factors = np.zeros(self.labels.shape, bool)
        factors[(slice(None), 0) if self.tags[0] in WHOLE else (0, slice(2))] = True
        return factors

    @property
    def right(self) -> float:
        return float(self.labels[self.factors].prod())

    @property
    def words(self) -> int:
        return len(self.segments) // 2


def trials(
    evidence: Evidence,
    keys: Sequence[str],
    origins: Sequence[float],
    step: float,
    truths: Sequence[Sequence[Unit]],
    tags: Sequence[tuple[str, ...]],
) -> Iterator[Trial]:
    """`keys` are the words read. A clip's frames begin at its origin, `step` samples apart."""
    frames, segments, summaries = evidence
    for clip, (origin, truth, own_tags) in enumerate(zip(origins, truths, tags, strict=True)):
        own = np.flatnonzero(segments[:, 2] == clip)
        rows, n = segments[own, :2] - frames.bounds[clip], len(own) // 2
        labels, weights = _labelled(origin + step * rows, [keys[at] for at in own[:n]], truth)
        yield Trial(np.float16(frames[clip]), rows, summaries[own], labels, weights, own_tags)


def _labelled(spans: np.ndarray, keys: list[str], truth: Sequence[Unit]) -> np.ndarray:
    """The labels and their weights. Each probability is given that the words before are right."""
    (labels, weights), n = np.zeros((2, len(spans), 3), np.float32), len(keys)
    near = [one for one in truth if spans.min() - 2 * RATE < one.start < spans.max() + RATE]
    left, weight = set(near), 1.0
    for at, (key, (start, end)) in enumerate(zip(keys, spans[:n].tolist(), strict=True)):
        said = _said(key, start, end, near, left)
        left -= set(said)
        speech = any(_overlap(one, start, end) > 0.2 * (end - start) for one in near)
        labels[at] = bool(said), bool(said) and _alone(said, near), speech
        weights[at] = weight, bool(said) and n == 1, weight
        weight = weight if said else AFTER_A_MISTAKE
    for at, (start, end) in enumerate(spans[n:].tolist(), n):
        labels[at, 0] = not any(start <= (one.start + one.end) / 2 < end for one in left)
        weights[at, 0] = weight == 1
    # The times are model-labelled and miss many a short word, but a row's text is sure.
    if n > 1 and "".join(keys) == "".join(one.key for one in truth):
        labels[:, 0], weights[:, 0], labels[:n, 2], weights[:n, 2] = 1, 1, 1, 1
    return labels, weights


def _overlap(unit: Unit, start: float, end: float) -> float:
    return max(min(unit.end, end) - max(unit.start, start), 0)


def _said(key: str, start: float, end: float, truth: list[Unit], left: set[Unit]) -> list[Unit]:
    """The units that make up the word, if it lies on them and on no others."""
    covered = {one for one in left if start <= (one.start + one.end) / 2 < end}
    for first in range(len(truth)):
        spelled = ""
        for last in range(first, len(truth)):
            if not key.startswith(spelled := spelled + truth[last].key):
                break
            run = truth[first : last + 1]
            whole = run[0]._replace(end=run[-1].end)
            shared = _overlap(whole, start, end) / min(end - start, whole.end - whole.start)
            if spelled == key and shared > 0.4 and covered <= set(run) <= left:
                return run
    return []


def _alone(said: list[Unit], truth: list[Unit]) -> bool:
    start, end = said[0].start, said[-1].end
    for one in reversed(truth[: truth.index(said[0])]):
        if start - one.end >= JOINED or said[0].start - one.end > REACH[0]:
            break
        if not one.known:
            return False
        start = one.start
    later = truth[truth.index(said[-1]) + 1 :]
    return all(one.known for one in later if one.start - end < REACH[1])
