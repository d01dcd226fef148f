"""A matrix product in which each row's result depends on that row alone.

BLAS rounds a row differently according to its place in the matrix, so a clip's numbers would
depend on the rest of its batch, and a stream's on its chunks. It also starts threads of its own.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from asr.arrays import Array
from asr.jit import is_interpreting


def matmul(a: Array, b: Array) -> Array:
    """`a @ b` for (m, k) and (k, n). Only float32 is computed here; the rest is left to NumPy."""
    if is_interpreting() or not a.dtype == b.dtype == np.float32:
        return a @ b
    if a.shape[1] != len(b):
        raise ValueError(f"cannot multiply shapes {a.shape} and {b.shape}")
    product = np.empty((len(a), b.shape[1]), np.float32)
    _multiply()(np.ascontiguousarray(a), np.ascontiguousarray(b), product)
    return product


@cache
def _multiply() -> Callable[[Array, Array, Array], None]:
    from asr.tiles import multiply

    return multiply
