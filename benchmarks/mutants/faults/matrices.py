"""The geometry of FULLY_CONNECTED and BATCH_MATMUL: rows, tails, tiles, transposes and batches."""

from math import prod
from typing import Any

import numpy as np

from opsieve.model import Array
from opsieve.model.graph import Shape
from opsieve.runtime.kernels.batch_matmul import BatchMatMul
from opsieve.runtime.kernels.fully_connected import FullyConnected

from ..mutant import mutant
from ..witness import data, quantized, ramp, single, weights
from .shared import without_tail


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", quantized([[1], [2]], "int16"), weights([[1]])))
class FullyConnectedInt16DoesFirstRowOnly(FullyConnected):
    """Has only a matrix-vector kernel for int16, and leaves the other rows 0."""

    def quantized(self, *operands: Any) -> Array:
        result = super().quantized(*operands)
        if self.output.dtype == "int16":
            result[1:] = 0
        return result


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 17), ramp(1, 17)))
class FullyConnectedDropsDepthTail(FullyConnected):
    """Takes the depth sixteen at a time if there is that much, and forgets the rest."""

    def products(self, x: Array, weights: Array) -> Array:
        return super().products(x, without_tail(weights, 16))


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 129), ramp(1, 129)))
class FullyConnectedKeepsLastTile(FullyConnected):
    """Splits the depth into tiles of 128, and each overwrites the sums of the one before."""

    def products(self, x: Array, weights: Array) -> Array:
        start = (weights.shape[1] - 1) // 128 * 128
        return super().products(x.reshape(-1, weights.shape[1])[:, start:], weights[:, start:])


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 2, 2), ramp(1, 4)))
class FullyConnectedCountsRowsByLastAxis(FullyConnected):
    """Takes the input's last axis for the depth when it counts the rows."""

    def configure(self, shape: Shape, weights: Shape, bias: Shape | None = None) -> list[Shape]:
        shapes = super().configure(shape, weights, bias)
        return shapes if self.options["keep_num_dims"] else [(prod(shape[:-1]), weights[0])]


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", data(2, 3), data(2, 1), adj_x=True))
class MatMulReshapesForAdjX(BatchMatMul):
    """Swaps the first operand's sizes for adj_x, but not its elements."""

    def plain(self, x: Array, y: Array) -> Array:
        return super().plain(x.reshape(x.swapaxes(-1, -2).shape).swapaxes(-1, -2) if self.adj_x else x, y)


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", data(1, 2), data(2, 2), adj_y=True))
class MatMulInfersAdjYFromShapes(BatchMatMul):
    """Transposes the second operand only if the shapes demand it, so never a square one."""

    def configure(self, x: Shape, y: Shape) -> list[Shape]:
        shapes = super().configure(x, y)
        self.adj_y = self.adj_y and y[-1] != y[-2]
        return shapes


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", data(1, 2), data(3, 1), adj_x=True, adj_y=True))
class MatMulOfTwoAdjointsStaysTransposed(BatchMatMul):
    """With both flags, multiplies the operands in reverse order, and forgets to transpose the product."""

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(y @ x) if self.adj_x and self.adj_y else super().plain(x, y)


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", data(2, 2, 1, 1), data(2, 1, 1, 1)))
class MatMulCyclesThroughBatches(BatchMatMul):
    """Broadcasts by taking the flat batch index modulo each operand's count."""

    def plain(self, x: Array, y: Array) -> Array:
        batches = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
        return super().plain(*(np.resize(each, batches + each.shape[-2:]) for each in (x, y)))
