"""Feed seeded mutations of a model, a WAV and a manifest to the library, under resource caps.

    python scripts/fuzz.py [MUTATIONS_OF_EACH]

Each must give a finite answer or a one-line `AsrError`. Anything else fails the run.
"""

import faulthandler
import json
import resource
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import safetensors.numpy

import asr
from asr.recognizer.model_file import pack

ROOT = Path(__file__).parent.parent
CLIPS = ROOT / "data" / "synthesized-digits" / "test"
MODELS = sorted((ROOT / "tests" / "fixtures").glob("*.asr"))
MEMORY_BYTES, SECONDS_EACH = 4 << 30, 60
ODD_VALUES = [None, -1, 0, 2**70, 1e308, float("nan"), "", "x", [], [[]], {}, True]
ODD_BYTES = [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b'"', b"\r", b"\n", b",", b";"]


def mutate_bytes(data: bytes, rng: np.random.Generator, header: int) -> bytes:
    for _ in range(rng.integers(1, 5)):
        at = rng.integers(min(len(data), header if rng.random() < 0.7 else len(data)) + 1)
        new = rng.bytes(rng.integers(1, 5)) if rng.random() < 0.5 else ODD_BYTES[rng.integers(8)]
        overwritten, inserted = data[at + len(new) :], data[at:]
        rest = [overwritten, overwritten, overwritten, inserted, data[at + 20 :], b""]
        data = data[:at] + new + rest[rng.integers(len(rest))]
    return data


def mutate_model(data: bytes, rng: np.random.Generator) -> bytes:
    """Most mutations get a correct checksum, so that they reach the checks behind it."""
    if rng.random() < 0.25:
        return mutate_bytes(data, rng, 1200)
    arrays = {name: array.copy() for name, array in safetensors.numpy.load(data).items()}
    name = rng.choice([*sorted(arrays), "asr.header", "asr.header"])
    array = arrays[name]
    if name == "asr.header":
        header = json.loads(array.tobytes())
        part = [header, header["settings"], header["summary"]][rng.integers(3)]
        part[rng.choice(sorted(part))] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        arrays[name] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    elif rng.random() < 0.6:
        raw = array.reshape(-1).view(np.uint8)
        raw[rng.integers(len(raw), size=2)] = rng.integers(256, size=2)
    else:
        forms = [array[:-1], array[:0], array.T, array.astype(np.float16), array * 0, array * 999]
        arrays[name] = forms[rng.integers(len(forms))]
    return pack(arrays)


def fuzz(count: int) -> Counter[str]:
    wav, outcomes, model = CLIPS / "1_m3_0.wav", Counter(), asr.load(MODELS[0])
    rows = [f"{CLIPS}/{digit}_m3_0.wav,{digit},m3\n" for digit in range(3)]
    manifest = ("path,word,speaker\n" + "".join(rows)).encode()
    kinds = {
        "model": (
            lambda rng: mutate_model(MODELS[rng.integers(len(MODELS))].read_bytes(), rng),
            lambda path: asr.load(path).recognize(wav),
        ),
        "wav": (lambda rng: mutate_bytes(wav.read_bytes(), rng, 44), model.recognize),
        "csv": (
            lambda rng: mutate_bytes(manifest, rng, 99),
            lambda path: asr.evaluate(model, path),
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        for kind, (mutate, use) in kinds.items():
            path = Path(folder, f"mutant.{kind}")
            for seed in range(count):
                faulthandler.dump_traceback_later(SECONDS_EACH, exit=True)
                with np.errstate(all="ignore"):
                    path.write_bytes(mutate(np.random.default_rng(seed)))
                try:
                    json.dumps(use(path).as_dict(), allow_nan=False)
                    outcomes[f"{kind} answered"] += 1
                except asr.AsrError:
                    outcomes[f"{kind} refused"] += 1
                except Exception as error:
                    error.add_note(f"{kind}, seed {seed}")
                    raise
    return outcomes


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    warnings.filterwarnings("error", category=RuntimeWarning, module="asr")
    print(json.dumps(fuzz(int(sys.argv[1]) if len(sys.argv) > 1 else 2000), sort_keys=True))
