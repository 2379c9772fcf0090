"""The base of the kernels that carry a state through time."""

from collections.abc import Mapping

import numpy as np

from ...model.dtypes import TYPES
from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Shape, Tensor
from ..dynamic import Dynamic
from .base import activation_range, require_scales, scale_of, zero_of
from .fixed_point import Multiplier
from .hybrid import to_int8

TANH = 4


class Recurrent(Dynamic):
    """A subclass gives `due_types`, `due_shapes` and `advance`. Its tensors are named after its ports.

    Integers in `values` count steps from their zero points, in int64. The states are among them.
    """

    def prepare(self) -> None:
        super().prepare()
        self.tensors = {port.name: tensor for port, tensor in zip(self.ports, self.inputs, strict=False) if tensor}
        self.tensors["output"], dtype = self.outputs[0], self.tensors["input"].dtype
        if dtype == "float32" != self.outputs[0].dtype:
            raise InvalidModelError(f"the output has type {self.outputs[0].dtype}, not float32")
        self.is_quantized, due = dtype != "float32", {"output": dtype, **self.due_types(dtype)}
        for name, tensor in self.tensors.items():
            if tensor.dtype != due[name]:
                raise UnsupportedModelError(f"{tensor.dtype} for {name} is out of scope")
            if tensor.dtype in ("int8", "int16"):
                require_scales(tensor)
        self.reset()

    def reset(self) -> None:
        """Zeroes the states: when the model is loaded, and when the input is resized."""
        self.values = {name: _steps(t.initial(), t) for name, t in self.tensors.items() if t.is_variable}

    def due_types(self, dtype: str) -> Mapping[str, str]:
        """The type that each input must have, given the data's."""
        raise NotImplementedError

    def due_shapes(self) -> Mapping[str, Shape]:
        raise NotImplementedError

    def advance(self) -> Array:
        """The output. It leaves the new states in `values`."""
        raise NotImplementedError

    def run(self, *inputs: Array | None) -> list[Array]:
        if inputs[0] is not None and inputs[0].shape != self.values.get("input", inputs[0]).shape:  # as LiteRT does
            self.reset()
        given = ((port.name, x) for port, x in zip(self.ports, inputs, strict=False) if x is not None)
        self.values |= {name: _steps(x, self.tensors[name]) for name, x in given}
        for name, shape in self.due_shapes().items():
            if name in self.values and self.values[name].shape != shape:
                raise InvalidModelError(f"{name} has shape {list(self.values[name].shape)}, not {list(shape)}")
        if not all(x.size for x in self.values.values()):
            raise UnsupportedModelError("empty tensors are out of scope")
        return [np.asarray(self.advance() + zero_of(self.outputs[0]), self.outputs[0].dtype)]

    def shape_of(self, name: str, rank: int) -> Shape:
        if (value := self.values[name]).ndim != rank:
            raise InvalidModelError(f"{name} needs {rank} axes, but has shape {list(value.shape)}")
        return value.shape

    def scale(self, name: str) -> float:
        return 1 if self.tensors[name].dtype == "float32" else scale_of(self.tensors[name])

    def real(self, name: str) -> Array:
        return np.asarray(self.values[name] * self.scale(name), np.float32)

    def product(self, rows: Array, weights: str, bias: str = "") -> Array:
        """Rows times a matrix, plus a bias if that is there."""
        matrix = self.values[weights]
        if self.is_quantized or matrix.dtype == np.float32:
            sums = rows @ matrix.T
        else:
            small = to_int8(rows, asymmetric=self.options["asymmetric_quantize_inputs"])
            sums = ((small.steps @ matrix.T) * self.scale(weights) * small.scales).astype(np.float32)
        return np.asarray(sums + self.values.get(bias, 0))

    def rescaled(self, sums: Array, unit: float, tensor: Tensor) -> Array:
        """In a tensor's steps, and saturated. `unit` is the real value of 1 in the sums."""
        multiplier, type = Multiplier.of(unit / scale_of(tensor), 2**30), TYPES[tensor.dtype]
        steps = multiplier.times(sums) if abs(sums).max() < 2**31 else multiplier.times_wide(sums)
        return np.asarray(np.clip(steps, type.min - zero_of(tensor), type.max - zero_of(tensor)))

    def activated(self, x: Array) -> Array:
        if (activation := self.options["fused_activation_function"]) == TANH:
            return np.asarray(np.tanh(x))
        return np.asarray(np.clip(x, *activation_range(activation)))


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _steps(x: Array, tensor: Tensor) -> Array:
    return x if tensor.dtype == "float32" else x.astype(np.int64) - zero_of(tensor)
