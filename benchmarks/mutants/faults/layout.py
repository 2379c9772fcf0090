"""Operators that reorder, repeat or relabel, on valid models."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from opsieve.model import InvalidModelError
from opsieve.model.graph import Shape
from opsieve.runtime.kernels.broadcast_to import BroadcastTo
from opsieve.runtime.kernels.expand_dims import ExpandDims
from opsieve.runtime.kernels.reshape import Reshape
from opsieve.runtime.kernels.reverse_v2 import ReverseV2
from opsieve.runtime.kernels.space_to_depth import DepthToSpace, SpaceToDepth
from opsieve.runtime.kernels.squeeze import Squeeze
from opsieve.runtime.kernels.tile import Tile
from opsieve.runtime.kernels.transpose import Transpose
from opsieve.runtime.parameter import Parameter
from opsieve.runtime.window import Window

from ..mutant import mutant
from ..witness import data, single
from .shared import Buffers, holding


@mutant("TRANSPOSE", single("TRANSPOSE", data(2, 2, 2), [1, 2, 0]))
class TransposeInvertsPermutation(Transpose):
    """Gives the right shape, but moves the data by the inverse permutation."""

    def configure(self, shape: Shape, perm: Parameter) -> list[Shape]:
        shapes = super().configure(shape, perm)
        self.windows = [Window.whole(shape).permute(np.argsort(np.mod(perm.vector(len(shape)), len(shape))).tolist())]
        return shapes


@mutant("TRANSPOSE", single("TRANSPOSE", data(2, 2), [1, 0]))
class TransposeCopiesWhenShapesMatch(Transpose):
    """Takes an unchanged shape for the identity."""

    def configure(self, shape: Shape, perm: Parameter) -> list[Shape]:
        shapes = super().configure(shape, perm)
        if shapes == [shape]:
            self.windows = [Window.whole(shape)]
        return shapes


@mutant("TRANSPOSE", single("TRANSPOSE", data(5, 5), [1, 0]))
class TransposeMissesTileCorner(Transpose):
    """Transposes a matrix of four-byte elements in 4x4 tiles, and both tails, but not the corner that they share."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        before, (_, shape, strides) = outputs[0].copy(), self.windows[0]
        super().execute(inputs, outputs)
        if len(shape) == 2 and strides[0] == 1 and min(shape) >= 4 and inputs[0].itemsize == 4:
            corner = np.s_[shape[0] // 4 * 4 :, shape[1] // 4 * 4 :]
            outputs[0].reshape(shape)[corner] = before.reshape(shape)[corner]


@mutant("TRANSPOSE", single("TRANSPOSE", data(2, 1, 3), [-1, 1, 0]))
class TransposeDropsUnitAxesUnwrapped(Transpose):
    """Drops unit axes before wrapping negative entries, and then sorts by the unwrapped ones."""

    def configure(self, shape: Shape, perm: Parameter) -> list[Shape]:
        shapes = super().configure(shape, perm)
        if 1 in shape:
            order = np.argsort(np.argsort([axis for axis in perm.vector(len(shape)) if shape[axis] != 1]))
            self.windows = [Window.whole([size for size in shape if size != 1]).permute(order.tolist())]
        return shapes


@mutant("TRANSPOSE", single("TRANSPOSE", data(2, 2, 2, 2, 2), [4, 3, 2, 1, 0]))
class TransposeHasFourLoops(Transpose):
    """Merges axes that stay neighbours, but has loops for only four of what remains."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        _, shape, strides = self.windows[0]
        axes = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size > 1]
        breaks = sum(outer != size * stride for (_, outer), (size, stride) in pairwise(axes))
        done = outputs[0].size // axes[0][0] if breaks >= 4 else None
        outputs[0][:done] = self.windows[0].view(inputs[0]).ravel()[:done]


@mutant("REVERSE_V2", single("REVERSE_V2", data(2, 2, 2), [0, 2]))
class ReverseAssumesAdjacentAxes(ReverseV2):
    """Reverses every axis from the lowest listed to the highest."""

    def distinct_axes(self, axes: Sequence[int], rank: int, name: str) -> list[int]:
        listed = super().distinct_axes(axes, rank, name)
        return list(range(min(listed), max(listed) + 1)) if listed else []


@mutant("REVERSE_V2", single("REVERSE_V2", data(2), np.zeros(0, np.int32)))
class ReverseTakesNoAxesAsAll(ReverseV2):
    """Takes an empty list for all axes, as NumPy takes None."""

    def distinct_axes(self, axes: Sequence[int], rank: int, name: str) -> list[int]:
        return super().distinct_axes(axes, rank, name) or list(range(rank))


@mutant("REVERSE_V2", single("REVERSE_V2", data(32, dtype="uint8"), [0]))
class ReverseStaysInsideLanes(ReverseV2):
    """Reverses 32 bytes with a shuffle that does not cross the two 16-byte lanes."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        super().execute(inputs, outputs)
        _, shape, strides = self.windows[0]
        if inputs[0].itemsize == 1 and shape and shape[-1] >= 32 and strides[-1] == -1:
            rows = outputs[0].reshape(-1, shape[-1])
            rows[:, :32] = np.roll(rows[:, :32], 16, axis=1)


@mutant("TILE", single("TILE", data(2), [2]))
class TileRepeatsElements(Tile):
    """Repeats each element along the last axis, not the whole row."""

    def configure(self, shape: Shape, multiples: Parameter) -> list[Shape]:
        shapes, last = super().configure(shape, multiples), 2 * len(shape) - 1
        if shape:
            self.windows = [self.windows[0].permute([*range(last - 1), last, last - 1])]
        return shapes


@mutant("TILE", single("TILE", data(1), [0]))
class TileTakesZeroAsOne(Tile):
    """Always makes the first copy, even for a multiple of 0."""

    def configure(self, shape: Shape, multiples: Parameter) -> list[Shape]:
        counts = multiples.vector(len(shape), at_least=0)
        return super().configure(shape, holding(multiples, np.maximum(counts, 1).astype(np.int64)))


@mutant("TILE", single("TILE", data(1), [7]))
class TileDropsCopiesAfterDoubling(Tile):
    """Doubles the row while it fits, then adds at most two more copies."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        window = self.windows[0]
        axis = len(window.shape) - 2
        if axis < 0:
            super().execute(inputs, outputs)
            return
        done = 2 ** (window.shape[axis].bit_length() - 1) + 2
        outputs[0].reshape(window.shape)[..., :done, :] = window.view(inputs[0])[..., :done, :]


@mutant("BROADCAST_TO", single("BROADCAST_TO", data(2, 1, 2), [2, 2, 2]))
class BroadcastRepeatsWholeInput(BroadcastTo):
    """Repeats the whole input when the last axis is unchanged, whatever the middle ones do."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        if self.input_shapes[0][-1:] == self.windows[0].shape[-1:]:
            outputs[0][:] = np.resize(inputs[0], outputs[0].size)
        else:
            super().execute(inputs, outputs)


@mutant("BROADCAST_TO", single("BROADCAST_TO", data(1), [0]))
class BroadcastTakesLargerSize(BroadcastTo):
    """Takes the larger of two sizes, so that 1 is not broadcast to 0."""

    def configure(self, shape: Shape, target: Parameter) -> list[Shape]:
        (sizes,) = super().configure(shape, target)
        aligned = (0,) * (len(sizes) - len(shape)) + shape
        return super().configure(shape, holding(target, np.maximum(sizes, aligned).astype(np.int64)))


@mutant("SPACE_TO_DEPTH", single("SPACE_TO_DEPTH", data(1, 2, 2, 2), block_size=2))
class SpaceToDepthPutsChannelsFirst(SpaceToDepth):
    """Orders the output's depth by channel first, as PyTorch does."""

    def configure(self, shape: Shape) -> list[Shape]:
        shapes = super().configure(shape)
        self.windows = [self.windows[0].permute((0, 1, 2, 5, 3, 4))]
        return shapes


@mutant("DEPTH_TO_SPACE", single("DEPTH_TO_SPACE", data(1, 1, 1, 9), block_size=3))
class DepthToSpaceAssumesBlockOfTwo(DepthToSpace):
    """Steps between the rows of a block as if it were two wide."""

    def configure(self, shape: Shape) -> list[Shape]:
        shapes, window = super().configure(shape), self.windows[0]
        batch, row, _, *rest = window.strides
        self.windows = [window._replace(strides=(batch, row, 2 * window.shape[-1], *rest))]
        return shapes


@mutant("DEPTH_TO_SPACE", single("DEPTH_TO_SPACE", data(2, 1, 2, 4), block_size=2))
class DepthToSpaceAssumesSquareImage(DepthToSpace):
    """Steps between wide images as if they were as wide as they are high."""

    def configure(self, shape: Shape) -> list[Shape]:
        shapes, window = super().configure(shape), self.windows[0]
        _, rows, columns, depth = shape
        self.windows = [window._replace(strides=(rows * min(rows, columns) * depth, *window.strides[1:]))]
        return shapes


@mutant("RESHAPE", single("RESHAPE", data(5, dtype="int8"), [1, 5]))
class ReshapeCopiesWholeWords(Reshape):
    """Copies four bytes at a time once there are more than four, and forgets the tail."""

    in_place = False

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        done = inputs[0].nbytes // 4 * 4 // inputs[0].itemsize or None
        outputs[0][:done] = inputs[0][:done]


@mutant("RESHAPE", single("RESHAPE", data(2, 0), [0, 2]))
class ReshapeTakesZeroAsKeep(Reshape):
    """Takes a 0 in the shape for the input's size there, as ONNX does."""

    def requested(self, shape: Shape, target: Parameter | None) -> list[int]:
        sizes = super().requested(shape, target)
        return [shape[axis] if size == 0 and axis < len(shape) else size for axis, size in enumerate(sizes)]


@mutant("RESHAPE", single("RESHAPE", data(2), [1, 2], new_shape=(2, 1)))
class ReshapePrefersOption(Reshape):
    """Prefers `new_shape` to the shape input."""

    def requested(self, shape: Shape, target: Parameter | None) -> list[int]:
        return super().requested(shape, None if self.new_shape else target)


@mutant("SQUEEZE", single("SQUEEZE", data(1, 1), squeeze_dims=(0,)))
class SqueezeIgnoresList(Squeeze):
    """Checks the listed axes, but drops every unit axis."""

    def configure(self, shape: Shape) -> list[Shape]:
        return [tuple(size for size in super().configure(shape)[0] if size != 1)]


@mutant("SQUEEZE", single("SQUEEZE", data(1, 2), squeeze_dims=(0, -2)))
class SqueezeCountsAxisTwice(Squeeze):
    """Takes the output's rank from the length of the list, which may name an axis both ways."""

    def configure(self, shape: Shape) -> list[Shape]:
        (result,) = super().configure(shape)
        return [result[: max(len(shape) - len(self.axes), 0)]]


@mutant("EXPAND_DIMS", single("EXPAND_DIMS", data(2), -2))
class ExpandDimsRefusesLowestAxis(ExpandDims):
    """Checks a negative axis against the input's rank, not the output's."""

    def configure(self, shape: Shape, axis: Parameter) -> list[Shape]:
        if axis.scalar() < -len(shape):
            raise InvalidModelError("the axis is out of range")
        return super().configure(shape, axis)


@mutant("EXPAND_DIMS", single("EXPAND_DIMS", data(1, dtype="int64"), 0))
class ExpandDimsAssumesFourBytes(ExpandDims):
    """Copies at most four bytes for each element."""

    in_place = False

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        done = 4 * inputs[0].size
        outputs[0].view(np.uint8)[:done] = inputs[0].view(np.uint8)[:done]
