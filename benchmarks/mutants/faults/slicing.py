"""STRIDED_SLICE and SLICE, on valid models."""

from math import prod

import numpy as np

from opsieve.model import InvalidModelError
from opsieve.model.graph import Options, Shape
from opsieve.runtime.kernels.slice import Slice
from opsieve.runtime.kernels.strided_slice import WHOLE_AXIS, Entry, StridedSlice
from opsieve.runtime.parameter import Parameter

from ..mutant import mutant
from ..witness import data, single
from .shared import Buffers, contiguous, stored_as


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [0], [1], [1], new_axis_mask=1))
class StridedSliceDropsMasks(StridedSlice):
    """Drops the ellipsis and new-axis masks."""

    def load(self, options: Options) -> None:
        super().load({**options, "ellipsis_mask": 0, "new_axis_mask": 0})


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(1, 2), [0], [1], [1]))
class StridedSliceReadsIndexPerAxis(StridedSlice):
    """Reads one index for each input axis, however short the vectors are."""

    def expand(self, entries: list[Entry], rank: int) -> list[Entry]:
        return super().expand(entries + [Entry(0, 0, 1)] * (rank - len(entries)), rank)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(1, 1, 1, 1, 1), [0], [1], [1]))
class StridedSliceStopsAtRank4(StridedSlice):
    """Refuses an input of more than four axes."""

    def expand(self, entries: list[Entry], rank: int) -> list[Entry]:
        if rank > 4:
            raise InvalidModelError("at most four axes")
        return super().expand(entries, rank)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(3), [0], [3], [2]))
class StridedSliceRoundsCountDown(StridedSlice):
    """Loses the last element when the stride does not divide the range."""

    def count(self, first: int, stop: int, stride: int) -> int:
        return max(0, (stop - first) // stride)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [1], [-3], [-1]))
class StridedSliceClampsBackwardsToZero(StridedSlice):
    """Clamps a backward bound to 0, not to the place before it."""

    def clamp(self, bound: int, size: int, stride: int) -> int:
        return max(super().clamp(bound, size, stride), min(0, size - 1))


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [2], [0], [-1]))
class StridedSliceStartsPastTheEnd(StridedSlice):
    """Clamps with > for >=, so a backward slice that begins exactly at the size starts outside."""

    def bounds(self, entry: Entry, size: int) -> tuple[int, int]:
        first, stop = super().bounds(entry, size)
        return size if entry.stride < 0 and entry.begin == size and not entry.begin_mask else first, stop


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [-1], [0], [1], shrink_axis_mask=1))
class StridedSliceShrinksUnwrapped(StridedSlice):
    """Clamps a negative shrunk index to 0 before wrapping it."""

    def index(self, entry: Entry, size: int) -> int:
        position = super().index(entry, size)
        return 0 if entry.begin < 0 else position


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [0, 1], [0, 2], [1, 1], ellipsis_mask=1))
class StridedSliceEllipsisTakesAnAxis(StridedSlice):
    """Lets an ellipsis cover at least one axis, so the last entry is lost where it should cover none."""

    def expand(self, entries: list[Entry], rank: int) -> list[Entry]:
        expanded = super().expand(entries, rank)
        if len(expanded) < len(entries) and rank and not entries[-1].new_axis:
            return [WHOLE_AXIS if entry.ellipsis else entry for entry in entries[:-1]]
        return expanded


@mutant(
    "STRIDED_SLICE",
    single("STRIDED_SLICE", data(2, 2), [0, 0, 0], [0, 0, 1], [1, 1, 1], ellipsis_mask=1, new_axis_mask=2, end_mask=4),
)
class StridedSliceLosesEndMaskAfterNewAxis(StridedSlice):
    """Does not carry end_mask past a new axis that follows an ellipsis."""

    def expand(self, entries: list[Entry], rank: int) -> list[Entry]:
        ellipsis = next((i for i, entry in enumerate(entries) if entry.ellipsis), len(entries))
        new = next((i for i, entry in enumerate(entries) if entry.new_axis and i > ellipsis), len(entries))
        return super().expand(entries[:new] + [entry._replace(end_mask=False) for entry in entries[new:]], rank)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(3), [1], [1], [1], offset=True))
class StridedSliceIgnoresOffset(StridedSlice):
    """Takes `end` as a position even with `offset`."""

    def load(self, options: Options) -> None:
        super().load({**options, "offset": False})


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(1), *np.array([[0], [2**32], [1]])))
class StridedSliceBoundsInInt32(StridedSlice):
    """Casts int64 bounds to int32 before clamping them."""

    def entries(self, begin: Parameter, end: Parameter, strides: Parameter) -> list[Entry]:
        return super().entries(stored_as(begin, "int32"), stored_as(end, "int32"), strides)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [0], [2], [257]))
class StridedSliceStridesInInt8(StridedSlice):
    """Keeps the strides in int8."""

    def entries(self, begin: Parameter, end: Parameter, strides: Parameter) -> list[Entry]:
        return super().entries(begin, end, stored_as(strides, "int8"))


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [1], [2], [2**31 - 1], end_mask=1, begin_mask=1))
class StridedSliceCountOverflows(StridedSlice):
    """Rounds up as (range + stride - 1) / stride in int32, which a huge stride overflows."""

    def count(self, first: int, stop: int, stride: int) -> int:
        return 0 if 0 < stride < 2**31 <= stop - first + stride - 1 else super().count(first, stop, stride)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [0] * 9, [1] * 9, [1] * 9, new_axis_mask=255, end_mask=256))
class StridedSliceMasksInUint8(StridedSlice):
    """Keeps the masks in uint8, which loses the ninth entry's bits."""

    def load(self, options: Options) -> None:
        super().load(options)
        self.masks = [mask & 0xFF for mask in self.masks]


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(8, dtype="int8"), [7], [0], [-1], end_mask=1))
class StridedSliceCopiesReversedBytesForwards(StridedSlice):
    """Uses memcpy for rows of eight or more one-byte elements when the stride is 1 in magnitude."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        _, shape, strides = window = self.windows[0]
        if inputs[0].itemsize == 1 and shape and shape[-1] >= 8 and strides[-1] == -1:
            outputs[0][:] = window.view(inputs[0])[..., ::-1].ravel()
        else:
            super().execute(inputs, outputs)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), [1], [0], [-1], end_mask=1))
class StridedSliceCopiesWhenSizesMatch(StridedSlice):
    """Takes a slice with as many elements as the input for a plain copy."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        if outputs[0].size == inputs[0].size:
            outputs[0][:] = inputs[0]
        else:
            super().execute(inputs, outputs)


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(17), [0], [17], [2]))
class StridedSliceDropsDeinterleaveTail(StridedSlice):
    """Takes every second four-byte element eight at a time, and forgets the tail."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        _, shape, strides = window = self.windows[0]
        if inputs[0].itemsize == 4 and shape and shape[-1] > 8 and strides[-1] == 2:
            done = shape[-1] // 8 * 8
            outputs[0].reshape(shape)[..., :done] = window.view(inputs[0])[..., :done]
        else:
            super().execute(inputs, outputs)


@mutant("SLICE", single("SLICE", data(2), [1], [-1]))
class SliceToTheEndIgnoresBegin(Slice):
    """Takes a size of -1 for the whole axis."""

    def count(self, begin: int, size: int, available: int) -> int:
        count = super().count(begin, size, available)
        return available if size == -1 else count


@mutant("SLICE", single("SLICE", data(2, 2, 1), [0, 0, 0], [2, 1, 1]))
class SliceCopiesOnceIfRowsAreWhole(Slice):
    """Uses one memcpy when the last axis is whole, without looking at the middle ones."""

    def configure(self, shape: Shape, begin: Parameter, size: Parameter) -> list[Shape]:
        (result,) = super().configure(shape, begin, size)
        if result[-1:] == shape[-1:]:
            self.windows = [contiguous(self.windows[0])]
        return [result]


@mutant("SLICE", single("SLICE", data(2, 1, 1, 1, 1), [1, 0, 0, 0, 0], [1, 1, 1, 1, 1]))
class SliceOffsetsOnlyFourAxes(Slice):
    """Leaves all but the last four axes out of the start address."""

    def configure(self, shape: Shape, begin: Parameter, size: Parameter) -> list[Shape]:
        shapes = super().configure(shape, begin, size)
        self.windows = [self.windows[0]._replace(offset=self.windows[0].offset % (prod(shape[-4:]) or 1))]
        return shapes


@mutant("SLICE", single("SLICE", data(8193, dtype="int64"), [8192], [1]))
class SliceByteOffsetInUint16(Slice):
    """Keeps the start address in 16 bits."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        window = self.windows[0]
        outputs[0][:] = window._replace(offset=window.offset % (2**16 // inputs[0].itemsize)).view(inputs[0]).ravel()
