"""The activations and the functions of one element: shortcuts, approximations and tables."""

from math import factorial

import numpy as np

from opsieve.model import Array
from opsieve.runtime.arithmetic.base import scale_of
from opsieve.runtime.kernels.activations import Elu, HardSwish, LeakyRelu, Logistic, Relu6, Tanh
from opsieve.runtime.kernels.functions import Abs, Ceil, Cos, Exp, Floor, Log, LogicalNot, Round, Rsqrt, Sin, Sqrt

from ..mutant import mutant
from ..witness import fed, floats, quantized, single, typed


@mutant("RELU6", single("RELU6", quantized([5]), like=typed("int8", 0.25)))
class Relu6CapsInInputSteps(Relu6):
    """Quantizes the 6 with the input's scale, and applies it to the output."""

    def stored_range(self, low: float, high: float) -> tuple[float, float]:
        ratio = scale_of(self.output) / scale_of(self.element) if self.is_quantized else 1
        return super().stored_range(low, high * ratio)


@mutant("LEAKY_RELU", single("LEAKY_RELU", fed(floats([1])), alpha=2.0))
class LeakyReluTakesLarger(LeakyRelu):
    """Takes the larger of x and alpha x in float32, which holds only for an alpha up to 1."""

    def plain(self, x: Array) -> Array:
        return np.asarray(np.maximum(x, x * self.alpha))


@mutant("ELU", single("ELU", fed(floats([100]))))
class EluMasksByMultiplying(Elu):
    """Multiplies the unused branch by 0, which gives NaN where its exponential overflows."""

    def plain(self, x: Array) -> Array:
        return super().plain(x) if self.is_quantized else np.asarray(np.maximum(x, 0) + (x < 0) * np.expm1(x))


@mutant("HARD_SWISH", single("HARD_SWISH", quantized([127])))
class HardSwishTableLacksLastEntry(HardSwish):
    """Stops filling its table before the largest stored value."""

    def prepare(self) -> None:
        super().prepare()
        self.table[-1] = 0


@mutant("LOGISTIC", single("LOGISTIC", fed(floats([-10]))))
class LogisticSaturatesEarly(Logistic):
    """Gives exactly 0 below -9 and exactly 1 above 9."""

    def plain(self, x: Array) -> Array:
        return np.where(abs(x) > 9, x > 0, super().plain(x))


@mutant("TANH", single("TANH", quantized([8], "int16"), like=typed("int16", 2**-15)))
class TanhHasTwoIntegerBits(Tanh):
    """Brings int16 data to a fixed-point format that saturates at 4."""

    def plain(self, x: Array) -> Array:
        return super().plain(np.clip(x, -4, 4) if self.output.dtype == "int16" else x)


@mutant("ABS", single("ABS", quantized([-100], zero_point=100), like=typed("int8", 2)))
class AbsSaturatesBeforeRescaling(Abs):
    """Keeps the distance from the zero point in the data's own type, where it saturates."""

    def quantized(self, x: Array) -> Array:
        return super().quantized(np.minimum(abs(x), np.iinfo(self.element.dtype).max))


@mutant("SQRT", single("SQRT", fed(floats([0]))))
class SqrtMultipliesByReciprocalRoot(Sqrt):
    """Computes x times 1 / sqrt(x) in float32, which is NaN at 0."""

    def plain(self, x: Array) -> Array:
        return super().plain(x) if self.is_quantized else np.asarray(x * np.reciprocal(super().plain(x)))


@mutant("RSQRT", single("RSQRT", fed(floats([1]))))
class RsqrtRefinesGuessTwice(Rsqrt):
    """Refines a guess from the float32 bits with two Newton steps, where three are needed."""

    def plain(self, x: Array) -> Array:
        if self.is_quantized:
            return super().plain(x)
        root = np.asarray(np.int32(0x5F3759DF) - (x.view(np.int32) >> 1), np.int32).view(np.float32)
        for _ in range(2):
            root = root * (1.5 - x * root * root / 2)
        return np.where((x >= np.finfo(np.float32).tiny) & np.isfinite(x), root, super().plain(x))


@mutant("EXP", single("EXP", fed(floats([-100]))))
class ExpWrapsExponent(Exp):
    """Writes the power of two into the float32 exponent's eight bits, without a check for underflow."""

    def plain(self, x: Array) -> Array:
        if self.is_quantized:
            return super().plain(x)
        octaves = x.astype(np.float64) / np.log(2)
        return np.where(octaves < -127, np.exp2((octaves + 127) % 256 - 127), super().plain(x))


@mutant("LOG", single("LOG", quantized([4223], "int16"), like=typed("int16", 2**-11)))
class LogSkipsInterpolation(Log):
    """Has a table entry for every 128 int16 steps, and does not interpolate between them."""

    def quantized(self, x: Array) -> Array:
        return super().quantized(x & ~127 if self.output.dtype == "int16" else x)


@mutant("SIN", single("SIN", fed(floats([44]))))
class SinHasShortPi(Sin):
    """Takes whole turns off its argument with 3.14159 for pi."""

    def plain(self, x: Array) -> Array:
        wide, turn = x.astype(np.float64), 2 * 3.14159
        return super().plain(wide - np.rint(wide / turn) * turn)


@mutant("COS", single("COS", fed(floats([-9]))))
class CosReducesWithSignedRemainder(Cos):
    """Reduces its argument with C's fmod, which leaves one below -pi outside the range of its polynomial."""

    def plain(self, x: Array) -> Array:
        reduced = np.fmod(x.astype(np.float64) + np.pi, 2 * np.pi) - np.pi
        return np.asarray(sum((-(reduced**2)) ** n / factorial(2 * n) for n in range(12)))


@mutant("CEIL", single("CEIL", fed(floats([2**32]))))
class CeilGoesThroughInt32(Ceil):
    """Converts to a saturating int32 and back, even a number that is too large to have a fraction."""

    def plain(self, x: Array) -> Array:
        return np.where(np.isfinite(x), np.clip(super().plain(x), -(2.0**31), 2.0**31), x)


@mutant("FLOOR", single("FLOOR", fed(floats([-2]))))
class FloorLowersWholeNegatives(Floor):
    """Truncates, and takes 1 off every negative number, even a whole one."""

    def plain(self, x: Array) -> Array:
        return np.asarray(np.trunc(x) - (x < 0))


@mutant("ROUND", single("ROUND", fed(floats([2.5]))))
class RoundTakesHalvesAwayFromZero(Round):
    """Rounds halves away from zero, as C's round does, and not to the even neighbour."""

    def plain(self, x: Array) -> Array:
        return np.where(abs(x - np.trunc(x)) == 0.5, np.trunc(x) + np.sign(x), super().plain(x))


@mutant("LOGICAL_NOT", single("LOGICAL_NOT", fed(np.zeros(8, bool))))
class NotFlipsOneBytePerWord(LogicalNot):
    """Takes eight elements at a time as one word, and flips only that word's lowest bit."""

    def plain(self, x: Array) -> Array:
        places = np.arange(x.size)
        return np.where((places % 8 == 0) | (places >= x.size - x.size % 8), ~x.ravel(), x.ravel())
