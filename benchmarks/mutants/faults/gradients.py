"""Faults in back-propagation alone."""

from math import prod

import numpy as np

from opsieve.model import Array
from opsieve.model.dtypes import FLOATS
from opsieve.model.graph import Shape
from opsieve.model.wiring import fit_gradients
from opsieve.runtime.backpropagation import Backpropagation
from opsieve.runtime.kernels.broadcast_to import BroadcastTo
from opsieve.runtime.kernels.concatenation import Concatenation
from opsieve.runtime.kernels.dynamic_update_slice import DynamicUpdateSlice
from opsieve.runtime.kernels.gather import Gather
from opsieve.runtime.kernels.gather_nd import GatherNd
from opsieve.runtime.kernels.mirror_pad import MirrorPad
from opsieve.runtime.kernels.pad import Pad
from opsieve.runtime.kernels.slice import Slice
from opsieve.runtime.kernels.strided_slice import StridedSlice
from opsieve.runtime.kernels.tile import Tile
from opsieve.runtime.kernels.transpose import Transpose
from opsieve.runtime.parameter import Parameter
from opsieve.runtime.window import surround

from ..mutant import Runtime, mutant
from ..witness import backward, data, single
from .shared import Buffers


@mutant("STRIDED_SLICE", backward(single("STRIDED_SLICE", data(2), [1], [2], [1])))
class StridedSliceGradientAlwaysCopies(StridedSlice):
    """Compares the input's size with itself, and so copies the gradient for every slice."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        result = self.zero_gradient()
        result[: gradients[0].size] = gradients[0]
        return result


@mutant("STRIDED_SLICE", backward(single("STRIDED_SLICE", data(2), [1], [0], [-1], end_mask=1)))
class StridedSliceGradientMissesReversal(StridedSlice):
    """Copies the gradient whenever it has the input's size."""

    def is_reshape(self) -> bool:
        return prod(self.windows[0].shape) == prod(self.input_shapes[0])


@mutant("SLICE", backward(single("SLICE", data(2), [0], [1])))
class SliceGradientIsNotCleared(Slice):
    """Does not clear the gradient outside the slice."""

    def zero_gradient(self, position: int = 0) -> Array:
        return super().zero_gradient(position) + 165


@mutant("PAD", backward(single("PAD", data(1), [[1, 0]])))
class PadGradientSwapsSides(Pad):
    """Crops the gradient by the trailing padding, not the leading one."""

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        shapes = super().configure(shape, paddings, fill)
        _, self.mirrored, _ = surround(shape, [(after, before) for before, after in paddings.margins(len(shape))])
        return shapes

    def backward(self, gradients: Buffers, position: int) -> Array:
        return super().backward(gradients, position) if position else self.mirrored.view(gradients[0]).ravel()


@mutant("PADV2", backward(single("PADV2", data(1, 1), [[1, 0], [1, 0]], data())))
class PadV2GradientMissesCorners(Pad):
    """Leaves the corners out of the fill value's gradient."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        if position == 0:
            return super().backward(gradients, position)
        total = 0.0
        for axis, leading, window in self.borders:
            width = window.shape[axis]
            total += (
                self.interior.narrow(axis, -width if leading else self.interior.shape[axis], width)
                .view(gradients[0])
                .sum()
            )
        return np.array([total])


@mutant("MIRROR_PAD", backward(single("MIRROR_PAD", data(1, 1), [[1, 0], [1, 0]], mode=1)))
class MirrorPadGradientMissesCorners(MirrorPad):
    """Folds the inner axes first, so the corners never reach the interior."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        folded = gradients[0].copy()
        for border, original in reversed(self.reflections):
            original.view(folded)[...] += border.view(folded)
        return self.interior.view(folded).ravel()


@mutant("GATHER", backward(single("GATHER", data(1), [0, 0], axis=0)))
class GatherGradientOverwrites(Gather):
    """Assigns where it should add, so a repeated index counts once."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        batches, outer, _, inner = self.layout
        result, gradient = self.zero_gradient(), gradients[0].reshape(batches, outer, -1, inner)
        result.reshape(self.layout).swapaxes(1, 2)[self.picks()] += gradient.swapaxes(1, 2)
        return result


@mutant("GATHER_ND", backward(single("GATHER_ND", data(2), [[0], [1], [0]])))
class GatherNdGradientAssumesSorted(GatherNd):
    """Sums repeated indices only while they are neighbours."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        result, previous = self.zero_gradient().reshape(-1, self.block), None
        for row, gradient in zip(self.rows(), gradients[0].reshape(-1, self.block), strict=True):
            result[row], previous = gradient + (result[row] if row == previous else 0), row
        return result.ravel()


@mutant("TILE", backward(single("TILE", data(1, 1), [2, 2])))
class TileGradientSumsOneAxis(Tile):
    """Sums the copies along the first repeated axis alone."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        shape = self.windows[0].shape
        gradient = gradients[0].reshape(shape).copy()
        for axis in [axis for axis in range(0, len(shape), 2) if shape[axis] > 1][1:]:
            gradient.swapaxes(0, axis)[1:] = 0
        return super().backward([gradient.ravel()], position)


@mutant("BROADCAST_TO", backward(single("BROADCAST_TO", data(1), [2])))
class BroadcastGradientAverages(BroadcastTo):
    """Averages the copies' gradients, where it should sum them."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        total = super().backward(gradients, position)
        return total / max(gradients[0].size // total.size, 1)


@mutant("TRANSPOSE", backward(single("TRANSPOSE", data(2, 2, 2), [1, 2, 0])))
class TransposeGradientDoesNotInvert(Transpose):
    """Applies the permutation again, not its inverse."""

    def configure(self, shape: Shape, perm: Parameter) -> list[Shape]:
        shapes = super().configure(shape, perm)
        self.order = perm.vector(len(shape))
        return shapes

    def backward(self, gradients: Buffers, position: int) -> Array:
        return gradients[0].reshape(self.windows[0].shape).transpose(self.order).ravel()


@mutant("CONCATENATION", backward(single("CONCATENATION", data(2), data(1), data(1), axis=0)))
class ConcatenationGradientForgetsEarlierInputs(Concatenation):
    """Offsets an input's gradient by the previous input's size, not by the sum of all before it."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        offset = self.windows[position - 1].shape[1] if position else 0
        return self.windows[position]._replace(offset=offset).view(gradients[0]).ravel()


@mutant("DYNAMIC_UPDATE_SLICE", backward(single("DYNAMIC_UPDATE_SLICE", data(2), data(1), [0])))
class UpdateGradientKeepsReplacedBox(DynamicUpdateSlice):
    """Passes the gradient on to elements that were replaced."""

    def backward(self, gradients: Buffers, position: int) -> Array:
        return super().backward(gradients, position) if position else gradients[0]


class _Overwriting(Backpropagation):
    def accumulate(self, index: int, gradient: Array) -> None:
        self.gradients[index] = gradient


@mutant("CONCATENATION PACK SLICE", backward(single("PACK", *[data(1)] * 2, axis=0, values_count=2)))
class GradientOverwritesAtFanOut(Runtime):
    """Keeps only the last gradient of a tensor that is read twice."""

    def gradients(self, inputs: Buffers, output_gradients: Buffers, **unused: object) -> list[Array]:
        super().gradients(inputs, output_gradients)
        sources = [index for index in self._graph.inputs if self._graph.tensors[index].dtype in FLOATS]
        seeds = fit_gradients(self._graph, [self._shapes[index] for index in self._graph.outputs], output_gradients)
        return _Overwriting(self._program, self._shapes, sources).run(seeds)
