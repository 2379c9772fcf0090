"""What every kernel has: a signature, checks on declarations, and the four steps that it fills in."""

from collections.abc import Sequence
from math import prod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..model.dtypes import NUMPY_TYPES, QUANTIZABLE, TYPES
from ..model.errors import InvalidModelError, UnsupportedModelError
from ..model.graph import Array, Options, Shape, Tensor

INT32 = ("int32",)
INT32_64 = ("int32", "int64")
INT16_32_64 = ("int16", "int32", "int64")


class Port(NamedTuple):
    """One input of an operator: a parameter when it lists index types, otherwise data."""

    name: str
    index_types: tuple[str, ...] = ()
    optional: bool = False
    is_state: bool = False  # a variable tensor, whose value the kernel keeps


DATA = Port("input")


class Kernel:
    """One operator of one loaded model. Buffers are flat and row-major, and inputs are read-only."""

    operators: ClassVar[tuple[str, ...]] = ()  # the schema's names of the operators that it runs
    ports: Sequence[Port] = (DATA,)
    output_count = 1
    same_index_type = False  # whether all parameters must have one dtype
    in_place = False  # whether the output is the first input's bytes, unchanged
    reads_data = True  # whether it needs more of its data inputs than their shapes

    input_shapes: Sequence[Shape]  # of the data inputs; set before each `configure`

    def __init__(self, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], options: Options) -> None:
        self.input_count = len(inputs)
        self.load(options)
        self.check_counts(inputs, outputs)
        given = [(port, tensor) for port, tensor in zip(self.ports, inputs, strict=False) if tensor is not None]
        data = [tensor for port, tensor in given if not port.index_types]
        self.check_data_types(data, outputs)
        self.check_index_types([(port, tensor) for port, tensor in given if port.index_types])
        self.check_quantization(data, outputs)
        self.element = (data or outputs)[0]  # the first data input, for its dtype and quantization
        self.output_dtypes = [NUMPY_TYPES[tensor.dtype] for tensor in outputs]

    def load(self, options: Options) -> None:
        """Turn options into attributes."""

    def configure(self, *inputs: Any, **unused: Any) -> list[Shape]:
        """Check a `Shape` for each data input and a `Parameter` for each other; return the output shapes.

        Nothing large may be allocated here: the shapes are not yet checked against the limits.
        `**unused` is never given: with it, mypy lets each subclass name its own inputs.
        """
        raise NotImplementedError

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Write every output element from the data inputs. Skipped when all outputs are empty."""
        raise NotImplementedError

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        """The gradient of one data input, from those of the outputs, which it may view but not change."""
        raise NotImplementedError

    def check_counts(self, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> None:
        most = len(self.ports)
        fewest = max((place + 1 for place, port in enumerate(self.ports) if not port.optional), default=0)
        if not fewest <= len(inputs) <= most:
            expected = most if fewest == most else f"{fewest} or {most}"
            raise InvalidModelError(f"it takes {expected} input(s), but has {len(inputs)}")
        for port, tensor in zip(self.ports, inputs, strict=False):
            if tensor is None and not port.optional:
                raise InvalidModelError(f"{port.name} is left out, but is not optional")
        if len(outputs) != self.output_count:
            raise InvalidModelError(f"it gives {self.output_count} output(s), but has {len(outputs)}")

    def check_data_types(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        for role, tensors in (("data input", data), ("output", outputs)):
            for position, tensor in enumerate(tensors):
                if tensor.dtype != data[0].dtype:
                    raise InvalidModelError(f"{role} {position} has type {tensor.dtype}, not {data[0].dtype}")

    def check_index_types(self, parameters: Sequence[tuple[Port, Tensor]]) -> None:
        for port, tensor in parameters:
            if tensor.dtype not in port.index_types:
                raise InvalidModelError(
                    f"{port.name} has type {tensor.dtype}, not one of {', '.join(port.index_types)}"
                )
        if self.same_index_type and len({tensor.dtype for _, tensor in parameters}) > 1:
            found = ", ".join(f"{port.name} is {tensor.dtype}" for port, tensor in parameters)
            raise InvalidModelError(f"the parameters must have one type, but {found}")

    def check_quantization(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        differs = any(tensor.quantization != data[0].quantization for tensor in (*data[1:], *outputs))
        if differs and data[0].dtype in QUANTIZABLE:  # on other types it means nothing
            raise InvalidModelError("data inputs and outputs must have the same quantization")

    def zero(self) -> int:
        """The stored value that means 0.0: the zero point, when the data is quantized."""
        dtype, quantization = self.element.dtype, self.element.quantization
        if quantization is None or dtype not in QUANTIZABLE:
            return 0
        if len(set(quantization.zero_points)) > 1:
            raise UnsupportedModelError("padding with per-axis zero points is out of scope")
        if not TYPES[dtype].holds(quantization.zero_point):
            raise InvalidModelError(f"the zero point {quantization.zero_point} does not fit {dtype}")
        return quantization.zero_point

    def zero_gradient(self, position: int = 0) -> Array:
        return np.zeros(prod(self.input_shapes[position]))

    @staticmethod
    def wrap_axis(axis: int, rank: int, name: str = "axis") -> int:
        """A negative axis counts from the end."""
        if not -rank <= axis < rank:
            raise InvalidModelError(f"{name} {axis} is outside [{-rank}, {rank})")
        return axis + rank if axis < 0 else axis

    def distinct_axes(self, axes: Sequence[int], rank: int, name: str) -> list[int]:
        wrapped = [self.wrap_axis(axis, rank, f"{name} entry") for axis in axes]
        if len(set(wrapped)) < len(wrapped):
            raise InvalidModelError(f"{name} {list(axes)} names an axis twice")
        return wrapped

    @staticmethod
    def check_indices(indices: Array, size: int) -> None:
        """Unlike an axis, a negative index does not count from the end."""
        for index in (int(indices.min()), int(indices.max())) if indices.size else ():
            if not 0 <= index < size:
                raise InvalidModelError(f"index {index} is outside [0, {size})")
