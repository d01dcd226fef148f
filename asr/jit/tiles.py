"""The compiled side of `asr.jit.matmul`: tiles of the product, summed in vector registers.

Each element is the same chain of multiply-adds, whichever tile computes it. A step of the chain
takes 32 bits from each side: one float, or as many small integers as fit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, codegen, config, types
from numba.extending import intrinsic, register_jitable

from asr.jit.loops import UNSIGNED_ZERO, interleaved
from asr.util.arrays import Array

_WORD, _FLOAT = ir.IntType(32), ir.FloatType()
_ASKED = getattr(config, "CPU_FEATURES", None)
_LISTED = codegen.get_host_cpu_features() if _ASKED is None else _ASKED
_FEATURES = {name[1:] for name in _LISTED.split(",") if name.startswith("+")}
_ARM = binding.get_process_triple().startswith(("aarch64", "arm64"))
_LANES = 4 if _ARM else 16 if "avx512bw" in _FEATURES else 8
# The sums and their operands fit in the registers: two a row in AVX2's 16, and four in ARM's 32.
_ROWS, _COLUMNS = 6, (4 if _ARM else 2) * _LANES
_BLOCK_ROWS = 32 * _ROWS  # of the left matrix, which stay in the cache while the right one passes

# The types of the left and the right matrix in which this processor multiplies whole numbers
# fastest, by the bytes that they need.
_SHORTS = (np.int16, np.int16) if "avx2" in _FEATURES else (np.float32, np.float32)
_BYTES = np.uint8, np.uint8 if _ARM else np.int8  # ARM's dot products do not mix signs
_HAS_BYTES = {4: "dotprod", 8: "avxvnni", 16: "avx512vnni"}[_LANES] in _FEATURES
# LLVM may list no features on a Mac, but all of Apple's processors have them.
_HAS_BYTES |= _ASKED is None and binding.get_host_cpu_name().startswith("apple")
WHOLE_TYPES: dict[int, tuple[type, type]] = {1: _BYTES if _HAS_BYTES else _SHORTS, 2: _SHORTS}


def _step(code: Any, bits: int, total: Any, left: Any, right: Any) -> Any:
    """`total` plus the products within each lane, where the factors have so many bits."""

    def call(name: str, *values: Any) -> Any:
        kind = ir.FunctionType(total.type, [value.type for value in values])
        return code.call(cgutils.get_or_insert_function(code.module, kind, name), values)

    if bits == 32:
        return call(f"llvm.fmuladd.v{_LANES}f32", left, right, total)
    if bits == 8 and _ARM:
        factors = (code.bitcast(x, ir.VectorType(ir.IntType(8), 16)) for x in (left, right))
        return call("llvm.aarch64.neon.udot.v4i32.v16i8", total, *factors)
    if bits == 8:
        return call(f"llvm.x86.avx512.vpdpbusd.{32 * _LANES}", total, left, right)
    name = "llvm.x86.avx512.pmaddw.d.512" if _LANES == 16 else "llvm.x86.avx2.pmadd.wd"
    halves = (code.bitcast(x, ir.VectorType(ir.IntType(16), 2 * _LANES)) for x in (left, right))
    return code.add(total, call(name, *halves))


@intrinsic
def _tile(_: Any, a: Any, b: Any, out: Any, row: Any, column: Any) -> Any:
    """Fill the tile of `out` that starts at `row` and `column`. Spare rows repeat the last."""
    assert a.layout == b.layout == out.layout == "C"
    bits = a.dtype.bitwidth
    word = _FLOAT if bits == 32 else _WORD
    vector, floats = ir.VectorType(word, _LANES), ir.VectorType(_FLOAT, _LANES)

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        left, right, product = (
            context.make_array(kind)(context, code, value)
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        height, width = cgutils.unpack_tuple(code, product.shape)
        depth, (top, first) = cgutils.unpack_tuple(code, right.shape)[0], arguments[3:]
        columns = [code.add(first, first.type(at)) for at in range(0, _COLUMNS, _LANES)]

        def place(matrix: Any, row: Any, length: Any, column: Any, kind: Any) -> Any:
            words = code.bitcast(matrix.data, word.as_pointer())
            start = code.gep(words, [code.add(code.mul(row, length), column)])
            return code.bitcast(start, kind.as_pointer())

        def repeated(value: Any) -> Any:
            lanes = code.insert_element(vector(None), value, _WORD(0))
            return code.shuffle_vector(lanes, lanes, ir.VectorType(_WORD, _LANES)(None))

        def start(row: Any) -> Any:
            """Takes back what `interleaved` has added to unsigned weights."""
            if b.dtype != types.uint8:
                return vector(None)
            total, data = (
                cgutils.alloca_once_value(code, _WORD(0)),
                place(left, row, depth, row.type(0), ir.IntType(8)),
            )
            with cgutils.for_range(code, code.mul(depth, depth.type(4))) as k:
                byte = code.zext(code.load(code.gep(data, [k.index])), _WORD)
                code.store(code.add(code.load(total), byte), total)
            return repeated(code.mul(code.load(total), _WORD(-UNSIGNED_ZERO)))

        last = code.sub(height, height.type(1))
        wanted = [code.add(top, top.type(i)) for i in range(_ROWS)]
        rows = [code.select(code.icmp_signed("<", i, last), i, last) for i in wanted]
        sums = [[cgutils.alloca_once_value(code, x) for _ in columns] for x in map(start, rows)]
        with cgutils.for_range(code, depth) as k:
            weights = [code.load(place(right, k.index, width, j, vector), align=4) for j in columns]
            for i, own in zip(rows, sums, strict=True):
                value = repeated(code.load(place(left, i, depth, k.index, word)))
                for total, weight in zip(own, weights, strict=True):
                    code.store(_step(code, bits, code.load(total), value, weight), total)
        for i, own in zip(rows, sums, strict=True):
            for j, total in zip(columns, map(code.load, own), strict=True):
                result = total if bits == 32 else code.sitofp(total, floats)
                code.store(result, place(product, i, width, j, floats), align=4)

    return types.void(a, b, out, types.intp, types.intp), generate


@register_jitable
def _tiled(a: Array, b: Array, out: Array) -> None:
    height, width = out.shape
    for block in range(0, height, _BLOCK_ROWS):
        for column in range(0, width, _COLUMNS):
            start = min(column, width - _COLUMNS)  # the last tile overlaps the one before
            for row in range(block, min(block + _BLOCK_ROWS, height), _ROWS):
                _tile(a, b, out, row, start)  # type: ignore[call-arg]


def multiply(a: Array, b: Array, out: Array) -> None:
    """What kernels get for `asr.jit.multiply`."""
    _tiled(a, b, out)


def are_right(compile: Callable[[Any], Any]) -> bool:
    """Whether each type of factor gives NumPy's product."""
    a, b = np.arange(7 * 8).reshape(7, 8) * 4, np.arange(8 * 40).reshape(8, 40) % 251 - 125
    kinds = [(np.float32, np.float32), WHOLE_TYPES[1], WHOLE_TYPES[2]]
    factors = [x for left, right in kinds for x in (a.astype(left), interleaved(b, right))]
    products = np.zeros((len(kinds), 7, 40), np.float32)
    compile(_three_products)(*factors, products)
    return bool((products == a @ b).all())


def _three_products(a: Array, b: Array, c: Array, d: Array, e: Array, f: Array, out: Array) -> None:
    _tiled(a, b, out[0])
    _tiled(c, d, out[1])
    _tiled(e, f, out[2])
