"""CONCATENATION, PACK, UNPACK, SPLIT and SPLIT_V, on valid models."""

from collections.abc import Sequence

import numpy as np

from opsieve.model import Array, InvalidModelError, Quantization
from opsieve.model.graph import Shape
from opsieve.runtime.kernels.concatenation import Concatenation
from opsieve.runtime.kernels.pack import Pack
from opsieve.runtime.kernels.split import Split, SplitV
from opsieve.runtime.kernels.unpack import Unpack

from ..mutant import mutant
from ..witness import Value, data, fed, single
from .shared import Buffers


def _uint8(*values: int, scale: float = 1.0, zero_point: int = 0) -> Value:
    return fed(np.array(values, np.uint8), quantization=Quantization.per_tensor(scale, zero_point))


@mutant("CONCATENATION", single("CONCATENATION", _uint8(1), _uint8(9, zero_point=4), axis=0))
class ConcatenationComparesOnlyScales(Concatenation):
    """Skips requantization when only the zero points differ."""

    def table(self, source: Quantization, target: Quantization) -> Array:
        return np.arange(256, dtype=np.uint8) if source.scale == target.scale else super().table(source, target)


@mutant("CONCATENATION", single("CONCATENATION", _uint8(1), _uint8(1, scale=0.5), axis=0))
class ConcatenationRoundsHalfToEven(Concatenation):
    """Requantizes with rint, which differs on ties."""

    def round(self, values: Array) -> Array:
        return np.asarray(np.rint(values))


@mutant("CONCATENATION", single("CONCATENATION", data(1), data(0), data(1), axis=0))
class ConcatenationStopsAtEmptyInput(Concatenation):
    """Leaves its loop at an empty input, where it should go on to the next."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        before = outputs[0].copy()
        super().execute(inputs, outputs)
        empty = next((i for i, each in enumerate(inputs) if not each.size), len(inputs))
        for window in self.windows[empty:]:
            window.view(outputs[0])[...] = window.view(before)


@mutant("CONCATENATION", single("CONCATENATION", *[data(1) for _ in range(11)], axis=0))
class ConcatenationHasRoomForTen(Concatenation):
    """Keeps its inputs in an array of ten."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        if len(inputs) > 10:
            raise IndexError("input 10 of 10")
        super().execute(inputs, outputs)


@mutant("CONCATENATION", single("CONCATENATION", data(256), data(1), axis=0))
class ConcatenationOffsetInUint8(Concatenation):
    """Keeps the place in the output row in uint8."""

    def configure(self, shape: Shape, *others: Shape) -> list[Shape]:
        shapes = super().configure(shape, *others)
        self.windows = [window._replace(offset=window.offset % 256) for window in self.windows]
        return shapes


@mutant("CONCATENATION", single("CONCATENATION", data(2, 1, 1), data(2, 1, 1), axis=2))
class ConcatenationAppendsAfterUnitAxis(Concatenation):
    """Appends whole inputs when the axis just before the joined one has size 1, whatever comes earlier."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        shape = self.input_shapes[0]
        if not self.tables and shape[: self.axis][-1:] == (1,):
            np.concatenate(inputs, out=outputs[0])
        else:
            super().execute(inputs, outputs)


@mutant("PACK", single("PACK", data(3), data(3), axis=-1, values_count=2))
class PackWrapsAxisByInputRank(Pack):
    """Adds the input's rank to a negative axis, not the output's."""

    def wrap_axis(self, axis: int, rank: int, name: str = "axis") -> int:  # type: ignore[override]
        return max(super().wrap_axis(axis, rank) - (axis < 0), 0)


@mutant("PACK", single("PACK", data(17, dtype="int8"), data(17, dtype="int8"), axis=1, values_count=2))
class PackDropsInterleaveTail(Pack):
    """Interleaves two one-byte inputs sixteen elements at a time, and forgets the tail."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        rows, width = self.windows[0].shape
        if len(inputs) == 2 and inputs[0].itemsize == 1 and width == 1 and rows > 16:
            done = rows // 16 * 16
            outputs[0][: 2 * done] = np.stack(inputs, axis=1)[:done].ravel()
        else:
            super().execute(inputs, outputs)


@mutant("PACK", single("PACK", *[data(1)] * 2, axis=0, values_count=2))
class PackCopiesRepeatedInputOnce(Pack):
    """Keys its destinations by tensor, so one that is listed twice is copied once."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        places = {id(source): (source, window) for source, window in zip(inputs, self.windows, strict=True)}
        for source, window in places.values():
            window.view(outputs[0])[...] = source.reshape(window.shape)


@mutant("UNPACK", single("UNPACK", data(1, 2), axis=-2, num=1))
class UnpackChecksShapeUnwrapped(Unpack):
    """Does not wrap a negative axis in its shape check, which then skips no axis."""

    def configure(self, shape: Shape) -> list[Shape]:
        shapes = super().configure(shape)
        kept = [size for axis, size in enumerate(shape) if axis != self.axis]
        if shapes and list(shapes[0]) != kept[: len(shape) - 1]:
            raise InvalidModelError("the output's shape does not match")
        return shapes


@mutant("UNPACK", single("UNPACK", data(6), axis=0, num=6))
class UnpackHasRoomForFive(Unpack):
    """Has room for only five outputs, and leaves the rest unwritten."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        for window, output in zip(self.windows[:5], outputs, strict=False):
            output[:] = window.view(inputs[0]).ravel()


@mutant("UNPACK", single("UNPACK", data(1), axis=0, num=1))
class UnpackGivesVectorsForScalars(Unpack):
    """Gives outputs of shape [1] where they are scalars."""

    def configure(self, shape: Shape) -> list[Shape]:
        return [each or (1,) for each in super().configure(shape)]


@mutant("SPLIT", single("SPLIT", -2, data(2, 2), num_splits=2))
class SplitTakesNegativeAxisAsLast(Split):
    """Takes any negative axis for the last one."""

    def wrap_axis(self, axis: int, rank: int, name: str = "axis") -> int:  # type: ignore[override]
        wrapped = super().wrap_axis(axis, rank)
        return rank - 1 if axis < 0 else wrapped


@mutant("SPLIT", single("SPLIT", 1, data(2, 3, dtype="int16"), num_splits=3))
class SplitSwapsThreeChannels(Split):
    """Swaps the first and last output when it de-interleaves three channels of two-byte elements."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        rows, width = self.windows[0].shape
        special = len(outputs) == 3 and inputs[0].itemsize == 2 and width == 1 and rows > 1
        super().execute(inputs, outputs[::-1] if special else outputs)


@mutant("SPLIT_V", single("SPLIT_V", data(2), [-1, 1], 0, num_splits=2))
class SplitVInfersFromEarlierSizes(SplitV):
    """Resolves -1 from the sizes before it alone."""

    def resolve(self, sizes: list[int], total: int) -> list[int]:
        super().resolve(sizes, total)
        return [total - sum(sizes[:i]) if size == -1 else size for i, size in enumerate(sizes)]


@mutant("SPLIT_V", single("SPLIT_V", data(1), [1, -1], 0, num_splits=2))
class SplitVRefusesEmptyRemainder(SplitV):
    """Demands that -1 stands for at least one element."""

    def resolve(self, sizes: list[int], total: int) -> list[int]:
        resolved = super().resolve(sizes, total)
        if -1 in sizes and not resolved[sizes.index(-1)]:
            raise InvalidModelError("nothing is left for -1")
        return resolved


@mutant("SPLIT_V", single("SPLIT_V", data(4), [1, 2, 1], 0, num_splits=3))
class SplitVTakesEqualEndsAsEven(SplitV):
    """Starts its pieces at even steps when the first and last size are equal."""

    def cut(self, shape: Shape, axis: int, sizes: Sequence[int]) -> list[Shape]:
        shapes = super().cut(shape, axis, sizes)
        if sizes[0] == sizes[-1]:
            step = self.windows[0].shape[1]
            self.windows = [window._replace(offset=i * step) for i, window in enumerate(self.windows)]
        return shapes
