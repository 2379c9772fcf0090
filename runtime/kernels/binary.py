"""ADD, SUB, MUL, DIV, POW, MAXIMUM and MINIMUM."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.base import scale_of
from ..arithmetic.fixed_point import Multiplier, divided, truncated
from ..arithmetic.pairwise import Pairwise

_QUOTIENT_BITS = 30


class _Sum(Pairwise):
    """Both operands are shifted left, and brought to twice the larger scale. Their sum then fits 32 bits."""

    def prepare(self) -> None:
        scales = list(map(scale_of, self.data))
        self.headroom = 15 if self.output.dtype == "int16" else 20
        self.alignments = [Multiplier.of(scale / (2 * max(scales))) for scale in scales]
        self.multiplier = Multiplier.of(2 * max(scales) / 2**self.headroom / scale_of(self.output))

    def quantized(self, x: Array, y: Array) -> Array:
        aligned = (each.times(steps << self.headroom) for each, steps in zip(self.alignments, (x, y), strict=True))
        return self.multiplier.times(self.plain(*aligned))


class Add(_Sum):
    operators = ("ADD",)
    plain_types = (*Pairwise.plain_types, "int16")
    function = np.add


class Sub(_Sum):
    operators = ("SUB",)
    function = np.subtract


class Mul(Pairwise):
    operators = ("MUL",)
    plain_types = (*Pairwise.plain_types, "int16", "uint32")
    function = np.multiply

    def prepare(self) -> None:
        self.multiplier = Multiplier.of(scale_of(self.data[0]) * scale_of(self.data[1]) / scale_of(self.output))

    def quantized(self, x: Array, y: Array) -> Array:
        return self.multiplier.times(self.plain(x, y))


class Div(Pairwise):
    operators = ("DIV",)
    plain_types = ("float32", "int32")

    def prepare(self) -> None:
        real = scale_of(self.data[0]) / scale_of(self.data[1]) / scale_of(self.output)
        significand, exponent = Multiplier.of(real)
        self.multiplier = Multiplier(significand, exponent - _QUOTIENT_BITS)

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(x / y) if x.dtype == np.float32 else truncated(x, y)

    def quantized(self, x: Array, y: Array) -> Array:
        return self.multiplier.times_wide(divided(x << _QUOTIENT_BITS, y))


class Pow(Pairwise):
    operators = ("POW",)
    plain_types = ("float32", "int32")
    quantized_types = ()

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(x ** (y if y.dtype == np.float32 else np.maximum(y, 0)))


class Maximum(Pairwise):
    operators = ("MAXIMUM",)
    keeps_quantization = True
    function = np.maximum


class Minimum(Pairwise):
    operators = ("MINIMUM",)
    keeps_quantization = True
    function = np.minimum
