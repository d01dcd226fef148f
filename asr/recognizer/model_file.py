"""The model file: arrays and a JSON header in a safetensors container. See docs/model-format.md.

Loading runs no code from the file, and checks every shape and value before a kernel sees it.
"""

import json
import os
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from asr.arrays import Array
from asr.audio.samples import MIN_RATE
from asr.errors import AsrError, ModelError, OutputError
from asr.features import Analyzer, FrontEnd, analyzer_for
from asr.features.frontend import CEPSTRA, DIMENSIONS
from asr.hmm import Discrete, Emissions, GaussianMixtures, Gaussians, Semicontinuous
from asr.hmm.probability import as_distributions
from asr.output import check_writable
from asr.recognizer.confidence import EVIDENCE
from asr.recognizer.model import Model, Summary
from asr.recognizer.words import WordModels
from asr.settings import MAX_MODEL_RATE, MAX_STATES, Settings
from asr.vq import Codebook

VERSION = 1
MAX_BYTES = 1 << 30
_HEADER, _CHECKSUM = "asr.header", "asr.crc32"
_LARGEST = 1e6  # no honest parameter comes near, and none below it can overflow a score


def built_in() -> Path:
    """The digit model: inside the installed package, or in a checkout's models folder."""
    package = Path(__file__).parent.parent
    installed = package / "models" / "digits-en.asr"
    return installed if installed.exists() else package.parent / "models" / installed.name


def check_model_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot be written, or that holds something other than a model."""
    check_writable(path)
    try:
        if os.path.exists(path) and os.path.getsize(path) and not _is_model(path):
            raise OutputError(f"{path}: will not overwrite it, as it is not a model file")
    except OSError as error:
        raise OutputError(f"{path}: {error.strerror}") from None


def to_bytes(model: Model) -> bytes:
    header = {
        "version": VERSION,
        "words": model.words,
        "rate": model.front_end.analyzer.rate,
        "settings": asdict(model.settings),
        "summary": asdict(model.summary),
    }
    arrays = {
        _HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8),
        "filterbank": model.front_end.analyzer.filterbank,
        "scale": model.front_end.scale,
        "states": model.models.sizes,
        "moves": model.models.moves,
        "judges": model.judges,
        "fingerprints": model.fingerprints,
        **_emission_arrays(model.models.emissions),
    }
    content = pack(arrays)
    if len(content) > MAX_BYTES:
        raise ModelError(f"the model would be larger than the limit of {MAX_BYTES:,} bytes")
    return content


def pack(arrays: dict[str, Array]) -> bytes:
    """The arrays and their checksum, as a file's content."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(arrays | {_CHECKSUM: np.array([_checksum(arrays)], np.uint32)})


def read(path: str | os.PathLike[str]) -> Model:
    try:
        if not (os.path.getsize(path) and _is_model(path)):
            raise ModelError(f"{path}: not a model file; make one with `asr train`")
        if os.path.getsize(path) > MAX_BYTES:
            raise ModelError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes for a model")
        content = Path(path).read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    try:
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays[_HEADER].tobytes())
        if header["version"] <= VERSION:
            _require(arrays[_CHECKSUM].tolist() == [_checksum(arrays)], "the checksum is wrong")
            return _model(header, _Arrays(arrays))
    except (
        safetensors.SafetensorError, AsrError, ValueError, TypeError, LookupError, AttributeError,
        RecursionError, OverflowError,
    ) as error:  # fmt: skip
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(f"{path}: damaged model file ({cause})") from None
    raise ModelError(
        f"{path}: model format {header['version']} is newer than this release reads "
        f"({VERSION}); upgrade isoword"
    )


def _is_model(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as file:
        start = file.read(1 << 14)
    return start[8:9] == b"{" and f'"{_HEADER}"'.encode() in start


def _checksum(arrays: dict[str, Array]) -> int:
    checksum = 0
    for name in sorted(arrays.keys() - {_CHECKSUM}):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


class _Arrays:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays

    def __call__(self, name: str, dtype: type, *shape: int | None, low: float = -_LARGEST) -> Array:
        """The named array, if it has this type and shape (None is any length) and sane values."""
        array = self._arrays[name]
        fits = len(shape) == array.ndim and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        _require(fits and array.dtype == dtype, f"{name} has the wrong shape or type")
        if name != "fingerprints":
            _require(((array >= low) & (array <= _LARGEST)).all(), f"{name} is out of range")
        return array


def _model(header: dict[str, Any], get: _Arrays) -> Model:
    _require(header["version"] == VERSION, "unknown format version")
    words, rate, settings = header["words"], header["rate"], Settings(**header["settings"])
    named = isinstance(words, list) and all(isinstance(word, str) and word for word in words)
    _require(named and 0 < len(words) == len(set(words)), "the words are not distinct names")
    _require(type(rate) is int and MIN_RATE <= rate <= MAX_MODEL_RATE, "the rate is out of range")
    shape = analyzer_for(settings.features, rate).filterbank.shape
    filterbank = get("filterbank", np.float32, *shape, low=0)
    _require((abs(filterbank.max(axis=1) - 0.55) < 0.5).all(), "filterbank is out of range")
    scale = get("scale", np.float32, DIMENSIONS, low=0)

    sizes = get("states", np.int64, None, low=1)
    _require(len(sizes) - len(words) in (0, 1), "the states do not match the words")
    _require(sizes.max() <= MAX_STATES, "a word has too many states")
    n_states = int(sizes.sum()) + 1
    moves = as_distributions(get("moves", np.float64, n_states, 3), "moves", 2)
    _require(moves[:, :2].min() > 0, "a state cannot be stayed in or left")

    found = header["summary"]
    summary = Summary(
        tuple(map(int, found["takes"])), int(found["negatives"]), int(found["speakers"]),
        float(found["seconds"]), tuple(map(float, found["history"])), int(found["adaptations"]),
    )  # fmt: skip
    _require(len(summary.takes) == len(words), "the takes do not match the words")
    return Model(
        tuple(words), settings, FrontEnd(settings.features, Analyzer(rate, filterbank), scale),
        WordModels(sizes, moves, _emissions(settings, n_states, get)),
        get("judges", np.float64, 2, len(EVIDENCE)), summary, get("fingerprints", np.int64, None),
    )  # fmt: skip


def _emission_arrays(emissions: Emissions) -> dict[str, Array]:
    if isinstance(emissions, Discrete):
        codewords = np.stack([book.codewords for book in emissions.codebooks])
        return {"weights": emissions.weights.astype(np.float32), "codewords": codewords}
    assert isinstance(emissions, GaussianMixtures | Semicontinuous)
    mixed = isinstance(emissions, GaussianMixtures)
    sets = [emissions.gaussians] if isinstance(emissions, GaussianMixtures) else emissions.codebooks
    return {
        **({"components": emissions.sizes} if mixed else {}),  # type: ignore[union-attr]
        "weights": emissions.weights.astype(np.float32),
        "means": np.stack([one.means for one in sets]),
        "variances": np.stack([one.covariances for one in sets]),
        "floors": np.stack([one.floor for one in sets]),
        "origins": np.stack([one.origin for one in sets]),
    }


def _emissions(settings: Settings, n_states: int, get: _Arrays) -> Emissions:
    def gaussians(sets: int, count: int, width: int) -> list[Gaussians]:
        return list(map(
            Gaussians,
            get("means", np.float32, sets, count, width),
            get("variances", np.float32, sets, count, width, low=1e-9),
            get("floors", np.float64, sets, width, low=1e-9),
            get("origins", np.float32, sets, width),
        ))  # fmt: skip

    if settings.emission == "gmm":
        weights, sizes = get("weights", np.float32, None), get("components", np.int64, n_states)
        return GaussianMixtures(weights, gaussians(1, len(weights), DIMENSIONS)[0], sizes)
    weights = get("weights", np.float32, 3, n_states, None, low=1e-20)
    if settings.emission == "semicontinuous":
        return Semicontinuous(weights, gaussians(3, weights.shape[2], CEPSTRA))
    codewords = get("codewords", np.float32, 3, weights.shape[2], CEPSTRA)
    return Discrete(weights, list(map(Codebook, codewords)))
