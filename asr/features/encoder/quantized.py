"""The encoder's blocks as one kernel. Their products, most of its work, are done in bytes."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from asr.features.encoder.layers import Block
from asr.jit import columns, kernel, multiply, select, subroutine, unordered_add, unordered_max
from asr.jit.matmul import LEAST_COLUMNS, whole_weights
from asr.util.arrays import Array

_ROWS = 24  # at once: their hidden layer stays in the nearest cache
_FULL = 254  # the largest byte in use, which leaves room for rounding errors
_MIDDLE = 128  # the byte that stands for zero, in a row that has both signs


class Stack(NamedTuple):
    """Blocks of one shape, as `run_blocks` reads them: each array's first axis is the block."""

    taps: Array  # with a row of zeros after them
    offsets: Array
    input_bytes: Array  # (2,) of the two layers
    expand: Array  # as `whole_weights` lays them out
    expanded: Array  # (3, hidden) each output's scale and bias, and its sum for a row of zeros
    project: Array
    projected: Array  # (2, width) scale and bias
    byte: Array  # empty; it has the type for the other factor

    @staticmethod
    def fits(blocks: Sequence[Block]) -> bool:
        """Whether the blocks are alike, and their layers fill whole tiles."""
        sizes = {(len(one.taps), *one.expand.codes.shape) for one in blocks}
        return len(sizes) == 1 and all(n % LEAST_COLUMNS == 0 for n in sizes.pop()[1:])

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> Self:
        ups, downs = [one.expand for one in blocks], [one.project for one in blocks]
        (expand, byte), (project, _) = (
            whole_weights(np.array([one.codes for one in layers])) for layers in (ups, downs)
        )
        return cls(
            np.pad([one.taps for one in blocks], ((0, 0), (0, 1), (0, 0))),
            np.array([one.offsets for one in blocks]),
            np.array([(one.expand.input_bytes, one.project.input_bytes) for one in blocks]),
            expand,
            np.array([(a.scales, a.bias, _MIDDLE * a.codes.sum(0, np.int32)) for a in ups], "f"),
            project,
            np.array([(one.scales, one.bias) for one in downs]),
            byte,
        )


@kernel
def run_blocks(stack: Stack, levels: Array, bounds: Array, spans: Array, epsilon: float) -> None:
    """As `Trunk.run`. Each row is rounded on a scale of its own, so no other row affects it."""
    width, wide = levels.shape[2], stack.expanded.shape[2]
    mixed, hidden = np.empty((_ROWS, width), np.float32), np.empty((_ROWS, wide), np.float32)
    units, gains = np.empty(_ROWS, np.float32), np.empty(_ROWS, np.float32)
    cells = _ROWS * max(width, wide)
    spare = np.empty(cells, stack.byte.dtype), np.empty(cells, np.float32)
    for b in range(len(spans)):
        source, target, clip = levels[b % len(levels)], levels[(b + 1) % len(levels)], 0
        taps, expanded, projected = stack.taps[b], stack.expanded[b], stack.projected[b]
        offsets, (up, down) = stack.offsets[b], stack.input_bytes[b]
        for first in range(spans[b, 0], spans[b, 1], _ROWS):
            count = min(_ROWS, spans[b, 1] - first)
            for i in range(count):
                while first + i >= bounds[clip + 1]:
                    clip += 1
                _convolve(
                    source, first + i, bounds[clip], bounds[clip + 1], taps, offsets, mixed[i]
                )
                units[i], gains[i] = _measure(mixed[i], epsilon)
            _in_bytes(mixed[:count], units, _MIDDLE, up, stack.expand[b], spare, hidden[:count])
            for i in range(count):
                units[i] = _squared_relu(hidden, i, units[i] * gains[i], expanded)
            out = target[first : first + count]
            _in_bytes(hidden[:count], units, 0, down, stack.project[b], spare, out)
            for i in range(count):
                unit = units[i]
                for j in columns(width):
                    change = out[i, j] * unit * projected[0, j] + projected[1, j]
                    out[i, j] = source[first + i, j] + change


@subroutine
def _in_bytes(
    rows: Array,
    units: Array,
    zero: int,
    size: int,
    weights: Array,
    spare: tuple[Array, Array],
    out: Array,
) -> None:
    """`out = (rows / units + zero) @ weights`, in `size` bytes, 1 or 2. It spoils `rows`."""
    codes, sums = spare[0][: rows.size].reshape(rows.shape), spare[1][: out.size].reshape(out.shape)
    for i in range(len(rows)):
        scale, offset = np.float32(1 / units[i]), np.float32(zero + (0.5 if size == 1 else 0))
        for j in columns(rows.shape[1]):
            rows[i, j] = value = rows[i, j] * scale + offset
            codes[i, j] = np.int32(value)
    multiply(codes, weights, out)
    if size == 2:
        for i in range(len(rows)):
            for j in columns(rows.shape[1]):
                rest = rows[i, j] - np.float32(np.int32(rows[i, j]))
                codes[i, j] = np.int32(rest * np.float32(_FULL) + np.float32(0.5))
        multiply(codes, weights, sums)
        for i in range(len(rows)):
            for j in columns(out.shape[1]):
                out[i, j] += sums[i, j] * np.float32(1 / _FULL)


@subroutine
def _convolve(
    rows: Array, step: int, begin: int, end: int, taps: Array, offsets: Array, out: Array
) -> None:
    """Weigh the rows around `step` that lie from `begin` to `end`."""
    for j in columns(len(out)):
        out[j] = 0
    for k in range(0, len(offsets), 3):  # three at a time saves passes over `out`
        p, a = _tap(k, step, begin, end, offsets)
        q, b = _tap(k + 1, step, begin, end, offsets)
        r, c = _tap(k + 2, step, begin, end, offsets)
        for j in columns(len(out)):
            out[j] += taps[p, j] * rows[a, j] + taps[q, j] * rows[b, j] + taps[r, j] * rows[c, j]


@subroutine
def _tap(k: int, step: int, begin: int, end: int, offsets: Array) -> tuple[int, int]:
    """Its weights' row, and the row that it reads. Where there is none, the weights are zeros."""
    if k < len(offsets) and begin <= step + offsets[k] < end:
        return k, step + offsets[k]
    return len(offsets), step


@subroutine
def _measure(row: Array, epsilon: float) -> tuple[float, float]:
    """What a byte must count for to hold the row, and the gain to unit mean square."""
    squares, peak = np.float32(0), np.float32(1e-20)
    for j in columns(len(row)):
        squares, peak = unordered_add(squares, row[j] * row[j]), unordered_max(peak, abs(row[j]))
    return float(peak) / (_MIDDLE - 1), 1 / math.sqrt(squares / len(row) + epsilon)


@subroutine
def _squared_relu(sums: Array, i: int, unit: float, layer: Array) -> float:
    """Finish the layer's row `i`. Returns what a byte must count for, to hold its largest."""
    peak = np.float32(1e-20)
    for j in columns(sums.shape[1]):
        value = (sums[i, j] - layer[2, j]) * unit * layer[0, j] + layer[1, j]
        sums[i, j] = value = select(value > 0, value * value, np.float32(0))
        peak = unordered_max(peak, value)
    return float(peak) / _FULL
