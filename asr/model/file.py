"""The model file: arrays and a JSON header in a safetensors container. See docs/model-format.md.

Loading runs no code from the file, and checks every shape and value before a kernel sees it.
"""

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated

import numpy as np
import safetensors

from asr.decoding import Topology
from asr.decoding.costs import Costs
from asr.decoding.word_models import WordModels
from asr.features.front_end import PARTS
from asr.model.migrations import VERSION, migrated
from asr.model.model import Model, Summary
from asr.model.settings import Settings
from asr.plugins import FRONT_ENDS, plugin
from asr.util.container import HEADER, pack, unpack
from asr.util.errors import AsrError, ModelError, OutputError
from asr.util.output import check_writable
from asr.util.saved import Fraction, Range, Saved, flattened, require
from asr.verifier import Verifier

MAX_BYTES = 1 << 30
_FAULTS = (
    safetensors.SafetensorError,
    AsrError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    RecursionError,
    OverflowError,
)


def check_model_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot be written, or that holds something other than a model."""
    check_writable(path)
    try:
        if os.path.exists(path) and os.path.getsize(path) and not _is_model(path):
            raise OutputError(f"{path}: will not overwrite it, as it is not a model file")
    except OSError as error:
        raise OutputError(f"{path}: {error.strerror}") from None


def to_bytes(model: Model) -> bytes:
    """The file's content, which is checked as `read` would check it."""
    tree = {
        "version": VERSION,
        "words": list(model.words),
        "spellings": list(model.spellings.items()),
        "settings": asdict(model.settings),
        "summary": asdict(model.summary),
        "front_end": model.front_end.saved(),
        "topology": model.hmms.topology.saved(),
        "emissions": model.hmms.family.saved(model.hmms.emissions),
        "handicaps": model.hmms.chain_handicaps,
        "added_chains": model.added_chains,
        "chain_takes": model.chain_takes,
        "agreement": model.agreement,
        "costs": model.costs,
        "verifier": model.verifier.saved(),
        "threshold": model.threshold,
        "fingerprints": model.fingerprints,
    }
    content = pack(dict(flattened(tree)))
    if len(content) > MAX_BYTES:
        raise ModelError(f"the model would be larger than the limit of {MAX_BYTES:,} bytes")
    try:
        _model(Saved(unpack(content)))
    except _FAULTS as error:
        raise ModelError(f"the model cannot be saved, as it would not open ({error})") from None
    return content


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
        leaves = unpack(content)
        if (version := leaves["version"]) <= VERSION:
            return _model(Saved(migrated(leaves)))
    except _FAULTS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(f"{path}: damaged model file ({cause})") from None
    raise ModelError(
        f"{path}: model format {version} is newer than this release reads ({VERSION}); "
        "upgrade isoword"
    )


def _is_model(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as file:
        start = file.read(1 << 16)
    return start[8:9] == b"{" and f'"{HEADER}"'.encode() in start


def _model(saved: Saved) -> Model:
    words = saved["words"]
    named = isinstance(words, list) and all(isinstance(word, str) and word for word in words)
    require(named and 0 < len(words) == len(set(words)), "the words are not distinct names")
    spellings = dict(saved["spellings"])
    spelled = all(isinstance(text, str) and word in words for text, word in spellings.items())
    require(spelled, "the spellings do not match the words")
    # They say how it was trained. One that came later has its default, and so breaks no file.
    chosen = saved.part("settings")
    settings = Settings(
        **{one.name: chosen[one.name] for one in fields(Settings) if one.name in chosen}
    )
    front_end = plugin(FRONT_ENDS, settings.features).load(saved.part("front_end"))
    topology, family = Topology.load(saved.part("topology"), len(words)), settings.family()
    states = len(topology.transitions)
    emissions = family.load(saved.part("emissions"), states, front_end.widths)
    handicaps = saved.array("handicaps", np.float64, len(topology), low=0)
    return Model(
        words=tuple(words),
        settings=settings,
        front_end=front_end,
        hmms=WordModels(topology, family, emissions, handicaps),
        costs=saved.record("costs", Costs),
        verifier=Verifier.load(saved.part("verifier")),
        threshold=saved.number("threshold", Fraction),
        chain_takes=saved.array("chain_takes", np.float64, len(topology), 2, low=0, high=1e12),
        agreement=saved.array("agreement", np.float32, states, PARTS, low=-1, high=1),
        summary=_summary(saved.part("summary"), len(words)),
        fingerprints=saved.array("fingerprints", np.int64, None, low=-np.inf, high=np.inf),
        spellings=spellings,
        added_chains=saved.number("added_chains", Annotated[int, Range(0, len(topology) - 1)]),
    )


def _summary(saved: Saved, n_words: int) -> Summary:
    require(len(saved["takes"]) == n_words, "the takes do not match the words")
    return Summary(
        takes=tuple(map(int, saved["takes"])),
        negatives=int(saved["negatives"]),
        speakers=int(saved["speakers"]),
        seconds=float(saved["seconds"]),
        history=tuple(map(float, saved["history"])),
        adaptations=int(saved["adaptations"]),
        synthesized=int(saved["synthesized"]),
        digest=int(saved["digest"]),
    )
