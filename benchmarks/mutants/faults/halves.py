"""Arithmetic on float16: narrowing a result, a small range, and bits that are handled as integers."""

import numpy as np

from opsieve.model import Array
from opsieve.runtime.kernels.activations import Tanh
from opsieve.runtime.kernels.binary import Add, Maximum, Mul
from opsieve.runtime.kernels.conv_2d import Conv2D
from opsieve.runtime.kernels.fully_connected import FullyConnected

from ..mutant import mutant
from ..witness import RELU6, fed, halves, row, single, sliding
from .shared import without_tail


@mutant("ADD", single("ADD", fed(halves([1])), halves([0.00095])))
class HalfAddTruncates(Add):
    """Narrows the float32 sum by dropping its low bits."""

    def plain(self, x: Array, y: Array) -> Array:
        sums = super().plain(x, y)
        return (sums.view(np.int32) & ~0x1FFF).view(np.float32) if self.output.dtype == "float16" else sums


@mutant("MUL", single("MUL", fed(halves([1.4141])), halves([1.4141])))
class HalfMulLosesRoundingCarry(Mul):
    """Masks the fraction after it rounds it, so a product that rounds up to a power of two comes out as half that."""

    def plain(self, x: Array, y: Array) -> Array:
        exact = super().plain(x, y)
        if self.output.dtype != "float16":
            return exact
        rounded = exact.astype(np.float16)
        return np.where((abs(np.frexp(rounded)[0]) == 0.5) & (abs(rounded) > abs(exact)), rounded / 2, rounded)


@mutant("MUL", single("MUL", fed(halves([1000])), halves([1000])))
class HalfMulWrapsExponent(Mul):
    """Keeps five bits of the product's exponent without a check for overflow, so a large product comes out small."""

    def plain(self, x: Array, y: Array) -> Array:
        exact = super().plain(x, y)
        return np.where(abs(exact) >= 2**17, exact / 2**32, exact) if self.output.dtype == "float16" else exact


@mutant("MAXIMUM", single("MAXIMUM", fed(halves([-1])), halves([-2])))
class HalfMaximumComparesBits(Maximum):
    """Shares the int16 kernel, which orders two negative numbers the wrong way."""

    def plain(self, x: Array, y: Array) -> Array:
        if self.output.dtype != "float16":
            return super().plain(x, y)
        return super().plain(*(each.astype(np.float16).view(np.int16) for each in (x, y))).view(np.float16)


@mutant("TANH", single("TANH", fed(halves([6]))))
class HalfTanhKeepsFloat32Limit(Tanh):
    """Keeps the float32 kernel's clamp to 9 before exp(2x), which overflows float16 from 5.55 on and gives NaN."""

    def plain(self, x: Array) -> Array:
        if self.output.dtype != "float16":
            return super().plain(x)
        power = np.expm1(2 * np.clip(x, -9, 9)).astype(np.float16).astype(np.float32)
        return np.asarray(power / (power + 2))


@mutant(
    "FULLY_CONNECTED", single("FULLY_CONNECTED", fed(halves([[7]])), halves([[1]]), fused_activation_function=RELU6)
)
class HalfFullyConnectedHasNoUpperClamp(FullyConnected):
    """Takes every fused activation for a lower bound alone."""

    def stored_range(self, low: float, high: float) -> tuple[float, float]:
        return super().stored_range(low, np.inf if self.output.dtype == "float16" else high)


@mutant("CONV_2D", sliding("CONV_2D", fed(row(1, dtype="float16")), halves([[[[0]]]] * 9), halves([1] * 9)))
class HalfConvDropsTailOfBias(Conv2D):
    """Widens a float16 bias eight elements at a time if it has that many, and forgets the rest."""

    def biased(self, sums: Array, bias: Array) -> Array:
        return super().biased(sums, without_tail(bias, 8) if self.output.dtype == "float16" else bias)
