"""EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, LOGICAL_AND and LOGICAL_OR."""

from typing import ClassVar

import numpy as np

from ...model.graph import Array, Tensor
from ..arithmetic.base import scale_of
from ..arithmetic.pairwise import Pairwise

_SCALE_BITS = 40


class _Comparison(Pairwise):
    """Quantized operands are multiplied by their scales, as whole numbers."""

    quantized_types: ClassVar[tuple[str, ...]] = ("int8", "uint8")

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        return [*super().due_types(dtype)[:-1], ("the output", self.output, ("bool",))]

    def per_tensor(self) -> list[Tensor]:
        return [*self.data]

    def prepare(self) -> None:
        scales = list(map(scale_of, self.data))
        self.factors = [round(scale / max(scales) * 2**_SCALE_BITS) for scale in scales]

    def quantized(self, x: Array, y: Array) -> Array:
        return self.plain(x * self.factors[0], y * self.factors[1])


class _Equality(_Comparison):
    plain_types = (*Pairwise.plain_types, "bool")
    quantized_types = ("int8", "uint8", "int16")


class _Logical(Pairwise):
    plain_types = ("bool",)
    quantized_types = ()


class Equal(_Equality):
    operators = ("EQUAL",)
    function = np.equal


class NotEqual(_Equality):
    operators = ("NOT_EQUAL",)
    function = np.not_equal


class Less(_Comparison):
    operators = ("LESS",)
    plain_types = (*Pairwise.plain_types, "int16")
    function = np.less


class LessEqual(_Comparison):
    operators = ("LESS_EQUAL",)
    function = np.less_equal


class Greater(_Comparison):
    operators = ("GREATER",)
    function = np.greater


class GreaterEqual(_Comparison):
    operators = ("GREATER_EQUAL",)
    plain_types = (*Pairwise.plain_types, "int16")
    function = np.greater_equal


class LogicalAnd(_Logical):
    operators = ("LOGICAL_AND",)
    function = np.logical_and


class LogicalOr(_Logical):
    operators = ("LOGICAL_OR",)
    function = np.logical_or
