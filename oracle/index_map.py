"""Index maps. The output of an operator that only moves data is defined by where each element comes from."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ..model.graph import Array, Shape

FILL = -1  # in an index map: no input element, but zero, or the zero point when quantized


class Output:
    """An output's shape, and its source: from output coordinates to `Call.element` numbers or FILL.

    The source gets one array per axis, and they broadcast, so it is written as if for one element.
    It is never called for an empty output.
    """

    def __init__(self, shape: Shape, source: Callable[[Sequence[Array]], Array]) -> None:
        self.shape, self.source = shape, source
        self._numbers: Array | None = None

    def index_map(self) -> Array:
        """Computed once, since it serves for any data."""
        if self._numbers is None:
            self._numbers = self._compute()
        return self._numbers

    def _compute(self) -> Array:
        shape = self.shape
        if 0 in shape:
            return np.empty(shape, np.int64)
        numbers = self.source([_axis(size, len(shape) - 1 - axis) for axis, size in enumerate(shape)])
        return numbers if numbers.shape == shape else np.broadcast_to(numbers, shape)


def in_order(shape: Shape) -> Output:
    """The elements of the first operand as they come, in another shape."""
    return Output(shape, lambda at: flat_index(at, shape))


def flat_index(coordinates: Sequence[Array], shape: Sequence[Array | int]) -> Array:
    """In row-major order. A size may differ from element to element."""
    number: Array | int = 0
    for size, i in zip(shape, coordinates, strict=True):
        number = number * size + i
    return np.asarray(number)


def is_inside(coordinates: Sequence[Array], shape: Shape) -> Array | bool:
    inside: Array | bool = True
    for i, size in zip(coordinates, shape, strict=True):
        inside = inside & (i >= 0) & (i < size)
    return inside


def _axis(size: int, later_axes: int) -> Array:
    return _short_axis(size, later_axes) if size < 64 else np.arange(size).reshape(size, *[1] * later_axes)


@lru_cache(maxsize=1024)
def _short_axis(size: int, later_axes: int) -> Array:
    coordinates = np.arange(size).reshape(size, *[1] * later_axes)
    coordinates.flags.writeable = False
    return coordinates
