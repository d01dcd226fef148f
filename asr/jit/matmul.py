"""A matrix product in which each row's result depends on that row alone.

BLAS rounds a row differently according to its place in the matrix, so a clip's numbers would
depend on the rest of its batch, and a stream's on its chunks. It also starts threads of its own.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from asr.jit.kernels import is_interpreting, kernel
from asr.jit.loops import interleaved, multiply, unordered_add
from asr.util.arrays import Array

LEAST_COLUMNS = 32  # for `multiply`


def matmul(a: Array, b: Array) -> Array:
    """`a @ b` for (m, k) and (k, n). Only float32 is computed here; the rest is left to NumPy."""
    if is_interpreting() or not a.dtype == b.dtype == np.float32:
        return a @ b
    (depth, width), a = b.shape, np.ascontiguousarray(a)
    if a.shape[1] != depth:
        raise ValueError(f"cannot multiply shapes {a.shape} and {b.shape}")
    product = np.empty((len(a), width if width == 1 else max(width, LEAST_COLUMNS)), np.float32)
    if width == 1:  # a tile would be nearly all waste
        _weigh(a, np.ascontiguousarray(b), product)
        return product
    _multiply(a, widened(b), product)
    return np.ascontiguousarray(product[:, :width])


def widened(b: Array) -> Array:
    """In C order, and with columns of zeros if `multiply` needs more."""
    if b.shape[1] >= LEAST_COLUMNS:
        return np.ascontiguousarray(b)
    wide = np.zeros((len(b), LEAST_COLUMNS), b.dtype)
    wide[:, : b.shape[1]] = b
    return wide


def multiplies_whole_numbers() -> bool:
    """Whether `multiply` is quicker on bytes than on floats."""
    if is_interpreting():
        return False
    from asr.jit.compiler import whole_types

    return whole_types()[1][0] is not np.float32


def whole_weights(codes: Array) -> tuple[Array, Array]:
    """(..., k, n) int8 or int16, laid out for `multiply`; and an empty array of the type for `a`.

    `k` is a multiple of 4. With int8, `a` holds whole numbers from 0 to 255; with int16, any whose
    sums fit in 32 bits. Most processors multiply them two or four times as fast as floats.
    """
    if is_interpreting():
        return codes, np.empty(0, np.float32)
    from asr.jit.compiler import whole_types

    left, right = whole_types()[codes.itemsize]
    return interleaved(codes, right), np.empty(0, left)


def laid_out[T](method: Callable[[Any], T]) -> Callable[[Any], T]:
    """Decorator: keep a method's result, which holds `whole_weights`, for as long as its object.

    The layout suits one processor and one mode, so it is not kept in the object, to be pickled.
    """
    kept: dict[bool, WeakKeyDictionary[Any, T]] = {
        mode: WeakKeyDictionary() for mode in (False, True)
    }

    def get(owner: Any) -> T:
        known = kept[is_interpreting()]
        try:
            return known[owner]
        except KeyError:
            return known.setdefault(owner, method(owner))

    return get


@kernel
def _multiply(a: Array, b: Array, out: Array) -> None:
    multiply(a, b, out)


@kernel
def _weigh(a: Array, b: Array, out: Array) -> None:
    weights = b.ravel()
    for i in range(len(a)):
        total = np.float32(0)
        for k in range(len(weights)):
            total = unordered_add(total, a[i, k] * weights[k])
        out[i, 0] = total
