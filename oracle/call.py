"""One operator applied to concrete values: the unit that the rules speak of."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..model.caching import cached_property
from ..model.dtypes import dtype_name, is_float
from ..model.graph import Array, Options, Quantization, Shape, Tensor
from .bounds import Bounds


class Operand(NamedTuple):
    value: Array
    constant: bool = False
    quantization: Quantization | None = None
    bounds: Bounds | None = None  # where an earlier operator computed it, and a backend may hold other values

    @property
    def dtype(self) -> str:
        return dtype_name(self.value.dtype)

    @property
    def is_float(self) -> bool:
        return is_float(self.value.dtype)

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def rank(self) -> int:
        return self.value.ndim

    def numbers(self) -> Any:
        """The value as nested lists of Python numbers, which never overflow."""
        return self.value.tolist()

    def holding(self, values: Any) -> "Operand":
        """The same kind of operand with other values. Raises OverflowError if its dtype cannot hold them."""
        return Operand(np.asarray(values, self.value.dtype), self.constant, self.quantization)


@dataclass(frozen=True, eq=False)
class Call:
    op: str
    operands: tuple[Operand, ...]
    options: Options
    output_quantization: Quantization | None = None  # None: the data's own
    declared: tuple[Tensor, ...] | None = None  # the outputs as a model declares them; None: as the rules give
    output_dtype: str = ""  # of an operator whose output's type only the tensor states

    def with_operands(self, operands: Sequence[Operand]) -> "Call":
        return Call(self.op, tuple(operands), self.options, self.output_quantization, None, self.output_dtype)

    def with_operand(self, index: int, operand: Operand) -> "Call":
        return self.with_operands((*self.operands[:index], operand, *self.operands[index + 1 :]))

    def with_values(self, index: int, values: Any) -> "Call":
        return self.with_operand(index, self.operands[index].holding(values))

    def with_options(self, **options: Any) -> "Call":
        return Call(
            self.op, self.operands, {**self.options, **options}, self.output_quantization, None, self.output_dtype
        )

    def declaring(self, outputs: tuple[Tensor, ...]) -> "Call":
        return Call(self.op, self.operands, self.options, self.output_quantization, outputs, self.output_dtype)

    def quantization_after(self, data: Operand) -> Quantization | None:
        """The output's: the one that the call states, or else the data's own."""
        return self.output_quantization or data.quantization

    @cached_property
    def starts(self) -> list[int]:
        """The elements of all operands are numbered in one run; this is where each operand's begin."""
        return [0, *accumulate(operand.value.size for operand in self.operands)]

    def element(self, index: int, coordinates: Sequence[Array | int]) -> Array:
        """The numbers of the elements at these coordinates of an operand, in row-major order."""
        number: Array | int = self.starts[index] if index else 0
        stride = 1
        # From the last axis on, so that only the final sum is as large as the result.
        for size, coordinate in zip(self.operands[index].shape[::-1], coordinates[::-1], strict=True):
            number = number + coordinate * stride
            stride *= size
        return np.asarray(number)
