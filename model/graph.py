"""The immutable values that a model is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from .dtypes import TYPES, dtype_name, from_bytes, to_bytes
from .errors import MalformedModelError

Array: TypeAlias = npt.NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Format: TypeAlias = Literal["tflite", "circle"]
Options: TypeAlias = Mapping[str, Any]

FORMATS: tuple[Format, ...] = ("tflite", "circle")
ABSENT = -1  # the tensor index of an optional input that is left out


@dataclass(frozen=True, slots=True)
class Quantization:
    """real = scale * (stored - zero_point). Several scales make it per-axis, along `axis`.

    With a `block`, there is a scale for each run of so many elements along the last axis, and one zero point.
    """

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0
    # The calibration range is kept for conversion, but means nothing to a kernel.
    minima: tuple[float, ...] = field(default=(), compare=False, repr=False)
    maxima: tuple[float, ...] = field(default=(), compare=False, repr=False)
    block: int = 0

    @classmethod
    def per_tensor(cls, scale: float, zero_point: int) -> "Quantization":
        """One scale, rounded to float32 as a file stores it, and one zero point."""
        with np.errstate(over="ignore"):  # an infinite scale is for the oracle to refuse
            return cls((float(np.float32(scale)),), (zero_point,))

    @property
    def scale(self) -> float:
        return self.scales[0]

    @property
    def zero_point(self) -> int:
        return self.zero_points[0]

    @property
    def is_per_tensor(self) -> bool:
        return len(self.scales) == 1 and not self.block

    def fits(self, shape: Shape) -> bool:
        """Whether a tensor of this shape has one scale for each slice or block."""
        if self.block:
            return bool(shape) and shape[-1] % self.block == 0 and len(self.scales) * self.block == prod(shape)
        return self.is_per_tensor or (0 <= self.axis < len(shape) and len(self.scales) == shape[self.axis])

    def describe_misfit(self, shape: Shape) -> str:
        layout = f"in blocks of {self.block}" if self.block else f"along axis {self.axis}"
        return f"there are {len(self.scales)} scale(s) for the shape {list(shape)}, {layout}"

    def laid_over(self, shape: Shape) -> tuple[Array | float, Array | int]:
        """The scales and the zero points, shaped to broadcast against `shape`, which they must fit."""
        if self.block:
            return np.repeat(self.scales, self.block).reshape(shape), self.zero_point
        if self.is_per_tensor:
            return self.scale, self.zero_point
        along = (-1, *[1] * (len(shape) - 1 - self.axis))
        return np.reshape(self.scales, along), np.reshape(self.zero_points, along)


class Tensor(NamedTuple):
    """A tensor's declaration, with its bytes when it is a constant."""

    dtype: str
    shape: Shape
    quantization: Quantization | None = None
    data: bytes | None = None
    signature: Shape | None = None  # the shape again, with -1 for sizes known only at run time
    name: str = ""
    has_rank: bool = True  # False: an empty shape may also mean "unknown"
    unsupported_reason: str = ""  # what puts the tensor out of scope, such as "sparse"
    is_variable: bool = False  # the operator that reads it also writes it, and it lasts from one invocation to the next

    @classmethod
    def constant(cls, value: Array, quantization: Quantization | None = None, name: str = "") -> "Tensor":
        return cls(dtype_name(value.dtype), value.shape, quantization, to_bytes(value), None, name)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def any_rank(self) -> bool:
        """Whether the rank is left open. Old files declare their scalars in this way too."""
        return not (self.has_rank or self.shape) and self.data is None

    @property
    def is_dynamic(self) -> bool:
        """Whether the signature leaves a size open."""
        return -1 in (self.signature or ())

    @property
    def is_open(self) -> bool:
        """Whether the rank or a size is left open."""
        return self.any_rank or self.is_dynamic

    def array(self) -> Array:
        """A constant's value, read-only."""
        assert self.data is not None
        if len(self.data) != TYPES[self.dtype].bytes_for(self.size):
            raise wrong_length(self.name or "a constant", self.dtype, self.shape, len(self.data))
        return from_bytes(self.data, self.dtype, self.size).reshape(self.shape)

    def initial(self) -> Array:
        """A variable's value before the first invocation: zero."""
        return np.full(self.shape, self.quantization.zero_point if self.quantization else 0, TYPES[self.dtype].numpy)

    def admits(self, shape: Shape) -> bool:
        """Whether the declaration allows this shape at run time."""
        if self.signature is None:
            return shape == self.shape or self.any_rank
        return len(shape) == len(self.signature) and all(
            declared in (-1, size) for declared, size in zip(self.signature, shape, strict=True)
        )


def wrong_length(what: str, dtype: str, shape: Shape, length: int) -> MalformedModelError:
    needed = TYPES[dtype].bytes_for(prod(shape))
    return MalformedModelError(f"{what} is {dtype}{list(shape)}, {needed:,} bytes, but its buffer has {length:,}")


class Operator(NamedTuple):
    """One node. Inputs and outputs index the graph's tensors; options have the schema's names."""

    name: str  # the schema's, or "CUSTOM:" and the custom code
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: Options = {}  # noqa: RUF012 (a Mapping: never changed)
    version: int | None = None  # None: the version that the converter would write
    table: str | None = None  # the schema's name of its options table, or "" for none; None: the converter's choice
    custom_options: bytes | None = None
    intermediates: tuple[int, ...] = ()


class Graph(NamedTuple):
    """Operators in execution order. With the subgraphs in their options it is a whole model; see `subgraphs.py`."""

    tensors: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    name: str = ""


class Signature(NamedTuple):
    """A named entry point: names for the inputs and outputs of one graph."""

    key: str
    graph: int
    inputs: tuple[tuple[str, int], ...]
    outputs: tuple[tuple[str, int], ...]


class Model(NamedTuple):
    """A whole file. The first graph is the main one."""

    graphs: tuple[Graph, ...]
    format: Format = "tflite"
    description: str = ""
    metadata: tuple[tuple[str, bytes], ...] = ()
    signatures: tuple[Signature, ...] = ()
    dropped: tuple[str, ...] = ()  # what the file held and these values do not
