"""The trained network becomes the shipped file: whitened, quantized, and with general sound."""

from pathlib import Path

import numpy as np
from gather import gathered
from student import Student

from asr.arrays import Packed
from asr.container import pack
from asr.features.encoder import SPAN, STRIDE, Block, Dense, Encoder, Inputs
from asr.features.general import GeneralSound
from asr.features.learned import BANDS, RATE, Learned, analysis
from asr.features.mfcc import cosines
from asr.saved import flattened
from asr.vq import lbg

AXES, CEPSTRA = 62, 12
WHITENING = 0.5
CODEWORDS = 256
# Recordings of each corpus to design the codebook on.
GENERAL = {"cv-multi": 900, "cv-en": 200, "libri": 60, "noise": 150}


def converted(student: Student, mixing: np.ndarray) -> Encoder:
    """The same network for `asr`, with each frame's outputs multiplied by `mixing`."""

    def dense(layer, after: np.ndarray | None = None) -> Dense:
        weights, bias = layer.weight.detach().numpy().T, layer.bias.detach().numpy()
        return Dense.of(weights, bias) if after is None else Dense.of(weights @ after, bias @ after)

    blocks = tuple(
        Block(one.taps.detach().numpy(), one.ahead, dense(one.expand), dense(one.project))
        for one in student.blocks
    )
    output = dense(student.output, np.kron(np.eye(STRIDE), mixing))
    return Encoder(Inputs(), BANDS, dense(student.embed), blocks, output, cepstra())


def cepstra() -> np.ndarray:
    """The bypass: each frame's cepstra and their slopes, from the bands that 8 kHz audio has."""
    narrow = analysis(8000)[0].bands
    basis = cosines(narrow, CEPSTRA + 1)[:, 1:] * np.arange(1, CEPSTRA + 1) ** 0.5 / 2
    bypass = np.zeros((SPAN, BANDS + 2, STRIDE, 2, CEPSTRA), np.float32)
    for frame in range(STRIDE):
        bypass[frame + 1, :narrow, frame, 0] = basis
        bypass[frame + 2, :narrow, frame, 1], bypass[frame, :narrow, frame, 1] = (
            0.6 * basis,
            -0.6 * basis,
        )
    return bypass.reshape(SPAN * (BANDS + 2), -1)


def export(student: Student, work: Path, output: Path) -> None:
    data, rng, (analyzer, gains) = gathered(work), np.random.default_rng(0), analysis(RATE)
    spectra = {}
    for corpus, count in GENERAL.items():
        chosen = rng.permutation(np.flatnonzero(data.corpora == corpus))[:count]
        spectra[corpus] = analyzer.clips([np.float32(data.samples[at]) for at in chosen]).powers

    # The network is surer of the teacher's first components than of its last. Whitening evens that.
    outputs = len(student.output.bias) // STRIDE
    raw = converted(student, np.eye(outputs))(spectra["cv-multi"], gains)[0]
    speech = np.float64(raw[raw[:, -2] < 0.2 * raw[:, -2].max(), :-2])
    variances, axes = np.linalg.eigh(speech.T @ speech / len(speech))
    mixing = np.zeros((outputs, AXES + 2))
    mixing[:-2, :-2] = (axes * variances**-WHITENING)[:, ::-1][:, :AXES]
    mixing /= np.linalg.norm(speech @ mixing[:-2], axis=1).mean()
    mixing[-2:, -2:] = np.eye(2) / np.quantile(raw[:, -2], 0.95)
    encoder = converted(student, mixing)

    front_end = Learned(analyzer, gains, encoder, None)
    vectors = {corpus: front_end.extract(own).vectors for corpus, own in spectra.items()}
    sample = rng.permutation(Packed.join(list(vectors.values())).rows)[:120_000]
    codebook = lbg(sample, CODEWORDS, tolerance=0.005)
    scales = np.float32(abs(codebook.codewords).max(axis=0) / 127)
    counts = np.bincount(codebook.quantize(sample), minlength=CODEWORDS).clip(1)
    general = GeneralSound((codebook.codewords / scales).round().astype(np.int8), scales, counts)
    tree = {"encoder": encoder.saved(), "general": general.saved(), "balance": front_end.balance}
    output.write_bytes(pack(dict(flattened(tree))))
