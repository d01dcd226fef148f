"""What kernels are written with. Here is what each means as Python; `compiler` has the rest."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from asr.util.arrays import Array

UNSIGNED_ZERO = 128  # in a right factor of unsigned bytes


def lanes(count: int) -> Iterable[Any]:
    """`range(count)`, for a loop whose turns are independent. Interpreted, they run as one."""
    return [np.arange(count)]


def padded(count: int) -> int:
    """Up to whole vectors of 16 floats: a loop of that length has no slow remainder."""
    return -(-count // 16) * 16


def columns(count: int) -> Iterable[Any]:
    """`lanes` that are only ever used as they are, as an index. Interpreted, that is quicker."""
    return [slice(count)]


def scratch(rows: int, length: int) -> Any:
    """A small float64 array that dies with its kernel. If its shape is known, it is registers."""
    return np.empty((rows, length))


def select(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, within `lanes`."""
    return np.where(condition, yes, no)


def unordered_add(total: Any, term: Any) -> Any:
    """`total + term` within `lanes`, for a sum that may be vectorized. Its loop stores nothing."""
    return total + term.sum()


def unordered_max(most: Any, value: Any) -> Any:
    """`max(most, value)` within `lanes`, for floats that are never NaN. It may be vectorized."""
    return max(most, value.max())


def multiply(a: Array, b: Array, out: Array) -> None:
    """`out[:] = a @ b` inside a kernel, unchecked. All are in C order, and `out` is float32.

    The factors are float32 too, or else as `whole_weights` has them.
    """
    np.matmul(a, b.astype(np.float32), out=out)


def interleaved(matrix: Array, kind: type) -> Array:
    """A (..., k, n) right factor for `multiply`: each column's next 32 bits lie together."""
    (*others, depth, width), group = matrix.shape, 4 // np.dtype(kind).itemsize
    matrix = matrix.astype(np.int16) + UNSIGNED_ZERO if kind is np.uint8 else matrix
    grouped = matrix.reshape(*others, depth // group, group, width).swapaxes(-1, -2)
    return np.ascontiguousarray(grouped, kind).reshape(*others, -1, group * width)
