"""Float32 data with quantized weights: the data's scales and zero points, the weights' row sums, and their scales."""

from dataclasses import replace

import numpy as np

from opsieve.model import Array, Quantization
from opsieve.runtime.arithmetic.hybrid import Int8Rows, to_int8
from opsieve.runtime.kernels.batch_matmul import BatchMatMul
from opsieve.runtime.kernels.conv_2d import Conv2D, DepthwiseConv2D
from opsieve.runtime.kernels.fully_connected import FullyConnected
from opsieve.runtime.kernels.transpose_conv import TransposeConv

from ..mutant import mutant
from ..witness import RELU, VALID, data, fed, floats, row, single, sliding, weights
from .shared import without_tail

ASYMMETRIC = {"asymmetric_quantize_inputs": True}


class _WithRowSums(FullyConnected):
    """Multiplies the stored bytes, and then takes off each row's zero point times the sums of the weights' rows."""

    def row_sums(self, weights: Array) -> Array:
        raise NotImplementedError

    def hybrid(self, x: Array, weights: Array) -> Array:
        if self.weight_scales.block:
            return super().hybrid(x, weights)
        rows, weights = self.as_int8(x), weights.astype(np.int64)
        sums = self.products(rows.values, weights) - rows.zero_points * self.row_sums(weights)
        return np.asarray(sums * np.array(self.weight_scales.scales) * rows.scales, np.float32)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 1), weights([[1]]), **ASYMMETRIC))
class HybridFullyConnectedDropsRowSums(_WithRowSums):
    """Never fills in the row sums, so the zero point of asymmetric data is not taken off."""

    def row_sums(self, weights: Array) -> Array:
        return np.zeros(len(weights), np.int64)


@mutant(
    "FULLY_CONNECTED",
    single(
        "FULLY_CONNECTED",
        data(1, 1),
        fed(*np.array([[[1]], [[2]]], np.int8), quantization=Quantization.per_tensor(1, 0)),
        **ASYMMETRIC,
    ),
)
class HybridFullyConnectedKeepsFirstRowSums(_WithRowSums):
    """Computes the row sums once, though the weights may be fed."""

    first: Array | None = None

    def row_sums(self, weights: Array) -> Array:
        if self.first is None or len(self.first) != len(weights):
            self.first = weights.sum(1)
        return np.asarray(self.first)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 17), weights([[0] * 16 + [1]]), **ASYMMETRIC))
class HybridFullyConnectedDropsTailOfRowSums(_WithRowSums):
    """Sums a row of weights sixteen at a time if it has that many, and forgets the rest."""

    def row_sums(self, weights: Array) -> Array:
        return np.asarray(without_tail(weights, 16).sum(1))


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", fed(floats([[1], [-1]])), weights([[1]]), **ASYMMETRIC))
class HybridFullyConnectedUsesFirstZeroPoint(FullyConnected):
    """Quantizes each row with its own zero point, but takes the first row's off all."""

    def as_int8(self, x: Array) -> Int8Rows:
        rows = super().as_int8(x)
        return rows._replace(zero_points=rows.zero_points[:1])


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", fed(floats([[1000], [1]])), weights([[1]])))
class HybridFullyConnectedSharesOneStep(FullyConnected):
    """Quantizes all rows with one scale, so a small row beside a large one loses its digits."""

    def as_int8(self, x: Array) -> Int8Rows:
        rows = to_int8(x.reshape(1, -1), asymmetric=self.options["asymmetric_quantize_inputs"])
        return rows._replace(values=rows.values.reshape(-1, self.input_shapes[1][1]))


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", fed(floats([[0]])), weights([[1]]), floats([1])))
class HybridFullyConnectedSkipsBiasForZeros(FullyConnected):
    """Has a shortcut for data that is all zeros, which clears the output rather than copy the bias."""

    def plain(self, first: Array, second: Array, bias: Array | None = None) -> Array:
        return super().plain(first, second, None if self.is_hybrid and not first.any() else bias)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 1), weights([[1]] * 9, scales=(1.0,) * 8 + (2.0,))))
class HybridFullyConnectedRepeatsScalesInTiles(FullyConnected):
    """Computes eight output channels at a time, and does not advance the pointer to their scales."""

    def hybrid(self, x: Array, weights: Array) -> Array:
        if not (quantization := self.weight_scales).block:
            self.weight_scales = replace(
                quantization, scales=tuple(quantization.scales[i % 8] for i in range(len(quantization.scales)))
            )
        return super().hybrid(x, weights)


@mutant("CONV_2D", sliding("CONV_2D", fed(row(1)), weights(row(1, 1))))
class HybridConvPadsWithStoredZero(Conv2D):
    """Pads the quantized image with a stored 0, but takes the zero point off for the whole filter."""

    def hybrid(self, x: Array, weights: Array) -> Array:
        rows, weights = self.as_int8(x), weights.astype(np.int64)
        zero_points, scales = (each.reshape(-1, 1, 1, 1) for each in (rows.zero_points, rows.scales))
        sums = self.products(rows.values.reshape(x.shape), weights) - zero_points * weights.sum((1, 2, 3))
        return np.asarray(sums * np.array(self.weight_scales.scales) * scales, np.float32)


@mutant("CONV_2D", sliding("CONV_2D", data(2, 1, 1, 1), weights(row(1))))
class HybridConvUsesFirstImagesScale(Conv2D):
    """Quantizes each image with its own scale, but multiplies all sums by the first image's."""

    def as_int8(self, x: Array) -> Int8Rows:
        rows = super().as_int8(x)
        return rows._replace(scales=rows.scales[:1])


@mutant("CONV_2D", sliding("CONV_2D", fed(row(-127.5, 127.5)), weights(row(1))))
class HybridConvWrapsLargestValue(Conv2D):
    """Does not clamp the quantized data. If its largest value and the zero point both round up, 128 wraps."""

    def as_int8(self, x: Array) -> Int8Rows:
        rows, x = super().as_int8(x), np.nan_to_num(x.reshape(len(x), -1))
        zero_points = np.floor(0.5 - 128 - x.min(1, initial=0, keepdims=True) / rows.scales).astype(np.int64)
        values = np.floor(x / rows.scales + 0.5).astype(np.int64) + zero_points
        return Int8Rows(values.astype(np.int8).astype(np.int64), rows.scales, zero_points)


@mutant(
    "DEPTHWISE_CONV_2D",
    sliding("DEPTHWISE_CONV_2D", data(1, 1, 1, 1), weights([[[[1, 1]]]], axis=3), depth_multiplier=2),
)
class HybridDepthwiseReadsOneScaleAsMany(DepthwiseConv2D):
    """Reads a scale for each channel even if the weights have only one, and finds zeros after it."""

    def hybrid(self, x: Array, weights: Array) -> Array:
        result = super().hybrid(x, weights)
        result[..., len(self.weight_scales.scales) :] = 0
        return result


@mutant(
    "DEPTHWISE_CONV_2D",
    sliding("DEPTHWISE_CONV_2D", fed(row(1, 1)), weights(row(127, 127), axis=3), depth_multiplier=1, padding=VALID),
)
class HybridDepthwiseSumsInInt16(DepthwiseConv2D):
    """Adds its products in an int16, which holds any one of them."""

    def products(self, x: Array, weights: Array) -> Array:
        sums = super().products(x, weights)
        return sums.astype(np.int16) if self.is_hybrid else sums


@mutant(
    "DEPTHWISE_CONV_2D",
    sliding("DEPTHWISE_CONV_2D", fed(row(-1)), weights(row(1)), depth_multiplier=1, fused_activation_function=RELU),
)
class HybridDepthwiseActivatesOnlyWithBias(DepthwiseConv2D):
    """Applies the activation in the loop that adds the bias, which does not run without one."""

    def clamped(self, result: Array) -> Array:
        return result if self.is_hybrid and len(self.data) < 3 else super().clamped(result)


@mutant("TRANSPOSE_CONV", sliding("TRANSPOSE_CONV", [1, 1, 2, 1], weights(row(1)), fed(row(-4, 1)), like=data(1)))
class HybridTransposeConvScalesByMaximum(TransposeConv):
    """Takes a symmetric scale from the magnitude of the maximum, so a larger negative value saturates."""

    def as_int8(self, x: Array) -> Int8Rows:
        rows = x.reshape(len(x), -1)
        top = abs(rows.max(1, keepdims=True))
        return to_int8(np.clip(rows, -top, top), asymmetric=False)


@mutant("TRANSPOSE_CONV", sliding("TRANSPOSE_CONV", [1, 1, 1, 1], weights(row(1)), fed(row(0)), like=data(1)))
class HybridTransposeConvDividesByZeroRange(TransposeConv):
    """Divides the sums by the reciprocal of the scale, which it finds to be 0 for an image of zeros."""

    def as_int8(self, x: Array) -> Int8Rows:
        rows = super().as_int8(x)
        return rows._replace(scales=np.where(x.reshape(len(x), -1).any(1, keepdims=True), rows.scales, np.inf))


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", data(2, 1, 1), weights([[[1]], [[2]]]), **ASYMMETRIC))
class HybridMatMulUsesFirstMatrixSums(BatchMatMul):
    """Takes off the zero point with the sums of the first matrix of weights, in every batch."""

    def hybrid(self, x: Array, weights: Array) -> Array:
        rows = to_int8(x, asymmetric=self.options["asymmetric_quantize_inputs"])
        weights = weights.astype(np.int64)
        sums = rows.values @ weights - rows.zero_points * weights[(0,) * (weights.ndim - 2)].sum(0)
        return np.asarray(sums * rows.scales * np.array(self.weight_scales.scales))


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", fed(floats([[1, 0], [4, 0]])), weights([[0], [1]]), adj_x=True))
class HybridMatMulQuantizesBeforeTransposing(BatchMatMul):
    """With adj_x, finds a scale for each run of the depth as it is stored, and applies it to the transposed row."""

    def hybrid(self, x: Array, weights: Array) -> Array:
        if not self.adj_x:
            return super().hybrid(x, weights)
        stored = x.swapaxes(-1, -2)
        rows = to_int8(stored.reshape(x.shape), asymmetric=self.options["asymmetric_quantize_inputs"])
        steps = rows.values.reshape(stored.shape).swapaxes(-1, -2) - rows.zero_points
        return np.asarray(steps @ weights.astype(np.int64) * rows.scales * np.array(self.weight_scales.scales))


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", data(1, 1), weights([[1], [1]], scales=(1.0, 2.0), axis=0), adj_y=True))
class HybridMatMulSeesScalesOnLastAxisOnly(BatchMatMul):
    """Looks for per-channel scales on the last axis, and so takes those of transposed weights for per-tensor ones."""

    def hybrid(self, x: Array, weights: Array) -> Array:
        if self.adj_y:
            self.weight_scales = replace(self.weight_scales, scales=self.weight_scales.scales[:1])
        return super().hybrid(x, weights)
