"""The comparisons, and the other kernels that combine one element of each operand."""

import numpy as np

from opsieve.model import Array
from opsieve.runtime.arithmetic.base import scale_of, zero_of
from opsieve.runtime.kernels.add_n import AddN
from opsieve.runtime.kernels.comparison import (
    Equal,
    Greater,
    GreaterEqual,
    Less,
    LessEqual,
    LogicalAnd,
    LogicalOr,
    NotEqual,
)
from opsieve.runtime.kernels.floor_div import FloorDiv, FloorMod
from opsieve.runtime.kernels.prelu import Prelu
from opsieve.runtime.kernels.select import SelectV2
from opsieve.runtime.kernels.squared_difference import SquaredDifference

from ..mutant import mutant
from ..witness import data, fed, floats, quantized, single, typed, weights

BOOL = typed("bool")


@mutant("SQUARED_DIFFERENCE", single("SQUARED_DIFFERENCE", fed(floats([10001])), floats([10000])))
class SquaredDifferenceExpandsSquare(SquaredDifference):
    """Computes x^2 - 2xy + y^2 in float32, which cancels when the operands are close."""

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(x * x - 2 * x * y + y * y) if x.dtype == np.float32 else super().plain(x, y)


@mutant("FLOOR_DIV", single("FLOOR_DIV", fed([2**24 + 1]), [1]))
class FloorDivTakesIntegersThroughFloat(FloorDiv):
    """Divides integers as float32, which has only 24 bits for them."""

    def plain(self, x: Array, y: Array) -> Array:
        quotient = super().plain(x.astype(np.float32), y.astype(np.float32))
        return quotient if x.dtype == np.float32 else quotient.astype(np.int64)


@mutant("FLOOR_MOD", single("FLOOR_MOD", fed([-4]), [2]))
class FloorModCorrectsZeroRemainder(FloorMod):
    """Adds the divisor whenever the operands' signs differ, even to a remainder of 0."""

    def plain(self, x: Array, y: Array) -> Array:
        return np.where(np.sign(x) * np.sign(y) < 0, np.fmod(x, y) + y, np.fmod(x, y))


@mutant("PRELU", single("PRELU", quantized([-4]), weights([6], zero_point=5)))
class PreluIgnoresSlopeZeroPoint(Prelu):
    """Takes quantized slopes for symmetric weights."""

    def quantized(self, x: Array, y: Array) -> Array:
        return super().quantized(x, y + zero_of(self.data[1]))


@mutant("ADD_N", single("ADD_N", data(1), data(1), data(1), data(1), data(1)))
class AddNOverwritesEarlierPasses(AddN):
    """Adds four inputs in each pass, and stores each pass's sum over the one before."""

    def plain(self, *terms: Array) -> Array:
        return super().plain(*terms[(len(terms) - 1) // 4 * 4 :])


@mutant("SELECT_V2", single("SELECT_V2", np.array([True, False]), data(2, 2), floats([[0, 0], [0, 0]])))
class SelectPicksRowsByVector(SelectV2):
    """Lays a vector of conditions along the first axis where it fits, as the older SELECT does."""

    def plain(self, condition: Array, x: Array, y: Array) -> Array:
        if x.shape == y.shape and condition.shape == x.shape[:1]:
            condition = condition.reshape(condition.shape + (1,) * (x.ndim - 1))
        return super().plain(condition, x, y)


@mutant("EQUAL", single("EQUAL", quantized([1]), quantized([1], zero_point=5), like=BOOL))
class EqualComparesStoredValues(Equal):
    """Compares the stored values when the scales are equal, though the zero points may differ."""

    def quantized(self, x: Array, y: Array) -> Array:
        first, second = self.data
        if scale_of(first) != scale_of(second):
            return super().quantized(x, y)
        return self.plain(x + zero_of(first), y + zero_of(second))


@mutant("NOT_EQUAL", single("NOT_EQUAL", fed(floats([-0.0])), floats([0]), like=BOOL))
class NotEqualComparesBits(NotEqual):
    """Shares the int32 kernel with float32, so -0.0 differs from 0.0 and a NaN equals itself."""

    def plain(self, x: Array, y: Array) -> Array:
        return super().plain(x.view(np.int32), y.view(np.int32)) if x.dtype == np.float32 else super().plain(x, y)


@mutant("LESS", single("LESS", fed([-(2**31)]), [1], like=BOOL))
class LessTakesSignOfDifference(Less):
    """Tests the sign of two integers' difference, which may overflow."""

    def plain(self, x: Array, y: Array) -> Array:
        return super().plain(x, y) if x.dtype == np.float32 else np.asarray(x - y < 0)


@mutant("LESS_EQUAL", single("LESS_EQUAL", fed(floats([np.nan])), floats([0]), like=BOOL))
class LessEqualNegatesGreater(LessEqual):
    """Negates GREATER, and so holds of a NaN."""

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(~(x > y))


@mutant("GREATER", single("GREATER", fed(np.array([2**31])), np.array([0]), like=BOOL))
class GreaterComparesLowHalvesSigned(Greater):
    """Compares int64 operands in two halves, and takes the low halves for signed too."""

    def plain(self, x: Array, y: Array) -> Array:
        if self.data[0].dtype != "int64":
            return super().plain(x, y)
        return np.where(x >> 32 == y >> 32, x.astype(np.int32) > y.astype(np.int32), x > y)


@mutant("GREATER_EQUAL", single("GREATER_EQUAL", data(1), data(2), like=BOOL))
class GreaterEqualMirrorsToLess(GreaterEqual):
    """Moves a first operand of one element to the second place, and then calls LESS rather than LESS_EQUAL."""

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(y < x) if x.size == 1 < y.size else super().plain(x, y)


@mutant("LOGICAL_AND", single("LOGICAL_AND", fed(np.ones((2, 2), bool)), np.array([[True], [False]])))
class AndTakesColumnForScalar(LogicalAnd):
    """Reads only the first element of a second operand that is stretched along the last axis."""

    def plain(self, x: Array, y: Array) -> Array:
        is_column = y.shape[-1:] == (1,) and x.shape[-1:] > (1,)
        return super().plain(x, np.full_like(y, y.flat[0]) if is_column else y)


@mutant("LOGICAL_OR", single("LOGICAL_OR", fed(np.zeros(17, bool)), np.ones(17, bool)))
class OrHasAndInItsTail(LogicalOr):
    """Follows its loop over sixteen elements at a time with a tail that was copied from LOGICAL_AND."""

    def plain(self, x: Array, y: Array) -> Array:
        if x.shape != y.shape or x.size < 16:
            return super().plain(x, y)
        return np.where(np.arange(x.size) < x.size - x.size % 16, (x | y).ravel(), (x & y).ravel())
