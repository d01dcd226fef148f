"""The trained network becomes the shipped file: whitened, quantized, and with general sound."""

from dataclasses import replace
from itertools import product, starmap
from pathlib import Path
from typing import NamedTuple

import librosa
import numpy as np
from bands import ANALYZER, BANDS, CORNERS, GAINS, NARROW
from gather import gathered
from scipy.linalg import block_diag
from sklearn.preprocessing import normalize
from student import Heads, Student

from asr.features.encoder import SPAN, STRIDE, Block, Dense, Encoder, Inputs, Trunk
from asr.features.general import GeneralSound
from asr.features.learned import Balance, Learned
from asr.util.arrays import Packed
from asr.util.container import pack
from asr.util.saved import flattened
from asr.verifier.network import ANY_FRONT_END, shipped_verifier
from asr.vq import lbg

CEPSTRA, CODEWORDS = 12, 256
LEAST_COSINE = 0.99997  # on average, between the directions with one byte in a layer and with two
# Recordings of each corpus to whiten on, and to design the codebook on.
GENERAL = {"cv-multi": 700, "cv-en": 150, "libri": 40, "noise": 250}


class Mixing(NamedTuple):
    """How the student's outputs become a direction."""

    axes: int = 59  # for the teacher's vector and the phones together
    phonetic: float = 0.35  # the phones' share of that
    # The network is surer of its first components than of its last. Whitening evens that.
    whitening: float = 0.35
    contours: float = 0.35  # the length of a plain change in pitch
    balance: Balance = Balance()


def dense(layer, after: np.ndarray | None = None) -> Dense:
    """From a PyTorch layer, whose outputs may be multiplied by a matrix `after` it."""
    weights, bias = layer.weight.detach().numpy().T, layer.bias.detach().numpy()
    return Dense.of(weights, bias) if after is None else Dense.of(weights @ after, bias @ after)


def block_of(one) -> Block:
    taps = one.taps.detach().numpy()
    return Block(taps, one.ahead, one.dilation, dense(one.expand), dense(one.project))


def converted(student: Student, mixing: np.ndarray) -> Encoder:
    """The same network for `asr`, with each frame's outputs multiplied by `mixing`."""

    blocks = tuple(map(block_of, student.blocks))
    output = dense(student.output, np.kron(np.eye(STRIDE), mixing))
    return Encoder(Inputs(), BANDS, Trunk(dense(student.embed), blocks), output, cepstra())


def cepstra() -> np.ndarray:
    """The bypass: each frame's mel cepstra and their slopes, from the bands of 8 kHz audio."""
    mels = librosa.hz_to_mel(CORNERS[: NARROW + 2])
    places, orders = (mels[1:-1, None] - mels[0]) / np.ptp(mels), np.arange(1, CEPSTRA + 1)
    basis = np.cos(np.pi * places * orders) * orders**0.5
    shares = (mels[2:] - mels[:-2])[:, None] / (mels[2:] - mels[:-2]).sum()
    basis = 4.3 * shares * (basis - (shares * basis).sum(axis=0))
    bypass = np.zeros((SPAN, BANDS + 2, STRIDE, 2, CEPSTRA), np.float32)
    for frame in range(STRIDE):
        bypass[frame + 1, :NARROW, frame, 0] = basis
        bypass[frame + 2, :NARROW, frame, 1] = 0.6 * basis
        bypass[frame, :NARROW, frame, 1] = -0.6 * basis
    return bypass.reshape(SPAN * (BANDS + 2), -1)


def general_spectra(work: Path) -> Packed:
    data, rng = gathered(work), np.random.default_rng(0)
    corpora, used = data.corpora, ~data.held_out
    pools = {name: np.flatnonzero((corpora == name) & used) for name in GENERAL}
    chosen = np.concatenate([rng.permutation(pools[name])[:n] for name, n in GENERAL.items()])
    return ANALYZER.clips([np.float32(data.samples[at]) for at in chosen]).powers


def matrix(raw: np.ndarray, mixing: Mixing) -> np.ndarray:
    """(outputs, direction) from (frames, outputs) of general sound."""
    kinds = Heads.split(raw).kinds
    full = np.quantile(kinds[:, 0], 0.95)
    speech = Heads.split(np.float64(raw[(kinds < 0.2 * full).all(axis=1)]))

    def principal(rows: np.ndarray, power: float, count: int | None = None) -> np.ndarray:
        """Its strongest axes, scaled so that the rows come out about unit length."""
        variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
        basis = (axes * (variances + 0.01 * variances.mean()) ** -power)[:, ::-1][:, :count]
        return basis / np.linalg.norm(rows @ basis, axis=1).mean()

    both = block_diag(
        (1 - mixing.phonetic) ** 0.5 * principal(speech.teacher, 0.2),
        mixing.phonetic**0.5 * principal(speech.phonetic, 0.2),
    )
    rows = np.hstack([speech.teacher, speech.phonetic]) @ both
    return block_diag(
        both @ principal(rows, mixing.whitening - 0.2, mixing.axes),
        mixing.contours * np.eye(Heads().contours),
        np.eye(Heads().kinds) / full,
    )


def with_enough_bytes(encoder: Encoder, spectra: Packed) -> Encoder:
    """A layer gets one byte for its inputs where that hardly turns the directions, or else two."""

    def rounded(coarse: set[tuple[int, str]]) -> Encoder:
        def block(at: int, old: Block) -> Block:
            layers = {
                n: replace(getattr(old, n), input_bytes=2 - ((at, n) in coarse)) for n in names
            }
            return replace(old, **layers)

        blocks = tuple(starmap(block, enumerate(encoder.trunk.blocks)))
        return replace(encoder, trunk=replace(encoder.trunk, blocks=blocks))

    def directions(coarse: set[tuple[int, str]]) -> np.ndarray:
        return normalize(rounded(coarse)(spectra, GAINS)[0])

    names = "expand", "project"
    exact, layers = directions(set()), product(range(len(encoder.trunk.blocks)), names)
    return rounded(
        {one for one in layers if (directions({one}) * exact).sum(1).mean() > LEAST_COSINE}
    )


def exported(student: Student, spectra: Packed, mixing: Mixing) -> bytes:
    raw = converted(student, np.eye(sum(Heads())))(spectra, GAINS)[0]
    encoder = with_enough_bytes(converted(student, matrix(raw, mixing)), spectra.part(slice(0, 30)))
    front_end = Learned(ANALYZER, GAINS, encoder, None, mixing.balance, Heads().contours)
    vectors = front_end.extract(spectra).vectors
    sample = np.random.default_rng(0).permutation(vectors.rows)[:120_000]
    codebook = lbg(sample, CODEWORDS, tolerance=0.005)
    scales = np.float32(abs(codebook.codewords).max(axis=0) / 127 + 1e-9)
    counts = np.bincount(codebook.quantize(sample), minlength=CODEWORDS).clip(1)
    general = GeneralSound((codebook.codewords / scales).round().astype(np.int8), scales, counts)
    parts = {"encoder": encoder.saved(), "general": general.saved(), "balance": mixing.balance}
    # Until one has been fitted for it, it has the verifier that suits any front end.
    parts["verifier"] = shipped_verifier(ANY_FRONT_END).leaves()
    return pack(dict(flattened(parts | {"corners": CORNERS, "pitch_axes": front_end.pitch_axes})))
