"""An affine layer and the residual blocks after it: the body of the encoder and of the verifier."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from asr.features.encoder.layers import Block, Dense
from asr.features.encoder.quantized import Stack, run_blocks
from asr.jit.matmul import laid_out, multiplies_whole_numbers
from asr.util.arrays import Array, Packed
from asr.util.saved import Range, Saved, Tree


@dataclass(frozen=True, eq=False)
class Trunk:
    embed: Dense
    blocks: tuple[Block, ...]

    @classmethod
    def load(cls, saved: Saved, inputs: int) -> Self:
        embed = Dense.load(saved.part("embed"), inputs)
        depth, width = saved.number("depth", Annotated[int, Range(1, 32)]), len(embed.bias)
        return cls(embed, tuple(Block.load(saved.part(f"blocks.{b}"), width) for b in range(depth)))

    def saved(self) -> Tree:
        blocks = {str(at): block.saved() for at, block in enumerate(self.blocks)}
        return {"embed": self.embed.saved(), "depth": len(self.blocks), "blocks": blocks}

    @property
    def width(self) -> int:
        return len(self.embed.bias)

    def __call__(self, inputs: Packed, epsilon: float) -> Array:
        """(rows, width) for whole clips."""
        count, depth = len(inputs.rows), len(self.blocks)
        levels = np.empty((2, count, self.width), np.float32)
        self.embed(inputs.rows, out=levels[0])
        self.run(levels, inputs.bounds, np.array([(0, count)] * depth), epsilon)
        return levels[depth % 2]

    def run(self, levels: Array, bounds: Array, spans: Array, epsilon: float) -> None:
        """Block `b` fills the rows `spans[b]` of level `b + 1` from level `b`, cyclically.

        `levels` is (levels, rows, width), and `bounds` divides the rows into clips.
        """
        if stack := self._stack():
            run_blocks(stack, levels, bounds, spans, epsilon)
            return
        for b, (block, span) in enumerate(zip(self.blocks, spans, strict=True)):
            source, steps = levels[b % len(levels)], np.arange(*span)
            levels[(b + 1) % len(levels), steps] = block(source, bounds, steps, epsilon)

    @laid_out
    def _stack(self) -> Stack | None:
        """None where bytes would be no faster than floats."""
        quicker = multiplies_whole_numbers() and Stack.fits(self.blocks)
        return Stack.of(self.blocks) if quicker else None
