"""Unpacking int4 and int2: the order within a byte, the sign, and rows and tensors that end inside a byte."""

import numpy as np

from opsieve.model import Array
from opsieve.model.dtypes import TYPES
from opsieve.model.graph import Shape
from opsieve.runtime.arithmetic.base import Arithmetic
from opsieve.runtime.kernels.conv_2d import Conv2D, DepthwiseConv2D
from opsieve.runtime.kernels.conversions import Dequantize
from opsieve.runtime.kernels.embedding_lookup import EmbeddingLookup
from opsieve.runtime.kernels.fully_connected import FullyConnected

from ..mutant import mutant
from ..witness import data, fed, quantized, row, single, sliding, typed, weights
from .shared import Buffers

FLOAT = typed("float32")


class _Unpacking(Arithmetic):
    """Reads the inputs of one packed type in its own way."""

    packed = "int4"

    def unpacked(self, values: Array, shape: Shape) -> Array:
        """What it reads in place of these values. Both are flat int8."""
        raise NotImplementedError

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        read = [
            self.unpacked(x.astype(np.int8), shape) if tensor.dtype == self.packed else x
            for x, tensor, shape in zip(inputs, self.data, self.input_shapes, strict=True)
        ]
        super().execute(read, outputs)

    def reversed_in_bytes(self, values: Array) -> Array:
        return read_at(values, np.arange(values.size) ^ (TYPES[self.packed].per_byte - 1))


def read_at(values: Array, positions: Array) -> Array:
    """Zeros follow the last value."""
    return np.asarray(np.append(values, np.int8(0))[np.minimum(positions, values.size)].ravel())


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 1), weights([[1], [2]], "int4")))
class FullyConnectedPadsInt4Rows(_Unpacking, FullyConnected):
    """Takes each row of int4 weights to begin with a new byte, even if the depth is odd."""

    def unpacked(self, values: Array, shape: Shape) -> Array:
        units, depth = shape
        return read_at(values, np.arange(units)[:, None] * (depth + depth % 2) + np.arange(depth))


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", quantized([[0, 1] + [0] * 30]), weights([[0, 1] * 16], "int4")))
class FullyConnectedDoesNotInterleaveNibbles(_Unpacking, FullyConnected):
    """Unpacks sixteen bytes at a time, and stores all their low nibbles before the high ones. Its tail is right."""

    def unpacked(self, values: Array, shape: Shape) -> Array:
        whole = values.size - values.size % 32
        return np.concatenate([values[:whole].reshape(-1, 16, 2).swapaxes(1, 2).ravel(), values[whole:]])


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", data(1, 4), weights([[1, 0, 0, 0]], "int2")))
class FullyConnectedReadsInt2FromHighBits(_Unpacking, FullyConnected):
    """Takes the four int2 weights of a byte from its high bits down."""

    packed = "int2"

    def unpacked(self, values: Array, shape: Shape) -> Array:
        return self.reversed_in_bytes(values)


@mutant("FULLY_CONNECTED", single("FULLY_CONNECTED", quantized([[1]]), weights([[-2]], "int2")))
class FullyConnectedTakesInt2ForTernary(_Unpacking, FullyConnected):
    """Decodes int2 weights with a table of -1, 0 and 1, whose entry for -2 is 0."""

    packed = "int2"

    def unpacked(self, values: Array, shape: Shape) -> Array:
        return np.where(values == -2, 0, values)


@mutant("CONV_2D", sliding("CONV_2D", quantized(row(1)), weights(row(1), "int4")))
class ConvDropsLastNibble(_Unpacking, Conv2D):
    """Unpacks count / 2 bytes, and so leaves the last of an odd count of weights 0."""

    def unpacked(self, values: Array, shape: Shape) -> Array:
        return np.where(np.arange(values.size) < values.size // 2 * 2, values, 0)


@mutant("CONV_2D", sliding("CONV_2D", quantized(row(1)), weights(row(-8), "int4")))
class ConvExtendsSignAboveEight(_Unpacking, Conv2D):
    """Takes 16 off a nibble that is above 8, rather than at least 8, so -8 becomes 8."""

    def unpacked(self, values: Array, shape: Shape) -> Array:
        return np.where(values == -8, 8, values)


@mutant(
    "DEPTHWISE_CONV_2D",
    sliding("DEPTHWISE_CONV_2D", quantized(row(1)), weights([[[[1, 2]]]], "int4"), depth_multiplier=2),
)
class DepthwiseSwapsNibbles(_Unpacking, DepthwiseConv2D):
    """Takes the high nibble of each byte first."""

    def unpacked(self, values: Array, shape: Shape) -> Array:
        return self.reversed_in_bytes(values)


@mutant("DEQUANTIZE", single("DEQUANTIZE", weights([-1], "int4"), like=FLOAT))
class DequantizeZeroExtendsLastNibble(_Unpacking, Dequantize):
    """Masks the last of an odd count of int4 values, and does not extend its sign."""

    def unpacked(self, values: Array, shape: Shape) -> Array:
        if values.size % 2:
            values[-1] &= 0xF
        return values


@mutant("DEQUANTIZE", single("DEQUANTIZE", weights([0, 0, 1], "int2"), like=FLOAT))
class DequantizeDoesNotShiftInInt2Tail(_Unpacking, Dequantize):
    """Reads each int2 value of a last, partial byte from that byte's lowest bits."""

    packed = "int2"

    def unpacked(self, values: Array, shape: Shape) -> Array:
        return read_at(values, np.minimum(np.arange(values.size), values.size // 4 * 4))


@mutant("EMBEDDING_LOOKUP", single("EMBEDDING_LOOKUP", fed([1]), weights([[1], [2]], "int4"), like=FLOAT))
class EmbeddingStartsRowsAtWholeBytes(_Unpacking, EmbeddingLookup):
    """Finds an int4 row at the byte row * length / 2, and starts with its low nibble even if that is another row's."""

    def unpacked(self, values: Array, shape: Shape) -> Array:
        length = values.size // shape[0]
        return read_at(values, np.arange(shape[0])[:, None] * length // 2 * 2 + np.arange(length))
