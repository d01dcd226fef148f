"""The compiled side of `asr.matmul`: tiles of the product, summed in vector registers.

Each element is the same chain of multiply-adds, whichever tile computes it.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from asr.arrays import Array
from asr.compiler import compiled
from asr.jit import unordered_add

# Two registers per row: twelve sums and their operands fit in AVX2's sixteen.
_ROWS, _COLUMNS = 6, 32 if binding.get_host_cpu_features().get("avx512f") else 16
_BLOCK_ROWS = 32 * _ROWS  # of the left matrix, which stay in the cache while the right one passes


@intrinsic
def _tile(_: Any, a: Any, b: Any, out: Any, row: Any, column: Any) -> Any:
    """Fill the tile of `out` that starts at `row` and `column`. Spare rows repeat the last."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        left, right, product = (
            context.make_array(kind)(context, code, value)
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        (height, depth), (_, width) = (cgutils.unpack_tuple(code, x.shape) for x in (left, right))
        top, first = arguments[3:]
        vector = ir.VectorType(ir.FloatType(), _COLUMNS)
        multiply_add = cgutils.get_or_insert_function(
            code.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_COLUMNS}f32"
        )

        def cells(matrix: Any, row: Any) -> Any:
            start = code.gep(matrix.data, [code.add(code.mul(row, width), first)])
            return code.bitcast(start, vector.as_pointer())

        def repeated(value: Any) -> Any:
            lanes = code.insert_element(vector(None), value, ir.IntType(32)(0))
            return code.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), _COLUMNS)(None))

        last = code.sub(height, height.type(1))
        wanted = [code.add(top, top.type(i)) for i in range(_ROWS)]
        rows = [code.select(code.icmp_signed("<", i, last), i, last) for i in wanted]
        sums = [cgutils.alloca_once_value(code, vector(None)) for _ in rows]
        with cgutils.for_range(code, depth) as k:
            weights = code.load(cells(right, k.index), align=4)
            for i, total in zip(rows, sums, strict=True):
                value = code.load(code.gep(left.data, [code.add(code.mul(i, depth), k.index)]))
                terms = [repeated(value), weights, code.load(total)]
                code.store(code.call(multiply_add, terms), total)
        for i, total in zip(rows, sums, strict=True):
            code.store(code.load(total), cells(product, i), align=4)

    return types.void(a, b, out, types.intp, types.intp), generate


@compiled
def multiply(a: Array, b: Array, out: Array) -> None:
    """`out[:] = a @ b`, for C-ordered float32 matrices."""
    width = b.shape[1]
    if width == 1:  # a tile would be nearly all waste
        weights = b.ravel()
        for i in range(len(a)):
            total = np.float32(0)
            for k in range(len(weights)):
                total = unordered_add(total, a[i, k] * weights[k])
            out[i, 0] = total
        return
    if width < _COLUMNS:
        wide = np.zeros((len(b), _COLUMNS), np.float32)
        product = np.empty((len(a), _COLUMNS), np.float32)
        for k in range(len(b)):
            for j in range(width):
                wide[k, j] = b[k, j]
        for row in range(0, len(a), _ROWS):
            _tile(a, wide, product, row, 0)  # type: ignore[call-arg]
        for i in range(len(a)):
            for j in range(width):
                out[i, j] = product[i, j]
        return
    for block in range(0, len(a), _BLOCK_ROWS):
        for column in range(0, width, _COLUMNS):
            start = min(column, width - _COLUMNS)  # the last tile overlaps the one before
            for row in range(block, min(block + _BLOCK_ROWS, len(a)), _ROWS):
                _tile(a, b, out, row, start)  # type: ignore[call-arg]
