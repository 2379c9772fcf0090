"""The address arithmetic that the kernels share."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from ..model.graph import Array, Shape


class Window(NamedTuple):
    """Some elements of a flat buffer: element (i, j, ...) lies at offset + i * strides[0] + j * strides[1] + ..."""

    offset: int
    shape: Shape
    strides: tuple[int, ...]  # in elements; negative to walk backwards, 0 to repeat

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "Window":
        strides = [1] * len(shape)
        for axis in range(len(shape) - 1, 0, -1):
            strides[axis - 1] = strides[axis] * shape[axis]
        return cls(0, tuple(shape), tuple(strides))

    def narrow(self, axis: int, first: int, count: int, step: int = 1) -> "Window":
        """Keep `count` positions of one axis."""
        offset, shape, strides = self
        stride = strides[axis] * step if count > 1 else strides[axis]  # a step never taken may be of any size
        return Window(
            offset + first * strides[axis],
            (*shape[:axis], count, *shape[axis + 1 :]),
            (*strides[:axis], stride, *strides[axis + 1 :]),
        )

    def box(self, corner: Iterable[int], shape: Iterable[int]) -> "Window":
        shift = sum(first * stride for first, stride in zip(corner, self.strides, strict=True))
        return Window(self.offset + shift, tuple(shape), self.strides)

    def permute(self, order: Sequence[int]) -> "Window":
        return Window(self.offset, tuple(self.shape[a] for a in order), tuple(self.strides[a] for a in order))

    def view(self, buffer: Array) -> Array:
        """The elements themselves, not a copy. NumPy refuses a window that leaves the buffer."""
        if 0 in self.shape:
            return np.empty(self.shape, buffer.dtype)
        item = buffer.itemsize
        return np.ndarray(self.shape, buffer.dtype, buffer, self.offset * item, [s * item for s in self.strides])


def pieces(shape: Shape, axis: int, sizes: Sequence[int]) -> list[Window]:
    """Consecutive pieces of one axis, each as a matrix: a row is what lies together in memory."""
    rows, inner, windows, first = prod(shape[:axis]), prod(shape[axis + 1 :]), [], 0
    for size in sizes:
        windows.append(Window(first * inner, (rows, size * inner), (shape[axis] * inner, 1)))
        first += size
    return windows


class Border(NamedTuple):
    """The padding on one side of one axis. It spans the interior of earlier axes, and the whole of later ones."""

    axis: int
    leading: bool
    window: Window


def surround(shape: Shape, margins: Sequence[tuple[int, int]]) -> tuple[Shape, Window, list[Border]]:
    """A padded shape, its interior, and the borders that cover the rest exactly once."""
    padded = tuple(before + size + after for size, (before, after) in zip(shape, margins, strict=True))
    interior, borders = Window.whole(padded), []
    for axis, (size, (before, after)) in enumerate(zip(shape, margins, strict=True)):
        if before:
            borders.append(Border(axis, True, interior.narrow(axis, 0, before)))
        if after:
            borders.append(Border(axis, False, interior.narrow(axis, before + size, after)))
        interior = interior.narrow(axis, before, size)
    return padded, interior, borders
