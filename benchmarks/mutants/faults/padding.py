"""PAD, PADV2, MIRROR_PAD, SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, on valid models."""

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np

from opsieve.model import Array, InvalidModelError, Tensor
from opsieve.model.graph import Shape
from opsieve.runtime.kernel import Port
from opsieve.runtime.kernels.mirror_pad import MirrorPad
from opsieve.runtime.kernels.pad import Pad
from opsieve.runtime.kernels.space_to_batch_nd import BatchToSpaceNd, Run, SpaceToBatchNd
from opsieve.runtime.parameter import Parameter
from opsieve.runtime.window import Border, Window

from ..mutant import mutant
from ..witness import data, fed, single
from .shared import Buffers, read_as_int32, stored_as


@mutant("PAD", single("PAD", data(1, dtype="int32"), [[1, 0]]))
class PadTakesOnlyFloat32(Pad):
    """Refuses every other dtype."""

    def check_data_types(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().check_data_types(data, outputs)
        if data[0].dtype != "float32":
            raise InvalidModelError("unsupported type")


@mutant("PAD", single("PAD", data(1), fed([[1, 0]])))
class PadTakesOnlyConstantInt32(Pad):
    """Refuses paddings that are not constant int32."""

    def check_index_types(self, parameters: Sequence[tuple[Port, Tensor]]) -> None:
        if any(tensor.dtype != "int32" or (tensor.data is None and tensor.size) for _, tensor in parameters):
            raise InvalidModelError("paddings must be constant int32")


@mutant("PADV2", single("PADV2", data(1), [[1, 0]], fed(np.float32(7))))
class PadV2ReadsOnlyConstantValue(Pad):
    """Reads the value only from a constant, and otherwise pads with 0."""

    def check_data_types(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().check_data_types(data, outputs)
        self.is_fed = len(data) > 1 and data[1].data is None

    def fill(self, inputs: Buffers) -> Array:
        return np.zeros((), inputs[0].dtype) if self.is_fed else super().fill(inputs)


@mutant("PAD", single("PAD", data(1, dtype="int8", zero_point=3), [[1, 0]]))
class PadIgnoresZeroPoint(Pad):
    """Pads quantized data with a stored 0."""

    def zero(self) -> int:
        super().zero()
        return 0


@mutant("PAD", single("PAD", data(1, dtype="uint8", zero_point=200), [[1, 0]]))
class PadSaturatesZeroPointToInt8(Pad):
    """Clamps the zero point to int8's range, even for uint8."""

    def zero(self) -> int:
        return min(super().zero(), 127)


@mutant("PADV2", single("PADV2", data(1, dtype="int16"), [[1, 0]], np.int16(7)))
class PadV2FillsShortsWithMemset(Pad):
    """Fills two-byte elements with memset, which repeats the low byte."""

    def fill(self, inputs: Buffers) -> Array:
        value = super().fill(inputs)
        return np.frombuffer(value.tobytes()[:1] * 2, value.dtype).reshape(()) if value.itemsize == 2 else value


@mutant("PADV2", single("PADV2", data(1), [[1, 0]], np.float32(-0.0)))
class PadV2LosesNegativeZero(Pad):
    """Clears the border when the value equals 0, as -0.0 does."""

    def fill(self, inputs: Buffers) -> Array:
        value = super().fill(inputs)
        return np.zeros_like(value) if value == 0 else value


@mutant("PADV2", single("PADV2", data(1, dtype="int64"), [[1, 0]], np.int64(2**53 + 1)))
class PadV2PassesValueAsDouble(Pad):
    """Passes the value as a double, which rounds large 64-bit integers."""

    def fill(self, inputs: Buffers) -> Array:
        value = super().fill(inputs)
        with np.errstate(invalid="ignore"):
            return value.astype(np.float64).astype(value.dtype) if value.dtype.kind in "iu" else value


@mutant("PAD", single("PAD", data(1, 1, 1, 1), [[0, 0], [1, 0], [0, 0], [0, 1]]))
class PadImagePathMissesTrailingChannels(Pad):
    """Takes the NHWC path without checking the padding after the channels, which stays unwritten."""

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        shapes, margins = super().configure(shape, paddings, fill), paddings.margins(len(shape))
        if len(shape) == 4 and margins[0] == (0, 0) and margins[3][0] == 0:
            self.borders = [border for border in self.borders if border.axis != 3]
        return shapes


@mutant("PAD", single("PAD", data(0), [[1, 0]]))
class PadSkipsEmptyInput(Pad):
    """Returns early for an empty input, though the output is not empty."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        if inputs[0].size:
            super().execute(inputs, outputs)


@mutant("PAD", single("PAD", data(1), [[256, 0]]))
class PadAmountsInUint8(Pad):
    """Keeps the amounts in uint8."""

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        paddings.margins(len(shape))
        return super().configure(shape, stored_as(paddings, "uint8"), fill)


@mutant("PADV2", single("PADV2", data(1), [[0, 17]], np.float32(7)))
class PadV2DropsFillTail(Pad):
    """Fills a long trailing border sixteen elements at a time, and forgets the tail."""

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        shapes = super().configure(shape, paddings, fill)
        for i, (axis, leading, window) in enumerate(self.borders):
            if axis == len(shape) - 1 and not leading and window.shape[axis] > 16:
                self.borders[i] = Border(axis, leading, window.narrow(axis, 0, window.shape[axis] // 16 * 16))
        return shapes


@mutant("MIRROR_PAD", single("MIRROR_PAD", data(2), np.array([[1, 1]]), mode=0))
class MirrorPadReadsInt64AsInt32(MirrorPad):
    """Reads int64 paddings through an int32 pointer."""

    def configure(self, shape: Shape, paddings: Parameter) -> list[Shape]:
        return super().configure(shape, read_as_int32(paddings))


@mutant("MIRROR_PAD", single("MIRROR_PAD", data(2), [[0, 1]], mode=0))
class MirrorPadRepeatsTrailingEdge(MirrorPad):
    """Repeats the edge element on the trailing side, even in REFLECT mode."""

    def original(self, border: Border) -> Window:
        if border.leading:
            return super().original(border)
        return border.window.narrow(border.axis, -1, border.window.shape[border.axis], -1)


@mutant("MIRROR_PAD", single("MIRROR_PAD", data(1, 1), [[1, 0], [1, 0]], mode=1))
class MirrorPadMissesCorners(MirrorPad):
    """Mirrors the outer axes first, before the corners that they copy are written."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        self.interior.view(outputs[0])[...] = inputs[0].reshape(self.interior.shape)
        for border, original in self.reflections:
            border.view(outputs[0])[...] = original.view(outputs[0])


@mutant("MIRROR_PAD", single("MIRROR_PAD", data(2), [[2, 0]], mode=1))
class MirrorPadRefusesFullWidth(MirrorPad):
    """Holds SYMMETRIC paddings to REFLECT's limit."""

    def check_margins(self, shape: Shape, margins: Sequence[tuple[int, int]]) -> None:
        super().check_margins(shape, margins)
        if any(0 < size == max(margin) for size, margin in zip(shape, margins, strict=True)):
            raise InvalidModelError("paddings must be less than the size")


@mutant("SPACE_TO_BATCH_ND", single("SPACE_TO_BATCH_ND", data(1, 1, 1, dtype="int8", zero_point=3), [2], [[1, 0]]))
class SpaceToBatchIgnoresZeroPoint(SpaceToBatchNd):
    """Pads quantized data with a stored 0."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        self.to_batch(inputs[0], outputs[0], 0)


@mutant("SPACE_TO_BATCH_ND", single("SPACE_TO_BATCH_ND", data(2, 2, 1), [2], [[0, 0]]))
class SpaceToBatchKeepsImagesTogether(SpaceToBatchNd):
    """Orders the output's batches by image first, not by place in the block."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        super().execute(inputs, outputs)
        outputs[0][:] = outputs[0].reshape(prod(self.block), self.spatial[0], -1).swapaxes(0, 1).flatten()


@mutant("BATCH_TO_SPACE_ND", single("BATCH_TO_SPACE_ND", data(2, 2, 1), [2], [[2, 0]]))
class BatchToSpaceCropsWithinOneBlock(BatchToSpaceNd):
    """Assumes that a leading crop is smaller than its block."""

    def relate(self, spatial: Shape, batched: Shape, block: list[int], margins: list[tuple[int, int]]) -> None:
        pairs = zip(margins, block, strict=True)
        shifted = [
            (before % step, after + before // step * step) if step > 1 else (before, after)
            for (before, after), step in pairs
        ]
        super().relate(spatial, batched, block, shifted)


@mutant("BATCH_TO_SPACE_ND", single("BATCH_TO_SPACE_ND", data(6, 1, 1, 1), [2, 3], [[0, 0], [0, 0]]))
class BatchToSpaceAssumesSquareBlock(BatchToSpaceNd):
    """Steps through the rows of a block by its height, not by its width."""

    def batched_window(self, runs: Iterable[tuple[int, Run]]) -> Window:
        window = super().batched_window(runs)
        if len(self.block) == 2 and 1 < self.block[0] < self.block[1]:
            return window._replace(strides=(window.strides[1] * self.block[0], *window.strides[1:]))
        return window
