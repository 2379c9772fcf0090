"""SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION."""

from math import inf, isqrt, log
from typing import ClassVar

import numpy as np

from ...model.dtypes import TYPES
from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Options, Shape, Tensor
from ..arithmetic.base import Arithmetic, scale_of
from ..arithmetic.fixed_point import Multiplier, divided, logarithm

_EXP_BITS = 30  # bits after the point of an exponential
_RESULT_BITS = 20  # those of a result, before it is rescaled
_SATURATING_STEP = 2**10  # one such step is far below LOG_SOFTMAX's range, and 255 of them still fit int64


class _OfRows(Arithmetic):
    quantized_types: ClassVar[tuple[str, ...]] = ("int8", "uint8")

    def configure(self, shape: Shape) -> list[Shape]:
        if not shape:
            raise InvalidModelError("the input needs an axis")
        return [shape]

    def prepare(self) -> None:
        self.multiplier = Multiplier.of(2.0**-_RESULT_BITS / scale_of(self.output))


class Softmax(_OfRows):
    operators = ("SOFTMAX",)
    quantized_types: ClassVar[tuple[str, ...]] = ("int8", "uint8", "int16")

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        may_widen = dtype == "int8" and "int16" in self.quantized_types
        return [("the output", self.output, (dtype, "int16") if may_widen else (dtype,))]

    def load(self, options: Options) -> None:
        self.beta = np.float32(options.get("beta", 1))
        if not 0 < self.beta < inf:
            raise UnsupportedModelError(f"a beta of {self.beta} is out of scope")

    def prepare(self) -> None:
        """A table of the exponentials, by the steps below the row's largest element."""
        super().prepare()
        type = TYPES[self.element.dtype]
        distances = np.arange(type.max - type.min + 1) * scale_of(self.element) * float(self.beta)
        self.exponentials = np.rint(np.exp(-distances) * 2**_EXP_BITS).astype(np.int64)

    def below_top(self, x: Array) -> Array:
        return np.asarray(x.max(-1, keepdims=True) - x)

    def plain(self, x: Array) -> Array:
        terms = np.exp(-self.below_top(x) * self.beta)
        return np.asarray(terms / terms.sum(-1, keepdims=True))

    def quantized(self, x: Array) -> Array:
        terms = self.exponentials[self.below_top(x)]
        return self.multiplier.times(divided(terms << _RESULT_BITS, terms.sum(-1, keepdims=True)))


class LogSoftmax(Softmax):
    operators = ("LOG_SOFTMAX",)
    quantized_types = ("int8", "uint8")

    def prepare(self) -> None:
        super().prepare()
        step = min(scale_of(self.element), _SATURATING_STEP)
        self.step, self.to_natural = round(step * 2 ** (2 * _RESULT_BITS)), Multiplier.of(log(2))

    def plain(self, x: Array) -> Array:
        below = self.below_top(x)
        return np.asarray(-below - np.log(np.exp(-below).sum(-1, keepdims=True)))

    def quantized(self, x: Array) -> Array:
        below = self.below_top(x)
        total = logarithm(self.exponentials[below].sum(-1, keepdims=True), _RESULT_BITS) - (_EXP_BITS << _RESULT_BITS)
        return self.multiplier.times_wide(-(below * self.step >> _RESULT_BITS) - self.to_natural.times(total))


class L2Normalization(_OfRows):
    operators = ("L2_NORMALIZATION",)

    def plain(self, x: Array) -> Array:
        return np.asarray(x / np.maximum(np.sqrt((x * x).sum(-1, keepdims=True)), np.float32(1e-6)))

    def quantized(self, x: Array) -> Array:
        squares = np.maximum((x * x).sum(-1, keepdims=True), 1)
        lengths = np.vectorize(lambda square: isqrt(int(square) << 2 * _RESULT_BITS))(squares)
        return self.multiplier.times(divided(x << 2 * _RESULT_BITS, lengths))
