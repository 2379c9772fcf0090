"""GELU, RELU_0_TO_1, RELU_N1_TO_1, SIGN and POW."""

import numpy as np

from opsieve.model import Array
from opsieve.model.graph import Options
from opsieve.runtime.arithmetic.base import scale_of, zero_of
from opsieve.runtime.kernels.activations import Gelu, Relu0To1, ReluN1To1
from opsieve.runtime.kernels.binary import Pow
from opsieve.runtime.kernels.functions import Sign

from ..mutant import mutant
from ..witness import fed, floats, quantized, single, typed


@mutant("GELU", single("GELU", quantized([-27], scale=0.1), like=typed("int8", 1e-4), approximate=True))
class GeluTableIgnoresApproximate(Gelu):
    """Fills the table for quantized data from erf, whatever the option says."""

    def prepare(self) -> None:
        self.options: Options = {**self.options, "approximate": False}
        super().prepare()


@mutant("GELU", single("GELU", fed(floats([-4.1]))))
class GeluSaturatesEarly(Gelu):
    """In float32, gives exactly 0 below -4 and exactly x above 4."""

    def plain(self, x: Array) -> Array:
        result = super().plain(x)
        return np.where(abs(x) > 4, np.maximum(x, 0), result) if self.output.dtype == "float32" else result


@mutant("RELU_0_TO_1", single("RELU_0_TO_1", quantized([100], scale=1 / 256)))
class Relu0To1WrapsUpperEnd(Relu0To1):
    """Casts the quantized 1 to the output's type, though it may lie beyond that."""

    def stored_range(self, low: float, high: float) -> tuple[float, float]:
        low, right = super().stored_range(low, high)
        if not self.is_quantized:
            return low, right
        end = min(round(high / scale_of(self.output)), 2**30) + zero_of(self.output)
        return low, int(np.array(end).astype(self.output.dtype))


@mutant("RELU_N1_TO_1", single("RELU_N1_TO_1", quantized([-100], scale=0.1, zero_point=20)))
class ReluN1To1NegatesUpperEnd(ReluN1To1):
    """For int8, takes the lower end for the negated upper one, which holds only for a zero point of 0."""

    def stored_range(self, low: float, high: float) -> tuple[float, float]:
        low, high = super().stored_range(low, high)
        return -high if self.output.dtype == "int8" else low, high


@mutant("SIGN", single("SIGN", fed(floats([-0.0]))))
class SignTestsBitsForZero(Sign):
    """Tests a float's bits for zero, and so gives -1 for -0.0."""

    def plain(self, x: Array) -> Array:
        return np.where(np.signbit(x), -1, super().plain(x))


@mutant("SIGN", single("SIGN", fed([-(2**31)])))
class SignNegatesLowestInteger(Sign):
    """Computes (x >> 31) - (-x >> 31), which is 0 for the lowest int32."""

    def plain(self, x: Array) -> Array:
        return np.asarray((x >> 31) - (-x >> 31)) if x.dtype == np.int32 else super().plain(x)


@mutant("POW", single("POW", fed([3]), [17]))
class PowTakesIntegersThroughFloat(Pow):
    """Calls powf for int32, which has only 24 bits for the result."""

    def plain(self, x: Array, y: Array) -> Array:
        result = super().plain(x, y)
        return result.astype(np.float32).astype(np.float64) if x.dtype == np.int32 else result


@mutant("POW", single("POW", fed(floats([0])), floats([0])))
class PowOfZeroIsAlwaysZero(Pow):
    """Returns 0 for a float32 base of 0 to keep it from the logarithm, even if the exponent is 0."""

    def plain(self, x: Array, y: Array) -> Array:
        result = super().plain(x, y)
        return np.where(x == 0, 0, result) if x.dtype == np.float32 else result


@mutant("POW", single("POW", fed(floats([2, 3])), floats(-2)))
class PowDropsSignOfScalarExponent(Pow):
    """Multiplies repeatedly for a single whole exponent, and forgets the reciprocal for a negative one."""

    def plain(self, x: Array, y: Array) -> Array:
        return super().plain(x, abs(y) if y.dtype == np.float32 and y.size == 1 and y.item().is_integer() else y)
