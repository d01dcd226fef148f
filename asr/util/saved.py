"""How the parts of a model save themselves: as nested dicts of arrays, numbers and text.

Reading checks every type, shape and range, so that no kernel sees a value that could harm it.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np

from asr.util.arrays import Array

Tree = dict[str, Any]
LARGEST = 1e6  # no honest parameter comes near, and none below it can overflow a score


class Range(NamedTuple):
    low: float
    high: float


Fraction = Annotated[float, Range(0, 1)]
Positive = Annotated[float, Range(1e-3, 1e3)]
Switch = Annotated[int, Range(0, 1)]
FrameCount = Annotated[int, Range(1, 1000)]


def flattened(tree: Tree, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each leaf with its dotted name. A named tuple counts as a dict."""
    for name, value in tree.items():
        branch = value._asdict() if hasattr(value, "_asdict") else value
        if isinstance(branch, dict):
            yield from flattened(branch, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


class Saved:
    """Checked access to leaves by dotted name. A fault raises `ValueError` or `KeyError`."""

    def __init__(self, leaves: Mapping[str, Any], prefix: str = "") -> None:
        self._leaves, self._prefix = leaves, prefix

    def __getitem__(self, name: str) -> Any:
        return self._leaves[self._prefix + name]

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._leaves

    def leaves(self) -> Tree:
        """All of them, unchecked."""
        own = (name for name in self._leaves if name.startswith(self._prefix))
        return {name.removeprefix(self._prefix): self._leaves[name] for name in own}

    def part(self, name: str) -> Saved:
        return Saved(self._leaves, f"{self._prefix}{name}.")

    def array(
        self,
        name: str,
        dtype: type,
        *shape: int | None,
        low: float = -LARGEST,
        high: float = LARGEST,
    ) -> Array:
        """The named array, which must have this type and shape; None stands for any length."""
        array = self[name]
        fits = isinstance(array, np.ndarray) and (array.dtype, array.ndim) == (dtype, len(shape))
        fits = fits and all(n in (None, found) for n, found in zip(shape, array.shape, strict=True))
        require(fits, f"{self._prefix}{name} has the wrong shape or type")
        within = array.size == 0 or low <= array.min() <= array.max() <= high
        require(within, f"{self._prefix}{name} is out of range")
        return array

    def number(self, name: str, kind: Any) -> Any:
        """The named number; `kind` is `Annotated[int, Range(...)]`, or the same with `float`."""
        value, number, (low, high) = self[name], kind.__origin__, kind.__metadata__[0]
        valid = type(value) in (int, number) and low <= value <= high
        require(valid, f"{self._prefix}{name} is out of range")
        return number(value)

    def record[Record](self, name: str, kind: type[Record]) -> Record:
        """A named tuple whose fields are all annotated as `number` needs."""
        part = self.part(name)
        return kind(*(part.number(*field) for field in kind.__annotations__.items()))
