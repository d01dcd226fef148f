"""The encoder's network: any shape, from its file alone, in floats and in bytes."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT, clip, few, spoken
from scipy.ndimage import correlate1d

import asr
from asr.features.encoder import (
    SPAN,
    STRIDE,
    Block,
    Dense,
    Encoder,
    EncoderStream,
    Inputs,
    Trunk,
    input_steps,
)
from asr.features.learned import Learned
from asr.jit import interpreted
from asr.util.arrays import Packed
from asr.util.container import pack, unpack
from asr.util.saved import Saved, flattened

BANDS = 12
# Width; then for each block its hidden units, taps, taps ahead, dilation and bytes.
SHAPES = {
    "one block": (32, [(32, 1, 0, 1, 1)]),
    "deep and dilated": (64, [(96, 3, n % 2, 1 + n % 4, 1 + (n == 2)) for n in range(11)]),
    "only ahead": (32, [(64, 7, 6, 2, 1)] * 2),
    "unlike blocks": (32, [(64, 5, 1, 1, 1), (32, 2, 0, 5, 1)]),
    "too odd for tiles": (21, [(50, 4, 2, 3, 1)] * 3),
}


def random_file(shape, rng, bands=BANDS, outputs=10):
    def dense(inputs, outputs, size=1, scale=1.0):
        weights = rng.normal(0, scale / inputs**0.5, (inputs, outputs))
        return replace(Dense.of(weights, rng.normal(0, 0.1, outputs)), input_bytes=size)

    width, inputs = shape[0], SPAN * (bands + 2)
    blocks = tuple(
        Block(
            np.float32(rng.normal(size=(taps, width))),
            ahead,
            dilation,
            dense(width, hidden, size),
            dense(hidden, width, size, 0.3),
        )
        for hidden, taps, ahead, dilation, size in shape[1]
    )
    bypass = np.float32(rng.normal(size=(inputs, STRIDE * 3)))
    layers = Trunk(dense(inputs, width), blocks), dense(width, STRIDE * outputs), bypass
    return pack(dict(flattened(Encoder(Inputs(), bands, *layers).saved())))


def by_scipy(leaves, steps):
    """The network in float64, from the file's leaves and nothing of the package."""

    def dense(name, x):
        weights = np.float64(leaves[f"{name}.codes"]) * leaves[f"{name}.scales"]
        return x @ weights + leaves[f"{name}.bias"]

    def normalized(x):
        return x / np.sqrt((x**2).mean(axis=1, keepdims=True) + leaves["inputs.epsilon"])

    x = dense("embed", steps)
    for block in (f"blocks.{at}" for at in range(leaves["depth"])):
        taps, ahead, dilation = (leaves[f"{block}.{n}"] for n in ("taps", "ahead", "dilation"))
        reach = dilation * len(taps)
        kernel = np.zeros((2 * reach + 1, x.shape[1]))
        kernel[reach + dilation * (ahead - np.arange(len(taps)))] = taps[::-1]
        columns = [correlate1d(*pair, mode="constant") for pair in zip(x.T, kernel.T, strict=True)]
        hidden = dense(f"{block}.expand", normalized(np.transpose(columns))).clip(0) ** 2
        x = x + dense(f"{block}.project", hidden)
    return dense("output", normalized(x)).reshape(STRIDE * len(x), -1)


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_runs_from_its_file_alone(shape, rng):
    leaves = unpack(random_file(SHAPES[shape], rng))
    encoder, gains = Encoder.load(Saved(leaves)), np.ones(BANDS, np.float32)
    powers = Packed.of([np.float32(rng.lognormal(0, 3, (n, BANDS))) for n in (2, 300, 30)])
    steps = input_steps(powers, gains, BANDS, Inputs())
    expected = np.vstack([by_scipy(leaves, own) for own in steps])
    with interpreted():
        assert encoder(powers, gains)[0] == pytest.approx(expected, abs=1e-3)
    found = encoder(powers, gains)[0]
    assert (found - expected).std() < 0.02 * expected.std()  # it may have rounded to bytes

    stream, chunks = (
        EncoderStream(encoder, gains),
        np.split(powers[1], np.sort(rng.integers(300, size=40))),
    )
    parts = [stream.push(chunk, at == 40)[0] for at, chunk in enumerate(chunks)]
    assert np.array_equal(np.vstack(parts), found[2:302])

    changed = np.vstack([powers[1][:200], 9 * powers[1][:99:-1]])
    differs = (encoder(Packed.of([changed]), gains)[0][:300] != found[2:302]).any(axis=1)
    assert 200 - encoder.look_ahead <= differs.argmax() <= 202 - encoder.look_ahead


def test_a_model_trains_and_is_saved_with_an_encoder_of_another_shape(monkeypatch, tmp_path, rng):
    usual = Learned.at(8000)
    outputs = len(usual.encoder.output.bias) // STRIDE
    file = random_file((32, [(64, 3, 1, 2, 1)] * 2), rng, usual.encoder.bands, outputs)
    other = replace(Encoder.load(Saved(unpack(file))), bypass=usual.encoder.bypass)
    with monkeypatch.context() as patch:
        patch.setattr(Learned, "at", lambda _: replace(usual, encoder=other))
        trained = asr.train(few("017", ("m1",)))
    trained.save(tmp_path / "m.asr")
    loaded = asr.load(tmp_path / "m.asr")
    assert [block.dilation for block in loaded.model.front_end.encoder.trunk.blocks] == [2, 2]
    for digit in "017":
        take = clip(digit, "m1", 2)
        assert loaded.recognize(take).scores == pytest.approx(
            trained.recognize(take).scores, abs=0.05
        )


@pytest.mark.parametrize("which", ["shipped", "format 2"])
def test_rounding_to_bytes_hardly_turns_a_direction(which):
    old = asr.load(ROOT / "tests" / "fixtures" / "v2-gmm-learned.asr").model.front_end
    front_end = Learned.at(old.analyzer.rate) if which == "shipped" else old
    samples = asr.audio.Clip(spoken("307"), 8000).at(old.analyzer.rate)
    powers = Packed.of([front_end.analyzer.frames(np.float32(samples))])
    found = front_end.directions(front_end.extract(powers).vectors.rows)
    with interpreted():
        exact = front_end.directions(front_end.extract(powers).vectors.rows)
    cosines = (found * exact).sum(axis=1)
    assert cosines.mean() > 0.9999
    assert cosines.min() > 0.999


def test_pytorch_and_the_package_run_the_same_network(rng):
    torch = pytest.importorskip("torch", reason="needs the extra `encoder`")
    from bands import BANDS, GAINS
    from export import converted
    from student import Heads, Shape, Student

    torch.manual_seed(0)
    student = Student(Shape())
    for layer in [student.output, *(block.project for block in student.blocks)]:
        torch.nn.init.normal_(layer.weight, std=0.03)
    encoder = converted(student, np.eye(sum(Heads())))
    # The same weights: those that eight bits can hold.
    pairs = [(student.embed, encoder.trunk.embed), (student.output, encoder.output)]
    for theirs, ours in zip(student.blocks, encoder.trunk.blocks, strict=True):
        pairs += [(theirs.expand, ours.expand), (theirs.project, ours.project)]
    for theirs, ours in pairs:
        theirs.weight.data = torch.from_numpy(ours.weights.T.copy())
    powers = Packed.of([np.float32(rng.lognormal(0, 3, (n, BANDS))) for n in (2, 140, 30)])
    steps = input_steps(powers, GAINS, BANDS, Inputs())
    expected = student(*map(torch.from_numpy, (steps.rows, steps.bounds))).detach().numpy()
    assert expected.std() > 0.1
    with interpreted():
        assert encoder(powers, GAINS)[0] == pytest.approx(expected, abs=1e-3)
