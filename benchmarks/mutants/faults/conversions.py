"""QUANTIZE, DEQUANTIZE, CAST, FILL and ZEROS_LIKE."""

import numpy as np

from opsieve.model import Array
from opsieve.model.graph import Shape
from opsieve.runtime.arithmetic.base import scale_of, zero_of
from opsieve.runtime.kernels.conversions import Cast, Dequantize, Quantize
from opsieve.runtime.kernels.shape import Fill, ZerosLike
from opsieve.runtime.parameter import Parameter

from ..mutant import mutant
from ..witness import data, fed, floats, quantized, single, typed
from .shared import Buffers


@mutant("QUANTIZE", single("QUANTIZE", quantized([1]), like=typed("uint8", 1, 100)))
class QuantizeOnlyFlipsSignBit(Quantize):
    """Converts between int8 and uint8 of one scale by flipping the top bit, whatever the zero points are."""

    def quantized(self, x: Array) -> Array:
        source, target = self.element, self.output
        if {source.dtype, target.dtype} != {"int8", "uint8"} or scale_of(source) != scale_of(target):
            return super().quantized(x)
        return np.asarray(x + zero_of(source) + (128 if source.dtype == "int8" else -128) - zero_of(target))


@mutant("DEQUANTIZE", single("DEQUANTIZE", fed(np.array([2**-20], np.float16)), like=typed("float32")))
class DequantizeFlushesSubnormalHalves(Dequantize):
    """Takes every float16 with an exponent field of 0 for zero."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        (x,) = inputs
        super().execute([x if self.is_quantized else np.where(abs(x) < np.finfo(np.float16).tiny, 0, x)], outputs)


@mutant("CAST", single("CAST", fed(floats([0.5])), like=typed("bool")))
class CastTruncatesBeforeBool(Cast):
    """Casts a float to bool by way of an integer, so a fraction below 1 is false."""

    def plain(self, x: Array) -> Array:
        return super().plain(np.trunc(x) if self.output.dtype == "bool" and x.dtype.kind == "f" else x)


@mutant("FILL", single("FILL", fed([2], [3]), floats(7), like=typed("float32")))
class FillKeepsFirstDims(Fill):
    """Sizes its output once, though the sizes may be fed."""

    first: list[Shape] | None = None

    def configure(self, dims: Parameter, value: Shape) -> list[Shape]:
        shapes = super().configure(dims, value)
        self.first = self.first or shapes
        return self.first


@mutant("ZEROS_LIKE", single("ZEROS_LIKE", data(2, dtype="int64")))
class ZerosLikeClearsFourBytesEach(ZerosLike):
    """Clears four bytes for each element, which is half of an int64 output."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        outputs[0].view(np.uint8)[: 4 * outputs[0].size] = 0
