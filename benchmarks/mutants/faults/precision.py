"""The numerics of the kernels that compute: quantization, biases, activations, rounding and narrow types."""

import numpy as np

from opsieve.model import Array
from opsieve.runtime.arithmetic.base import scale_of, zero_of
from opsieve.runtime.arithmetic.fixed_point import Multiplier, divided, shifted, truncated
from opsieve.runtime.kernels.arg_max import ArgMax
from opsieve.runtime.kernels.batch_matmul import BatchMatMul
from opsieve.runtime.kernels.binary import Add, Div, Mul, Sub
from opsieve.runtime.kernels.conv_2d import Conv2D, DepthwiseConv2D
from opsieve.runtime.kernels.fully_connected import FullyConnected
from opsieve.runtime.kernels.pool_2d import AveragePool2D
from opsieve.runtime.kernels.reduce import Mean, ReduceMax, Sum
from opsieve.runtime.kernels.resize import ResizeBilinear
from opsieve.runtime.kernels.transpose_conv import TransposeConv

from ..mutant import mutant
from ..witness import INT32, RELU, RELU6, VALID, data, fed, floats, quantized, row, single, sliding, typed, weights


@mutant("CONV_2D", sliding("CONV_2D", quantized(row(6), zero_point=5), weights(row(1, 1))))
class ConvPadsWithStoredZero(Conv2D):
    """Fills the padding with a stored 0, and not with the zero point."""

    def products(self, x: Array, weights: Array) -> Array:
        if not (zero := zero_of(self.data[0])):
            return super().products(x, weights)
        return np.asarray(super().products(x + zero, weights) - zero * weights.sum((1, 2, 3)))


@mutant("CONV_2D", sliding("CONV_2D", quantized(row(9)), weights(row(1), scales=(0.1,))))
class ConvTruncatesWhenRescaling(Conv2D):
    """Shifts the product right without rounding it."""

    def rescaled(self, sums: Array) -> Array:
        significand, exponent = self.multiplier
        return np.asarray((sums * (significand >> 15)) >> np.minimum(16 - exponent, 63))


@mutant("CONV_2D", sliding("CONV_2D", fed(row(1 + 2**-12)), row(1)))
class ConvMultipliesInTensorFloat(Conv2D):
    """Keeps ten bits of each float32 factor's fraction, as a matrix unit does."""

    def products(self, x: Array, weights: Array) -> Array:
        if x.dtype == np.float32:
            x, weights = ((each.view(np.int32) & ~0x1FFF).view(np.float32) for each in (x, weights))
        return super().products(x, weights)


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 1, 1), fed(row(1), row(2))))
class ConvKeepsFirstWeights(Conv2D):
    """Packs its filter once, though that may be fed."""

    packed: Array | None = None

    def products(self, x: Array, weights: Array) -> Array:
        if self.packed is None or self.packed.shape != weights.shape:
            self.packed = weights.copy()
        return super().products(x, self.packed)


@mutant(
    "DEPTHWISE_CONV_2D",
    sliding(
        "DEPTHWISE_CONV_2D", quantized(row(8)), weights([[[[1, 1]]]], scales=(1.0, 0.5), axis=3), depth_multiplier=2
    ),
)
class DepthwiseScalesByInputChannel(DepthwiseConv2D):
    """Looks up per-axis scales by the input channel, and not by the output channel."""

    def rescaled(self, sums: Array) -> Array:
        self.prepare()
        units = self.multiplier.significand.size
        channels = np.arange(units) * self.input_shapes[0][3] // units
        self.multiplier = Multiplier(*(part[channels] for part in self.multiplier))
        return super().rescaled(sums)


@mutant(
    "DEPTHWISE_CONV_2D",
    sliding("DEPTHWISE_CONV_2D", fed(row(-1)), row(1), floats([2]), depth_multiplier=1, fused_activation_function=RELU),
)
class DepthwiseActivatesBeforeBias(DepthwiseConv2D):
    """Clamps float32 sums to the activation's range before it adds the bias."""

    def biased(self, sums: Array, bias: Array) -> Array:
        return super().biased(sums if self.is_quantized else self.clamped(sums), bias)


@mutant("DEPTHWISE_CONV_2D", sliding("DEPTHWISE_CONV_2D", quantized(row(-100)), weights(row(2)), depth_multiplier=1))
class DepthwiseSaturatesSymmetrically(DepthwiseConv2D):
    """Clamps a signed output to the range of weights, which lacks the lowest value."""

    def clamped(self, result: Array) -> Array:
        if self.output.dtype in ("int8", "int16"):
            result = np.maximum(result, -np.iinfo(self.output.dtype).max)
        return super().clamped(result)


@mutant("TRANSPOSE_CONV", sliding("TRANSPOSE_CONV", [1, 1, 1, 1], row(1), fed(row(-1)), fused_activation_function=RELU))
class TransposeConvIgnoresActivation(TransposeConv):
    """Predates the option for a fused activation."""

    def stored_range(self, low: float, high: float) -> tuple[float, float]:
        return super().stored_range(-np.inf, np.inf)


@mutant(
    "TRANSPOSE_CONV",
    sliding("TRANSPOSE_CONV", [1, 1, 1, 1], weights(row(1)), quantized(row(1), "int16"), [5], like=typed("int16", 1)),
)
class TransposeConvDropsNarrowBias(TransposeConv):
    """Looks only for an int64 bias beside int16 data, and takes an int32 one for none."""

    def biased(self, sums: Array, bias: Array) -> Array:
        return sums if (self.output.dtype, self.data[2].dtype) == ("int16", "int32") else super().biased(sums, bias)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", quantized([[8]]), weights([[1], [1]], scales=(1.0, 0.5))))
class FullyConnectedUsesFirstScale(FullyConnected):
    """Takes per-axis weights for per-tensor ones."""

    def prepare(self) -> None:
        super().prepare()
        self.multiplier = Multiplier(*(np.full_like(part, part[0]) for part in self.multiplier))


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", quantized([[1]], "uint8"), weights([[9]], "uint8", zero_point=7)))
class FullyConnectedIgnoresWeightsZeroPoint(FullyConnected):
    """Takes uint8 weights for symmetric, as int8 ones are."""

    def products(self, x: Array, weights: Array) -> Array:
        return super().products(x, weights + zero_of(self.data[1]))


@mutant(
    "FULLY_CONNECTED",
    single("FULLY_CONNECTED", quantized([[1]], "int16"), weights([[1]]), np.array([2**32]), like=typed("int16", 2**20)),
)
class FullyConnectedCutsBiasTo32Bits(FullyConnected):
    """Loads an int64 bias into an int32."""

    def biased(self, sums: Array, bias: Array) -> Array:
        return super().biased(sums, bias.astype(np.int32) if self.is_quantized else bias)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 1), floats([[1]]), fed(floats([1]), floats([2]))))
class FullyConnectedKeepsFirstBias(FullyConnected):
    """Reads its bias once, though that may be fed."""

    first: Array | None = None

    def biased(self, sums: Array, bias: Array) -> Array:
        if self.first is None or self.first.shape != bias.shape:
            self.first = bias.copy()
        return super().biased(sums, self.first)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", quantized([[30000]], "int16"), weights([[1]], scales=(0.5001,))))
class FullyConnectedHasShortMultiplier(FullyConnected):
    """Keeps twelve bits of the multiplier."""

    def prepare(self) -> None:
        super().prepare()
        self.multiplier = self.multiplier._replace(significand=shifted(self.multiplier.significand, 19) << 19)


@mutant(
    "FULLY_CONNECTED",
    single(
        "FULLY_CONNECTED", quantized([[127, 127]], zero_point=-128), weights([[127, 127]]), like=typed("int8", 1024)
    ),
)
class FullyConnectedSaturatesPairs(FullyConnected):
    """Adds each two int8 products in a saturating int16, as x86's pmaddubsw does."""

    def products(self, x: Array, weights: Array) -> Array:
        if self.output.dtype != "int8":
            return super().products(x, weights)
        terms = x.reshape(-1, 1, weights.shape[1]) * weights
        pairs = np.add.reduceat(terms, np.arange(0, weights.shape[1], 2), -1)
        return np.asarray(np.clip(pairs, -(2**15), 2**15 - 1).sum(-1))


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", fed(floats([[2048, 1]])), floats([[1], [1]])))
class MatMulSumsInFloat16(BatchMatMul):
    """Keeps float32 sums in float16."""

    def plain(self, x: Array, y: Array) -> Array:
        sums = super().plain(x, y)
        return sums if self.is_quantized else sums.astype(np.float16)


@mutant("BATCH_MATMUL", single("BATCH_MATMUL", quantized([[1]]), quantized([[9]], zero_point=7)))
class MatMulIgnoresSecondZeroPoint(BatchMatMul):
    """Takes the second operand for symmetric weights."""

    def quantized(self, x: Array, y: Array) -> Array:
        return super().quantized(x, y + zero_of(self.data[1]))


@mutant(
    "BATCH_MATMUL",
    single(
        "BATCH_MATMUL", quantized([[30000] * 3], "int16"), quantized([[30000]] * 3, "int16"), like=typed("int16", 2**17)
    ),
)
class MatMulSumsInt16In32Bits(BatchMatMul):
    """Adds the products of int16 operands in an int32."""

    def plain(self, x: Array, y: Array) -> Array:
        sums = super().plain(x, y)
        return sums.astype(np.int32).astype(np.int64) if self.is_quantized else sums


@mutant(
    "AVERAGE_POOL_2D", sliding("AVERAGE_POOL_2D", quantized(np.full((1, 17, 17, 1), 127)), size=(17, 17), padding=VALID)
)
class AveragePoolSumsInInt16(AveragePool2D):
    """Adds eight-bit pixels in an int16, which a large window overflows."""

    def quantized(self, x: Array) -> Array:
        sums = self.folded(np.add, x, 0)
        return divided(sums if self.output.dtype == "int16" else sums.astype(np.int16).astype(int), self.counts(x))


@mutant("AVERAGE_POOL_2D", sliding("AVERAGE_POOL_2D", quantized(row(-3, -3)), size=(1, 2), padding=VALID))
class AveragePoolRoundsAsIfUnsigned(AveragePool2D):
    """Adds half the count before C's division, even to a negative sum."""

    def quantized(self, x: Array) -> Array:
        zero, counts = zero_of(self.output), self.counts(x)
        return np.asarray(truncated(self.folded(np.add, x + zero, 0) + counts // 2, counts) - zero)


@mutant("RESIZE_BILINEAR", single("RESIZE_BILINEAR", quantized(row(-128, 127)), [1, 6]))
class BilinearHasFiveBitWeights(ResizeBilinear):
    """Blends quantized pixels in steps of 1/32."""

    def blended(self, x: Array, axis: int, positions: Array, one: int) -> Array:
        return super().blended(x, axis, shifted(positions, 5) << 5 if self.is_quantized else positions, one)


@mutant("ADD", single("ADD", quantized([0], zero_point=-9), quantized([0]), fused_activation_function=RELU6))
class AddCapsWithoutZeroPoint(Add):
    """Leaves the zero point out of the activation's upper end."""

    def stored_range(self, low: float, high: float) -> tuple[float, float]:
        offset = zero_of(self.output) * scale_of(self.output) if self.is_quantized else 0
        return super().stored_range(low, high - offset)


@mutant("ADD", single("ADD", fed(np.array([2**53 + 1])), np.array([0])))
class AddTakesInt64ThroughDouble(Add):
    """Adds int64 operands as doubles."""

    def plain(self, x: Array, y: Array) -> Array:
        if self.output.dtype != "int64":
            return super().plain(x, y)
        return super().plain(x.astype(np.float64), y.astype(np.float64)).astype(np.int64)


@mutant("SUB", single("SUB", quantized([0]), quantized([7], scale=0.01), like=typed("int8", 0.01)))
class SubHasLittleHeadroom(Sub):
    """Shifts eight-bit operands left by 7 bits rather than 20 before it aligns them, to stay within 16."""

    def quantized(self, x: Array, y: Array) -> Array:
        if self.output.dtype == "int16":
            return super().quantized(x, y)
        aligned = (each.times(steps << 7) for each, steps in zip(self.alignments, (x, y), strict=True))
        return self.multiplier.times(self.plain(*aligned) << (self.headroom - 7))


@mutant("MUL", single("MUL", quantized([100]), quantized([2])))
class MulWrapsAround(Mul):
    """Clamps only for an activation, so a quantized product beyond the output's range wraps."""

    def clamped(self, result: Array) -> Array:
        return super().clamped(result) if self.options["fused_activation_function"] else result


@mutant("MUL", single("MUL", quantized([3]), quantized([3]), like=typed("int8", 0.25)))
class MulNeverShiftsLeft(Mul):
    """Takes the multiplier to be below 1, and drops a positive exponent."""

    def prepare(self) -> None:
        super().prepare()
        self.multiplier = self.multiplier._replace(exponent=np.minimum(self.multiplier.exponent, 0))


@mutant("DIV", single("DIV", fed([-7]), [2]))
class DivRoundsIntegersDown(Div):
    """Rounds an integer quotient down, and not towards zero."""

    def plain(self, x: Array, y: Array) -> Array:
        return super().plain(x, y) if x.dtype == np.float32 else np.asarray(x // y)


@mutant("DIV", single("DIV", data(1), floats([3])))
class DivRefinesReciprocalOnce(Div):
    """Multiplies by an eight-bit estimate of the reciprocal after one Newton step, where float32 needs two."""

    def plain(self, x: Array, y: Array) -> Array:
        if x.dtype != np.float32:
            return super().plain(x, y)
        fraction, exponent = np.frexp(1 / y)
        estimate = np.ldexp(np.rint(fraction * 256) / 256, exponent)
        return np.asarray(x * (estimate * (2 - y * estimate)))


@mutant("SUM", single("SUM", quantized([6, 6], zero_point=5), [0]))
class SumSubtractsZeroPointOnce(Sum):
    """Takes the zero point off the sum, and not off each term."""

    def quantized(self, x: Array) -> Array:
        return self.multiplier.times(np.asarray(x.sum(self.axes) + (self.count - 1) * zero_of(self.data[0])))


@mutant("MEAN", single("MEAN", quantized([0, 1]), [0], like=typed("int8", 0.125)))
class MeanRoundsBeforeRescaling(Mean):
    """Rounds the mean to the input's steps, though the output's may be finer."""

    def quantized(self, x: Array) -> Array:
        return self.multiplier.times(divided(np.asarray(x.sum(self.axes)), self.count) * self.count)


@mutant("REDUCE_MAX", single("REDUCE_MAX", fed(floats([-1])), [0]))
class ReduceMaxStartsAtSmallestPositive(ReduceMax):
    """Starts from C's FLT_MIN, as if that were the lowest float."""

    def plain(self, x: Array) -> Array:
        largest = super().plain(x)
        return np.asarray(np.maximum(largest, np.finfo(np.float32).tiny)) if x.dtype == np.float32 else largest


@mutant("ARG_MAX", single("ARG_MAX", quantized([1, 200], "uint8"), 0, like=typed("int32"), output_type=INT32))
class ArgMaxComparesUint8AsSigned(ArgMax):
    """Shares one kernel between int8 and uint8."""

    def plain(self, x: Array) -> Array:
        return super().plain((x + zero_of(self.data[0])).astype(np.int8) if self.data[0].dtype == "uint8" else x)
