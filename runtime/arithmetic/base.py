"""What every kernel that computes has: its types, its scales, and the fused activation."""

from collections.abc import Sequence
from math import inf
from typing import Any, ClassVar

import numpy as np

from ...model.dtypes import QUANTIZABLE, TYPES
from ...model.errors import InvalidModelError, LimitError, UnsupportedModelError
from ...model.graph import Array, Options, Quantization, Shape, Tensor
from ..kernel import Kernel

_ACTIVATIONS = {0: (-inf, inf), 1: (0, inf), 2: (-1, 1), 3: (0, 6)}
_INDEX_TYPES = {2: "int32", 4: "int64"}  # by the schema's number
_MAX_ELEMENTS = 2**24  # a kernel holds several int64 arrays of this size, outside the arena


class Arithmetic(Kernel):
    """A subclass gives `plain` for floats and plain integers, and `quantized`. float16 is computed in float32."""

    plain_types: ClassVar[tuple[str, ...]] = ("float32",)
    quantized_types: ClassVar[tuple[str, ...]] = ("int8", "uint8", "int16")
    keeps_quantization = False  # whether its data and its output must have one scale and zero point
    data_position = 0  # among the inputs that are no parameters
    own_range: ClassVar[tuple[float, float] | None] = None  # of an operator that is an activation itself

    def __init__(self, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], options: Options) -> None:
        self.options = options
        super().__init__(inputs, outputs, options)
        fused_range = activation_range(options.get("fused_activation_function", 0))
        self.low, self.high = self.stored_range(*(self.own_range or fused_range))
        if self.is_quantized:
            self.prepare()

    def prepare(self) -> None:
        """Turn the scales into multipliers."""

    def plain(self, *operands: Any, **unused: Any) -> Array:
        """The result, in any shape of the right size. The operands have their shapes."""
        raise NotImplementedError

    def quantized(self, *operands: Any, **unused: Any) -> Array:
        """The same in int64, where operands and result count steps from their zero points."""
        return self.plain(*operands)

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if (size := max(buffer.size for buffer in (*inputs, *outputs))) > _MAX_ELEMENTS:
            raise LimitError(f"a tensor of {self.operators[0]} has {size:,} elements; the limit is {_MAX_ELEMENTS:,}")
        operands = [buffer.reshape(shape) for buffer, shape in zip(inputs, self.input_shapes, strict=True)]
        with np.errstate(all="ignore"):
            if self.is_quantized:
                steps = (x.astype(np.int64) - zero_of(tensor) for x, tensor in zip(operands, self.data, strict=True))
                result = self.quantized(*steps) + zero_of(self.output)
            else:
                result = self.plain(*(x.astype(np.float32) if x.dtype == np.float16 else x for x in operands))
            outputs[0][:] = self.clamped(np.ravel(result))

    def clamped(self, result: Array) -> Array:
        return np.asarray(np.clip(result, self.low, self.high))

    def stored_range(self, low: float, high: float) -> tuple[float, float]:
        """The activation's range, in the output's own numbers."""
        type = TYPES[self.output.dtype]
        if type.kind == "float":
            return low, high
        if self.is_quantized and self.output.dtype in QUANTIZABLE:
            low, high = (np.rint(end / scale_of(self.output)) + zero_of(self.output) for end in (low, high))
        return int(min(max(low, type.min), type.max)), int(max(min(high, type.max), type.min))

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        raise UnsupportedModelError(f"gradients are out of scope for {self.operators[0]}")

    def check_data_types(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self.data, self.output, x = data, outputs[0], data[self.data_position]
        self.is_quantized = x.quantization is not None and x.dtype in (*QUANTIZABLE, *self.quantized_types)
        known = self.quantized_types if self.is_quantized else self.plain_types
        if x.dtype not in known and (x.dtype != "float16" or "float32" not in known):
            kind = f"quantized {x.dtype}" if self.is_quantized else x.dtype
            raise UnsupportedModelError(f"{kind} data is out of scope")
        for name, tensor, dtypes in self.due_types(x.dtype):
            if tensor.dtype not in dtypes:
                raise InvalidModelError(f"{name} has type {tensor.dtype}, not {' or '.join(dtypes)}")

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        """Each tensor, with its name and the types that it may have beside data of `dtype`."""
        return [*(("an input", tensor, (dtype,)) for tensor in self.data), ("the output", self.output, (dtype,))]

    def check_quantization(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        tensors = self.per_tensor()
        if self.is_quantized:
            for tensor in tensors:
                require_scales(tensor)
        if self.keeps_quantization and self.is_quantized and len({tensor.quantization for tensor in tensors}) > 1:
            raise UnsupportedModelError("data and output with different quantization are out of scope")

    def per_tensor(self) -> list[Tensor]:
        """The tensors that have one scale if the data is quantized."""
        return [*self.data, self.output]


def activation_range(activation: int) -> tuple[float, float]:
    if activation not in _ACTIVATIONS:
        raise UnsupportedModelError(f"the fused activation {activation} is out of scope")
    return _ACTIVATIONS[activation]


def index_type(options: Options, name: str) -> str:
    if options[name] not in _INDEX_TYPES:
        raise InvalidModelError(f"{name} {options[name]} is neither INT32 nor INT64")
    return _INDEX_TYPES[options[name]]


def require_scales(tensor: Tensor, *, several: bool = False) -> Quantization:
    """With `several`, there may be one for each slice or block. `require_fit` counts those."""
    quant = tensor.quantization
    if quant is None or not all(0 < scale < inf for scale in set(quant.scales)):
        raise UnsupportedModelError("a quantized kernel needs positive scales")
    if not (several or quant.is_per_tensor):
        raise InvalidModelError(f"a tensor of shape {list(tensor.shape)} cannot have {len(quant.scales)} scale(s)")
    if not all(map(TYPES[tensor.dtype].holds, quant.zero_points)):
        raise InvalidModelError(f"the zero point {quant.zero_point} does not fit {tensor.dtype}")
    return quant


def require_fit(quant: Quantization, shape: Shape) -> None:
    if not quant.fits(shape):
        raise InvalidModelError(quant.describe_misfit(shape))


def scale_of(tensor: Tensor) -> float:
    assert tensor.quantization is not None
    return tensor.quantization.scale


def zero_of(tensor: Tensor) -> int:
    return tensor.quantization.zero_point if tensor.quantization and tensor.dtype in (*QUANTIZABLE, "int32") else 0


def dequantized(stored: Array, quant: Quantization) -> Array:
    scales, zero_points = quant.laid_over(stored.shape)
    return np.asarray((stored.astype(np.int32) - zero_points).astype(np.float32) * np.asarray(scales, np.float32))
