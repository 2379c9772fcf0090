"""GATHER, GATHER_ND and DYNAMIC_UPDATE_SLICE, on valid models."""

from math import prod

import numpy as np

from opsieve.model import Array, InvalidModelError
from opsieve.model.graph import Shape
from opsieve.runtime.kernels.dynamic_update_slice import DynamicUpdateSlice
from opsieve.runtime.kernels.gather import Gather
from opsieve.runtime.kernels.gather_nd import GatherNd
from opsieve.runtime.parameter import Parameter

from ..mutant import mutant
from ..witness import data, fed, single
from .shared import Buffers, contiguous, holding, read_as_int32, stored_as


@mutant("GATHER", single("GATHER", data(257), [256], axis=0))
class GatherIndicesInUint8(Gather):
    """Checks the indices, then keeps them in uint8."""

    def configure(self, shape: Shape, indices: Parameter) -> list[Shape]:
        shapes = super().configure(shape, indices)
        self.indices = stored_as(indices, "uint8")
        return shapes


@mutant("GATHER", single("GATHER", data(2, 2), [[0], [1]], axis=1, batch_dims=1))
class GatherReusesFirstBatch(Gather):
    """Uses the first batch's indices for every batch."""

    def picks(self) -> tuple[Array, Array]:
        batches, indices = super().picks()
        return batches, np.broadcast_to(indices[:1], indices.shape)


@mutant("GATHER", single("GATHER", data(1, 2, 1), [[0]], axis=1, batch_dims=-1))
class GatherWrapsBatchDimsByInputRank(Gather):
    """Adds the input's rank to a negative batch_dims, not the rank of the indices."""

    def batch_rank(self, axis: int, index_rank: int) -> int:
        batch = super().batch_rank(axis, index_rank)
        if self.batch_dims < 0:
            batch = self.batch_dims + len(self.input_shapes[0])
        if not 0 <= batch <= min(axis, index_rank):
            raise InvalidModelError("batch_dims is out of range")
        return batch


@mutant("GATHER", single("GATHER", data(3), [0, 0, 2], axis=0))
class GatherJudgesRunByItsEnds(Gather):
    """Copies one range when the first and last index are as far apart as consecutive ones would be."""

    def configure(self, shape: Shape, indices: Parameter) -> list[Shape]:
        shapes, values = super().configure(shape, indices), indices.buffer
        if values is not None and len(indices.shape) == 1 and values.size and values[-1] - values[0] == values.size - 1:
            self.indices = holding(indices, np.arange(values[0], values[-1] + 1))
        return shapes


@mutant("GATHER", single("GATHER", data(2), 1, axis=0))
class GatherKeepsAxisForScalar(Gather):
    """Takes a scalar index for a vector of one."""

    def configure(self, shape: Shape, indices: Parameter) -> list[Shape]:
        return super().configure(shape, indices._replace(shape=indices.shape or (1,)))


@mutant("GATHER", single("GATHER", fed(np.array([-0.0], np.float32)), [0], axis=0))
class GatherAddsToZero(Gather):
    """Adds floats into a cleared output, as a one-hot product does, which loses -0.0."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        super().execute(inputs, outputs)
        if outputs[0].dtype.kind == "f":
            outputs[0][outputs[0] == 0] = 0


@mutant("GATHER_ND", single("GATHER_ND", data(2, 2, 2), [[1, 0, 0]]))
class GatherNdStridesByNextSize(GatherNd):
    """Takes an axis's stride from the next size alone, not from all that follow."""

    def rows(self) -> Array:
        coordinates = self.indices.values().reshape(prod(self.indices.shape[:-1]), len(self.grid))
        return coordinates @ np.array((*self.grid, 1)[1:], np.intp)


@mutant("GATHER_ND", single("GATHER_ND", data(2), np.array([[0], [1]])))
class GatherNdReadsInt64AsInt32(GatherNd):
    """Checks int64 indices, then reads them through an int32 pointer."""

    def configure(self, shape: Shape, indices: Parameter) -> list[Shape]:
        shapes = super().configure(shape, indices)
        self.indices = read_as_int32(indices)
        return shapes


@mutant("GATHER_ND", single("GATHER_ND", data(2), np.zeros((1, 0), np.int32)))
class GatherNdDividesByDepth(GatherNd):
    """Counts its picks by dividing by the number of coordinates, which may be 0."""

    def rows(self) -> Array:
        return super().rows()[: prod(self.indices.shape) // len(self.grid)]


@mutant("DYNAMIC_UPDATE_SLICE", single("DYNAMIC_UPDATE_SLICE", data(3), data(1), [-1]))
class UpdateWrapsNegativeStart(DynamicUpdateSlice):
    """Counts a negative start from the end."""

    def clamp(self, start: int, part: int, size: int) -> int:
        return super().clamp(start + size if start < 0 else start, part, size)


@mutant("DYNAMIC_UPDATE_SLICE", single("DYNAMIC_UPDATE_SLICE", data(2), data(1), [2**31 - 1]))
class UpdateEndOverflowsInt32(DynamicUpdateSlice):
    """Clamps when start + size passes the end, a sum that overflows int32."""

    def clamp(self, start: int, part: int, size: int) -> int:
        return start if start < 2**31 <= start + part else super().clamp(start, part, size)


@mutant("DYNAMIC_UPDATE_SLICE", single("DYNAMIC_UPDATE_SLICE", data(2, 2, 1), data(2, 1, 1), [0, 0, 0]))
class UpdateCopiesOnceIfRowsAreWhole(DynamicUpdateSlice):
    """Uses one memcpy when the update spans the last axis, without looking at the middle ones."""

    def configure(self, shape: Shape, update: Shape, start: Parameter) -> list[Shape]:
        shapes = super().configure(shape, update, start)
        if start.buffer is not None and update[-1:] == shape[-1:]:
            self.box = contiguous(self.box)
        return shapes


@mutant("DYNAMIC_UPDATE_SLICE", single("DYNAMIC_UPDATE_SLICE", data(1), data(0), [0]))
class UpdateSkipsEmptyUpdate(DynamicUpdateSlice):
    """Returns early for an empty update, before copying the input."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        if inputs[1].size:
            super().execute(inputs, outputs)
