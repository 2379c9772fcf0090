"""The geometry of ADD, SUB, MUL, DIV, MAXIMUM and MINIMUM: which elements meet."""

from itertools import zip_longest
from math import prod

import numpy as np

from opsieve.model import Array
from opsieve.model.graph import Shape
from opsieve.runtime.kernels.binary import Add, Div, Maximum, Minimum, Mul, Sub

from ..mutant import mutant
from ..witness import data, single
from .shared import without_tail


@mutant("ADD", single("ADD", data(2, 2), data(2, 1)))
class AddCyclesThroughSmallerOperand(Add):
    """Repeats the second operand like a bias whenever the first has the output's shape."""

    def plain(self, x: Array, y: Array) -> Array:
        return super().plain(x, np.resize(y, x.shape) if x.shape == np.broadcast(x, y).shape else y)


@mutant("ADD", single("ADD", data(2, 1), data(1, 2)))
class AddComparesElementCounts(Add):
    """Skips broadcasting when the operands have equally many elements."""

    def plain(self, x: Array, y: Array) -> Array:
        if x.size != y.size:
            return super().plain(x, y)
        return np.resize(super().plain(x.ravel(), y.ravel()), np.broadcast(x, y).shape)


@mutant("SUB", single("SUB", data(1), data(2)))
class SubSwapsOneElementOperand(Sub):
    """Moves a first operand of one element to the second place, as if it were adding."""

    def plain(self, x: Array, y: Array) -> Array:
        return super().plain(y, x) if x.size == 1 < y.size else super().plain(x, y)


@mutant("MUL", single("MUL", data(2, 2), data(2)))
class MulMatchesVectorToFirstAxis(Mul):
    """Lays a vector along the first axis that has its length, and not along the last."""

    def plain(self, x: Array, y: Array) -> Array:
        if y.ndim == 1 and x.shape[-1:] == y.shape:
            y = y.reshape(y.size, *[1] * (x.ndim - 1 - x.shape.index(y.size)))
        return super().plain(x, y)


@mutant("MUL", single("MUL", data(2, 1, 1, 1, 1), data(2)))
class MulBroadcastsFourAxes(Mul):
    """Has four nested loops for broadcasting, and repeats their result along any further axis."""

    def plain(self, x: Array, y: Array) -> Array:
        result = super().plain(x, y)
        return result if x.shape == y.shape else np.broadcast_to(result[(slice(1),) * (result.ndim - 4)], result.shape)


@mutant("DIV", single("DIV", data(2, 2, 1), data(2, 1, 1)))
class DivStretchesBeyondMiddleAxis(Div):
    """Gives a stretched middle axis of the divisor a stride of 0, and then multiplies that into the outer strides."""

    def plain(self, x: Array, y: Array) -> Array:
        inner = [axis for axis in range(2, min(x.ndim, y.ndim)) if y.shape[-axis] == 1 < x.shape[-axis]]
        if inner:
            y = np.broadcast_to(y[(slice(1),) * (y.ndim - inner[0])], y.shape)
        return super().plain(x, y)


@mutant("MAXIMUM", single("MAXIMUM", data(0), data(1)))
class MaximumStretchesEmptyAxis(Maximum):
    """Gives each axis the larger of the two sizes, so 0 against 1 makes 1."""

    def configure(self, x: Shape, y: Shape) -> list[Shape]:
        super().configure(x, y)
        return [tuple(map(max, zip_longest(x[::-1], y[::-1], fillvalue=1)))[::-1]]


@mutant("MAXIMUM", single("MAXIMUM", data(17), data(17)))
class MaximumDropsTail(Maximum):
    """Takes operands of one shape sixteen elements at a time if there are that many, and forgets the rest."""

    def plain(self, x: Array, y: Array) -> Array:
        result = super().plain(x, y)
        return without_tail(result.ravel(), 16) if x.shape == y.shape else result


@mutant("MINIMUM", single("MINIMUM", data(2), data(1, 1)))
class MinimumTakesOneElementForScalar(Minimum):
    """Gives the first operand's shape when the second has one element, though that may have more axes."""

    def configure(self, x: Shape, y: Shape) -> list[Shape]:
        return [x] if prod(y) == 1 else super().configure(x, y)
