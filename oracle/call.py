"""One operator applied to concrete values: what the rules are about."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..model.cached_property import cached_property
from ..model.dtypes import dtype_name, is_float
from ..model.graph import Array, Options, Quantization, Shape, Tensor
from ..model.limits import Budget
from .bounds import Bounds


class Operand(NamedTuple):
    value: Array
    constant: bool = False
    quantization: Quantization | None = None
    bounds: Bounds | None = None  # where an earlier operator computed it, and a backend may hold other values
    variable: bool = False  # its tensor is marked is_variable
    absent: bool = False  # it only keeps the place of an input that is left out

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
        return Operand(np.asarray(values, self.value.dtype), self.constant, self.quantization, None, *self[4:])


LEFT_OUT = Operand(np.empty(0, np.float32), constant=True, absent=True)

State: TypeAlias = Mapping[Hashable, Operand]  # all that a loaded model keeps from one invocation to the next
Widen: TypeAlias = Callable[[Array, Bounds | None], Bounds | None]


class Context(NamedTuple):
    """What a call depends on besides its operands, if it reads a variable or runs a subgraph."""

    state: State = {}  # noqa: RUF012 (a Mapping: never changed)
    widen: Widen | None = None  # gives each tensor other bounds
    budget: Budget | None = None  # of the operator of the main graph that it runs under


NO_CONTEXT = Context()


@dataclass(frozen=True, eq=False)
class Call:
    op: str
    operands: tuple[Operand, ...]
    options: Options
    output_quantization: Quantization | None = None  # None: the data's own
    declared: tuple[Tensor, ...] | None = None  # the outputs as a model declares them; None: as the rules give
    output_dtype: str = ""  # of an operator whose output's type only the tensor states
    intermediates: tuple[Tensor, ...] = ()  # they state the scales within a quantized LSTM
    context: Context = NO_CONTEXT

    def with_operands(self, operands: Sequence[Operand]) -> "Call":
        return self._like(tuple(operands), self.options, None)

    def with_operand(self, index: int, operand: Operand) -> "Call":
        return self.with_operands((*self.operands[:index], operand, *self.operands[index + 1 :]))

    def with_values(self, index: int, values: Any) -> "Call":
        return self.with_operand(index, self.operands[index].holding(values))

    def with_options(self, **options: Any) -> "Call":
        return self._like(self.operands, {**self.options, **options}, None)

    def declaring(self, outputs: tuple[Tensor, ...]) -> "Call":
        return self._like(self.operands, self.options, outputs)

    def _like(self, operands: tuple[Operand, ...], options: Options, declared: tuple[Tensor, ...] | None) -> "Call":
        """`dataclasses.replace` takes three times as long."""
        quantization, dtype = self.output_quantization, self.output_dtype
        return Call(self.op, operands, options, quantization, declared, dtype, self.intermediates, self.context)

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
