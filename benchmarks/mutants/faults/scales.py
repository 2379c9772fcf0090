"""Tensors with several scales: one for each block of a row, or for each index of an axis."""

from dataclasses import replace

import numpy as np

from opsieve.model import Array, Quantization, Tensor
from opsieve.runtime.kernels.conversions import Dequantize, Quantize
from opsieve.runtime.kernels.embedding_lookup import EmbeddingLookup
from opsieve.runtime.kernels.fully_connected import FullyConnected

from ..mutant import mutant
from ..witness import Value, data, fed, floats, in_blocks, single, typed, weights
from .shared import Buffers

FLOAT = typed("float32")


def per_axis(scales: tuple[float, ...], zero_points: tuple[int, ...], axis: int = 0) -> Value:
    """An int8 output's type, for `like`."""
    return Value(Tensor("int8", (), Quantization(scales, zero_points, axis)))


def ones(*shape: int) -> Value:
    return fed(np.ones(shape, np.float32))


class _Blockwise(FullyConnected):
    def block_scales(self, scales: Array) -> Array:
        """The scale that it gives to each block. Both are [output channel, block]."""
        raise NotImplementedError

    def hybrid(self, x: Array, weights: Array) -> Array:
        if (quantization := self.data[1].quantization) and quantization.block:
            scales = self.block_scales(np.reshape(quantization.scales, (len(weights), -1)))
            self.weight_scales = replace(quantization, scales=tuple(scales.ravel().tolist()))
        return super().hybrid(x, weights)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", ones(1, 64), in_blocks([[1] * 64] * 2, (1.0, 2.0, 4.0, 8.0))))
class FullyConnectedTransposesBlockScales(_Blockwise):
    """Reads the scales as [block, output channel]."""

    def block_scales(self, scales: Array) -> Array:
        return scales.reshape(scales.shape[::-1]).T


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", ones(1, 96), in_blocks([[1] * 96], (1.0, 1.0, 2.0))))
class FullyConnectedKeepsScaleForOddBlock(_Blockwise):
    """Takes blocks in pairs, and loads no scale for one that is left over after them."""

    def block_scales(self, scales: Array) -> Array:
        if scales.shape[1] > 1 and scales.shape[1] % 2:
            scales[:, -1] = scales[:, -2]
        return scales


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", ones(1, 32), in_blocks([[1] * 32], (2.0**-16,))))
class FullyConnectedFlushesSmallBlockScales(_Blockwise):
    """Widens the float16 scales with a shortcut that takes a subnormal one for zero."""

    def block_scales(self, scales: Array) -> Array:
        return np.where(scales < 2.0**-14, 0, scales)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", ones(1, 128), in_blocks([[1] * 128], (1.0, 2.0))))
class FullyConnectedTakesBlocksFor32(FullyConnected):
    """Moves to a row's next scale after 32 weights, whatever the size of a block is, and stays at its last."""

    def hybrid(self, x: Array, weights: Array) -> Array:
        if (quantization := self.data[1].quantization) and quantization.block:
            scales = np.reshape(quantization.scales, (len(weights), -1)).take(
                np.arange(weights.shape[1]) // 32, 1, mode="clip"
            )
            self.weight_scales = replace(quantization, scales=tuple(scales.ravel().tolist()), block=1)
        return super().hybrid(x, weights)


@mutant("EMBEDDING_LOOKUP", single("EMBEDDING_LOOKUP", fed([1]), weights([[1], [1]], scales=(1.0, 2.0)), like=FLOAT))
class EmbeddingScalesByOutputRow(EmbeddingLookup):
    """Looks up per-axis scales by the position in lookup, and not by the row that is named there."""

    def dequantized(self, rows: Array) -> Array:
        named = self.rows
        if (quantization := self.element.quantization) and not quantization.block:
            self.rows = np.arange(len(rows)) % self.input_shapes[0][0]
        result, self.rows = super().dequantized(rows), named
        return result


@mutant(
    "EMBEDDING_LOOKUP",
    single("EMBEDDING_LOOKUP", fed([1]), in_blocks([[1] * 64] * 2, (1.0, 2.0, 4.0, 8.0)), like=FLOAT),
)
class EmbeddingFindsBlockScalesAtRow(EmbeddingLookup):
    """Finds a block's scale at row + block, and not at row * blocks + block."""

    def picked(self, numbers: Array) -> Array:
        if not self.is_quantized or numbers is not self.scales:
            return super().picked(numbers)
        return np.asarray(numbers[self.rows[:, None] + np.arange(numbers.size // self.input_shapes[0][0])])


@mutant("QUANTIZE", single("QUANTIZE", data(2), like=per_axis((1.0, 1.0), (0, 5)), declared=[(2,)]))
class QuantizeUsesFirstZeroPoint(Quantize):
    """Reads a scale for each channel, but only one zero point."""

    def plain(self, x: Array) -> Array:
        self.scales = replace(self.scales, zero_points=self.scales.zero_points[:1] * len(self.scales.scales))
        return super().plain(x)


@mutant("QUANTIZE", single("QUANTIZE", fed(floats([0, 200])), like=per_axis((1.0, 1.0), (0, -100)), declared=[(2,)]))
class QuantizeSaturatesBeforeChannelsZeroPoint(Quantize):
    """With per-axis scales, narrows to a signed output's type first, and then adds the zero point with saturation."""

    def plain(self, x: Array) -> Array:
        if self.scales.is_per_tensor or self.output.dtype == "uint8":
            return super().plain(x)
        _, zero_points = self.scales.laid_over(x.shape)
        return np.asarray(self.clamped(super().plain(x) - zero_points) + zero_points)


@mutant("DEQUANTIZE", single("DEQUANTIZE", weights([[[1, 1], [1, 1]]], scales=(1.0, 2.0), axis=1), like=FLOAT))
class DequantizeTakesMiddleAxisForLast(Dequantize):
    """Has a loop for scales along the first axis, and for any other takes the flat index modulo their count."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        super().execute(inputs, outputs)
        if (quantization := self.scales) and not quantization.is_per_tensor and quantization.axis:
            scales, zero_points = (
                np.resize(each, inputs[0].size) for each in (quantization.scales, quantization.zero_points)
            )
            with np.errstate(over="ignore"):
                outputs[0][:] = (inputs[0].astype(np.int32) - zero_points) * scales


@mutant("DEQUANTIZE", single("DEQUANTIZE", weights([100, 100], scales=(1.0, 2.0), zero_point=-100), like=FLOAT))
class DequantizeSubtractsChannelsZeroPointInByte(Dequantize):
    """With per-axis scales, keeps an int8 value's distance from the zero point in an int8, where it wraps."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        super().execute(inputs, outputs)
        if self.scales and not self.scales.is_per_tensor and self.element.dtype == "int8":
            x = inputs[0].reshape(self.input_shapes[0])
            scales, zero_points = self.scales.laid_over(x.shape)
            with np.errstate(over="ignore"):
                outputs[0][:] = ((x.astype(np.int32) - zero_points).astype(np.int8) * scales).ravel()
