"""Missing checks: each of these runs a model that it must refuse."""

from collections.abc import Sequence
from math import prod

import numpy as np

from opsieve.model import Array, InvalidModelError, Tensor
from opsieve.model.graph import Options, Shape
from opsieve.runtime.kernels.broadcast_to import BroadcastTo
from opsieve.runtime.kernels.concatenation import Concatenation
from opsieve.runtime.kernels.expand_dims import ExpandDims
from opsieve.runtime.kernels.gather import Gather
from opsieve.runtime.kernels.gather_nd import GatherNd
from opsieve.runtime.kernels.mirror_pad import MirrorPad
from opsieve.runtime.kernels.pack import Pack
from opsieve.runtime.kernels.pad import Pad
from opsieve.runtime.kernels.reshape import Reshape
from opsieve.runtime.kernels.reverse_v2 import ReverseV2
from opsieve.runtime.kernels.slice import Slice
from opsieve.runtime.kernels.space_to_batch_nd import BatchToSpaceNd
from opsieve.runtime.kernels.space_to_depth import SpaceToDepth
from opsieve.runtime.kernels.split import Split, SplitV
from opsieve.runtime.kernels.squeeze import Squeeze
from opsieve.runtime.kernels.strided_slice import Entry, StridedSlice
from opsieve.runtime.kernels.transpose import Transpose
from opsieve.runtime.kernels.unpack import Unpack
from opsieve.runtime.parameter import Parameter

from ..mutant import mutant
from ..witness import data, ramp, single
from .shared import Buffers, holding


@mutant("PAD", single("PAD", data(2), [[-1, 1]], declared=[(2,)]))
class PadAcceptsNegativePadding(Pad):
    """Never checks for a negative padding, for which its loops just do not run."""

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        paddings.expect(len(shape), 2)
        amounts = paddings.values().astype(np.int64).reshape(-1, 2)
        (self.padded,) = super().configure(shape, holding(paddings, np.maximum(amounts, 0)), fill)
        return [tuple(max(size + sum(pair), 0) for size, pair in zip(shape, amounts.tolist(), strict=True))]

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        whole = outputs[0] if outputs[0].size == prod(self.padded) else np.empty(prod(self.padded), inputs[0].dtype)
        super().execute(inputs, [whole])
        outputs[0][:] = whole[: outputs[0].size]


@mutant("PAD", single("PAD", data(1), [[1, 0], [0, 0]], declared=[(2,)]))
class PadNeverComparesRanks(Pad):
    """Reads one row of paddings for each axis, however many there are."""

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        if paddings.shape[1:] == (2,) and paddings.shape[0] != len(shape):
            rows = np.append(paddings.values(), [0, 0] * len(shape)).astype(np.int64)[: 2 * len(shape)]
            paddings = holding(paddings, rows.reshape(-1, 2))
        return super().configure(shape, paddings, fill)


@mutant("PADV2", single("PADV2", data(1), [[1, 0]], ramp(2), declared=[(2,)]))
class PadV2AcceptsSeveralValues(Pad):
    """Takes the first of several fill values."""

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        return super().configure(shape, paddings, () if fill and prod(fill) else fill)

    def fill(self, inputs: Buffers) -> Array:
        return super().fill([each[:1] for each in inputs])


@mutant("UNPACK", single("UNPACK", data(2), axis=0, num=1, declared=[()]))
class UnpackNeverComparesNum(Unpack):
    """Never compares `num` with the size of the axis."""

    def configure(self, shape: Shape) -> list[Shape]:
        axis = self.wrap_axis(self.axis, len(shape))
        self.cut(shape, axis, [1] * self.output_count)
        return [shape[:axis] + shape[axis + 1 :]] * self.output_count


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(1), [0], [1], [0], declared=[(1,)]))
class StridedSliceAcceptsZeroStride(StridedSlice):
    """Never checks for a stride of 0, and walks backwards for any that is not positive."""

    def bounds(self, entry: Entry, size: int) -> tuple[int, int]:
        return super().bounds(entry._replace(stride=entry.stride or -1), size)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(1), [1], [2], [1], shrink_axis_mask=1, declared=[()]))
class StridedSliceClampsShrunkIndex(StridedSlice):
    """Clamps a shrunk index that lies past the end."""

    def index(self, entry: Entry, size: int) -> int:
        return super().index(entry._replace(begin=min(entry.begin, size - 1)), size)


@mutant(
    "STRIDED_SLICE", single("STRIDED_SLICE", data(1, 1), [0, 0], [1, 1], [1, 1], ellipsis_mask=3, declared=[(1, 1)])
)
class StridedSliceAcceptsTwoEllipses(StridedSlice):
    """Sees only the lowest bit of ellipsis_mask."""

    def load(self, options: Options) -> None:
        super().load({**options, "ellipsis_mask": options["ellipsis_mask"] & -options["ellipsis_mask"]})


@mutant("SLICE", single("SLICE", data(2, 2), [0, 1], [1, 2], declared=[(1, 2)]))
class SliceChecksBeginAndSizeApart(Slice):
    """Holds begin and size against the axis, but not their sum."""

    def count(self, begin: int, size: int, available: int) -> int:
        return size if size >= 0 and max(begin, size) <= available else super().count(begin, size, available)


@mutant("MIRROR_PAD", single("MIRROR_PAD", data(2), [[0, 2]], mode=0, declared=[(4,)]))
class MirrorPadChecksOnlyLeadingSide(MirrorPad):
    """Holds only the leading padding to REFLECT's tighter limit."""

    def check_margins(self, shape: Shape, margins: Sequence[tuple[int, int]]) -> None:
        super().check_margins(shape, [(before, after - self.skip) for before, after in margins])


@mutant("GATHER", single("GATHER", data(2), [2], axis=0, declared=[(1,)]))
class GatherAcceptsIndexAtSize(Gather):
    """Checks indices with <= for <."""

    @staticmethod
    def check_indices(indices: Array, size: int) -> None:
        Gather.check_indices(indices, size + 1)


@mutant("GATHER_ND", single("GATHER_ND", data(2, 2), [[1, -1]], declared=[(1,)]))
class GatherNdChecksOnlyFlatPosition(GatherNd):
    """Checks the flat position, not each coordinate."""

    @staticmethod
    def check_indices(indices: Array, size: int) -> None:
        pass

    def configure(self, shape: Shape, indices: Parameter) -> list[Shape]:
        shapes = super().configure(shape, indices)
        if indices.buffer is not None and indices.buffer.size:
            GatherNd.check_indices(self.rows(), prod(self.grid))
        return shapes


@mutant("TRANSPOSE", single("TRANSPOSE", data(2, 2), [0, 0], declared=[(2, 2)]))
class TransposeAcceptsRepeatedAxis(Transpose):
    """Checks the range of each entry, but not that they differ."""

    def distinct_axes(self, axes: Sequence[int], rank: int, name: str) -> list[int]:
        return [self.wrap_axis(axis, rank) for axis in axes]


@mutant("REVERSE_V2", single("REVERSE_V2", data(2, 1), [0, -2], declared=[(2, 1)]))
class ReverseFindsRepeatsUnwrapped(ReverseV2):
    """Looks for a repeated axis before wrapping negative ones."""

    def distinct_axes(self, axes: Sequence[int], rank: int, name: str) -> list[int]:
        if len(set(axes)) < len(axes):
            raise InvalidModelError("an axis is listed twice")
        return [self.wrap_axis(axis, rank) for axis in axes]


@mutant("CONCATENATION", single("CONCATENATION", data(1, 1), data(1, 1), data(1, 2), axis=0, declared=[(3, 1)]))
class ConcatenationChecksOnlySecondInput(Concatenation):
    """Compares the other sizes of the second input with the first, but not those of later ones."""

    def configure(self, shape: Shape, *others: Shape) -> list[Shape]:
        axis = self.wrap_axis(self.axis, len(shape))
        later = [
            (*shape[:axis], each[axis], *shape[axis + 1 :]) if len(each) == len(shape) else each for each in others[1:]
        ]
        return super().configure(shape, *others[:1], *later)


@mutant("PACK", single("PACK", data(1, 2), data(2, 1), axis=0, values_count=2, declared=[(2, 1, 2)]))
class PackComparesOnlyElementCounts(Pack):
    """Compares the inputs' numbers of elements, not their shapes."""

    def configure(self, shape: Shape, *others: Shape) -> list[Shape]:
        return super().configure(shape, *[shape if prod(other) == prod(shape) else other for other in others])


@mutant("PACK", single("PACK", data(1), data(1, dtype="int32"), axis=0, values_count=2, declared=[(2, 1)]))
class PackChecksOnlyFirstDtype(Pack):
    """Compares the output's dtype with the first input's alone."""

    def check_data_types(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().check_data_types(data[:1], outputs)

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        with np.errstate(all="ignore"):
            super().execute(inputs, outputs)


@mutant("SPLIT", single("SPLIT", 0, data(3), num_splits=2, declared=[(1,), (1,)]))
class SplitDropsRemainder(Split):
    """Never checks that the pieces fill the axis."""

    def configure(self, axis: Parameter, shape: Shape) -> list[Shape]:
        along = self.wrap_axis(axis.scalar(), len(shape))
        return self.cut(shape, along, [shape[along] // self.output_count] * self.output_count)


@mutant("SPLIT_V", single("SPLIT_V", data(3), [1, 1], 0, num_splits=2, declared=[(1,), (1,)]))
class SplitVAcceptsShortSum(SplitV):
    """Checks that the sizes do not exceed the axis, but not that they fill it."""

    def resolve(self, sizes: list[int], total: int) -> list[int]:
        return super().resolve(sizes, total if -1 in sizes else min(total, sum(sizes)))


@mutant("SQUEEZE", single("SQUEEZE", data(2), squeeze_dims=(0,), declared=[(2,)]))
class SqueezeSkipsWideAxis(Squeeze):
    """Passes over a listed axis whose size is not 1, as PyTorch does."""

    def configure(self, shape: Shape) -> list[Shape]:
        listed = {self.wrap_axis(axis, len(shape)) for axis in self.axes} or range(len(shape))
        return [tuple(size for axis, size in enumerate(shape) if size != 1 or axis not in listed)]


@mutant("EXPAND_DIMS", single("EXPAND_DIMS", data(2), -3, declared=[(1, 2)]))
class ExpandDimsHasNoLowerBound(ExpandDims):
    """Checks only the upper bound of the axis."""

    @staticmethod
    def wrap_axis(axis: int, rank: int, name: str = "axis") -> int:
        return ExpandDims.wrap_axis(max(axis, -rank), rank)


@mutant("RESHAPE", single("RESHAPE", data(2), [-1, -1], declared=[(2, 1)]))
class ReshapeAcceptsTwoUnknowns(Reshape):
    """Infers the first -1, and takes any other for 1."""

    def requested(self, shape: Shape, target: Parameter | None) -> list[int]:
        sizes = super().requested(shape, target)
        return [1 if size == -1 and -1 in sizes[:axis] else size for axis, size in enumerate(sizes)]


@mutant("SPACE_TO_DEPTH", single("SPACE_TO_DEPTH", data(1, 2, 3, 1), block_size=2, declared=[(1, 1, 1, 4)]))
class SpaceToDepthChecksOnlyHeight(SpaceToDepth):
    """Never checks that the block divides the width."""

    def divide(self, size: int, divisor: int, name: str) -> int:
        return size // divisor if name == "width" else super().divide(size, divisor, name)


@mutant("BROADCAST_TO", single("BROADCAST_TO", data(2), [4], declared=[(4,)]))
class BroadcastAcceptsMultiples(BroadcastTo):
    """Accepts any size that divides its target."""

    def configure(self, shape: Shape, target: Parameter) -> list[Shape]:
        wanted = target.vector(target.length(), at_least=0)
        if len(wanted) >= len(shape):
            pairs = zip(shape, wanted[len(wanted) - len(shape) :], strict=True)
            shape = tuple(1 if 0 < have < want and want % have == 0 else have for have, want in pairs)
        return super().configure(shape, target)


@mutant("BATCH_TO_SPACE_ND", single("BATCH_TO_SPACE_ND", data(3, 1, 1), [2], [[0, 0]], declared=[(1, 2, 1)]))
class BatchToSpaceDropsSpareBatches(BatchToSpaceNd):
    """Never checks that the block divides the batch."""

    def configure(self, shape: Shape, block_shape: Parameter, crops: Parameter) -> list[Shape]:
        area = prod(self.block_sizes(shape, block_shape))
        return super().configure((shape[0] // area * area, *shape[1:]), block_shape, crops)
