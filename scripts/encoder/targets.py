"""The teacher's vectors, without what is particular to a position or a recording."""

from pathlib import Path

import numpy as np
import torch
from gather import gathered
from prosody import measured
from teacher import LONGEST, WIDTH

COMPONENTS = 126
_FEW_VOICES = "cmn", "prompts"  # whose recordings are too short to centre alone
_SAMPLE = 3000  # recordings
_SHORT_FRAMES = 70  # a short recording's mean is mostly its words, so little of it is removed


def project(work: Path) -> None:
    """Store (frames, COMPONENTS) principal components, half whitened and of unit length."""
    data = gathered(work)
    corpora = data.corpora
    teacher, positions = np.load(work / "teacher.npy", "r"), np.load(work / "positions.npy")
    spans = list(map(slice, data.bounds[:-1], data.bounds[1:], strict=True))
    active = torch.from_numpy(measured(work).activity == 1)
    chances = np.where(corpora == "cv-multi", 3.0, 1.0) * (corpora != "music") * ~data.held_out
    chosen = np.random.default_rng(0).choice(len(spans), _SAMPLE, False, chances / chances.sum())
    sample = [spans[recording] for recording in np.sort(chosen)]

    def raw(span: slice) -> torch.Tensor:
        return torch.from_numpy(np.array(teacher[span])).float()

    spread, mean = torch.std_mean(torch.cat([raw(span)[active[span]] for span in sample]), dim=0)
    by_position, by_corpus = torch.zeros(LONGEST, WIDTH), {}
    corpus_of = {span.start: corpus for span, corpus in zip(spans, corpora, strict=True)}

    def centred(span: slice) -> torch.Tensor:
        x = ((raw(span) - mean) / spread).clamp(-6, 6) - by_position[np.int64(positions[span])]
        x -= by_corpus.get(corpus_of[span.start], 0)
        frames = active[span].sum()
        return x - x[active[span]].sum(dim=0) * frames / (frames**2 + _SHORT_FRAMES**2)

    for corpus in _FEW_VOICES:
        own = [span for span in sample if corpus_of[span.start] == corpus]
        frames = [((raw(span) - mean) / spread)[active[span]] for span in own]
        by_corpus[corpus] = torch.cat(frames).clamp(-6, 6).mean(dim=0) if own else 0
    x = torch.cat([centred(span)[active[span]] for span in sample])
    at = torch.cat([torch.from_numpy(positions[span])[active[span]] for span in sample]).long()
    by_position = by_position.index_add(0, at, x) / (at.bincount(minlength=LONGEST)[:, None] + 10)
    x -= by_position[at]
    variances, axes = torch.linalg.eigh(x.T @ x / len(x))
    basis = (axes * variances**-0.25).flip(1)[:, :COMPONENTS]
    targets = [torch.nn.functional.normalize(centred(span) @ basis).half() for span in spans]
    np.save(work / "targets.npy", torch.cat(targets).numpy())
