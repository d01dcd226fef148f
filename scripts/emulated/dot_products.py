"""On ARM, count the instructions in the inner loop of a matrix product, in bytes and in floats."""

import re
import sys
from collections import Counter

import numba
import numpy as np

from asr.jit import tiles
from asr.jit.matmul import multiplies_whole_numbers, whole_weights


def inner_loop(a: np.ndarray, b: np.ndarray, instruction: str) -> Counter[str]:
    """The instructions between the two labels that have the most of that one between them."""
    compiled = numba.njit(tiles.multiply)
    compiled(a, b, np.empty((len(a), 64), np.float32))
    (assembly,) = compiled.inspect_asm().values()
    blocks = re.split(r"^\S+:", assembly, flags=re.MULTILINE)
    loops = (re.split(r"\n\s+(?:b\.|cbnz)", block)[0] for block in blocks)
    counts = (Counter(re.findall(r"^\s+([a-z]\w*)", loop, re.MULTILINE)) for loop in loops)
    return max(counts, key=lambda count: count[instruction])


if __name__ == "__main__":
    codes = np.ones((64, 64), np.int8)
    weights, byte = whole_weights(codes)
    cases = {
        "udot": (16, np.ones((6, 64), byte.dtype), weights),
        "fmla": (4, np.ones((6, 64), np.float32), np.float32(codes)),
    }
    rates = []
    for instruction, (products, a, b) in cases.items():
        loop = inner_loop(a, b, instruction)
        rates.append(products * loop[instruction] / loop.total())
        print(f"{loop[instruction]} {instruction} in {loop.total()}: {rates[-1]:.1f} products each")
    sys.exit(not (multiplies_whole_numbers() and rates[0] > 3 * rates[1]))
