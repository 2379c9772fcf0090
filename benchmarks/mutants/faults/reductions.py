"""The geometry of reductions, ARG_MAX and ARG_MIN: axes and indices."""

from math import prod

import numpy as np

from opsieve.model import Array
from opsieve.model.graph import Shape
from opsieve.runtime.kernels.arg_max import ArgMax, ArgMin
from opsieve.runtime.kernels.reduce import Mean, ReduceMax, ReduceMin, ReduceProd, Sum
from opsieve.runtime.parameter import Parameter

from ..mutant import mutant
from ..witness import INT32, data, fed, floats, ramp, single, typed
from .shared import read_as_int32

INDICES = {"like": typed("int32"), "output_type": INT32}


@mutant("SUM", single("SUM", data(2), np.zeros(0, np.int32)))
class SumReducesAllForNoAxes(Sum):
    """Takes an empty list for every axis."""

    def resolved(self, named: list[int], rank: int) -> tuple[int, ...]:
        return super().resolved(named or list(range(rank)), rank)


@mutant("SUM", single("SUM", data(2, 2, 2), [0, 2]))
class SumTakesAxesForAdjacent(Sum):
    """Views the data as outer, reduced and inner, though an axis that is kept may lie between the reduced ones."""

    def plain(self, x: Array) -> Array:
        if not (self.axes and x.size):
            return super().plain(x)
        return np.asarray(x.reshape(prod(x.shape[: min(self.axes)]), self.count, -1).sum(1, x.dtype))


@mutant("SUM", single("SUM", data(2, 2), fed([0], [1])))
class SumKeepsFirstAxes(Sum):
    """Reads run-time axes once."""

    first: list[int] | None = None

    def resolved(self, named: list[int], rank: int) -> tuple[int, ...]:
        self.first = self.first or named
        return super().resolved(self.first, rank)


@mutant("MEAN", single("MEAN", data(2), [0, 0]))
class MeanCountsRepeatedAxisTwice(Mean):
    """Sums over an axis that is named twice once, but divides by its size twice."""

    def configure(self, shape: Shape, axis: Parameter) -> list[Shape]:
        shapes = super().configure(shape, axis)
        if self.axes:
            self.count = prod(shape[each] for each in axis.values())
        return shapes


@mutant("MEAN", single("MEAN", data(1, 2, 2, 1), [1, 2]))
class MeanOfImageAlwaysKeepsDims(Mean):
    """Runs the mean over height and width as a pool, whose output has four axes whatever keep_dims says."""

    def configure(self, shape: Shape, axis: Parameter) -> list[Shape]:
        shapes = super().configure(shape, axis)
        return [(shape[0], 1, 1, shape[3])] if (len(shape), sorted(self.axes)) == (4, [1, 2]) else shapes


@mutant("REDUCE_MAX", single("REDUCE_MAX", data(9), [0]))
class ReduceMaxDropsTail(ReduceMax):
    """Reduces the last axis eight elements at a time if it has that many, and forgets the rest."""

    def plain(self, x: Array) -> Array:
        return super().plain(x[..., : x.shape[-1] // 8 * 8 or None] if x.ndim - 1 in self.axes else x)


@mutant("REDUCE_MIN", single("REDUCE_MIN", data(2, 2, 2), [-2]))
class ReduceMinWrapsEveryAxisToLast(ReduceMin):
    """Takes every negative axis for -1."""

    def resolved(self, named: list[int], rank: int) -> tuple[int, ...]:
        super().resolved(named, rank)
        return super().resolved([max(axis, -1) for axis in named], rank)


@mutant("REDUCE_PROD", single("REDUCE_PROD", data(0), [0]))
class ProdOfNothingIsZero(ReduceProd):
    """Clears the output and returns when the input is empty."""

    def plain(self, x: Array) -> Array:
        return super().plain(x) if x.size else np.zeros_like(super().plain(x))


@mutant("REDUCE_PROD", single("REDUCE_PROD", data(2, 2), np.array([0, 1], np.int64)))
class ProdReadsAxesAsInt32(ReduceProd):
    """Reads int64 axes through an int32 pointer."""

    def configure(self, shape: Shape, axis: Parameter) -> list[Shape]:
        return super().configure(shape, read_as_int32(axis))


@mutant("ARG_MAX", single("ARG_MAX", fed(floats([1, 1])), 0, **INDICES))
class ArgMaxTakesLastOfTies(ArgMax):
    """Compares with >=."""

    def plain(self, x: Array) -> Array:
        return np.asarray(x.shape[self.axis] - 1 - super().plain(np.flip(x, self.axis)))


@mutant("ARG_MIN", single("ARG_MIN", fed(floats([2, 1, 2, 2, 1, 2, 2, 2])), 0, **INDICES))
class ArgMinBreaksTiesByLane(ArgMin):
    """Searches the last axis in four lanes, and of equal elements takes the lowest lane's, not the first."""

    def plain(self, x: Array) -> Array:
        if self.axis != x.ndim - 1:
            return super().plain(x)
        order = np.argsort(np.arange(x.shape[-1]) % 4, kind="stable")
        return np.asarray(order[super().plain(x[..., order])])


@mutant("ARG_MIN", single("ARG_MIN", fed(-ramp(257)), 0, **INDICES))
class ArgMinKeepsIndexInByte(ArgMin):
    """Keeps the best index in eight bits."""

    def plain(self, x: Array) -> Array:
        return np.asarray(super().plain(x) % 256)
