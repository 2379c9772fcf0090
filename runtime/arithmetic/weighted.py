"""The base of the kernels with weights and a bias."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Shape, Tensor
from ..kernel import Port
from .base import Arithmetic, dequantized, require_fit, scale_of
from .fixed_point import Multiplier
from .hybrid import Int8Rows, hybrid_scales, to_int8, weight_scales

BIAS = Port("bias", optional=True)
_SIGNED = ("int8", "int4", "int2")
_WEIGHTS = {"float32": ("float32", *_SIGNED), "float16": ("float16",), "uint8": ("uint8",)}
_BIASES = {"float32": ("float32",), "float16": ("float16", "float32"), "int16": ("int64", "int32")}


class Weighted(Arithmetic):
    """A subclass gives `products`, which serves for floats and integers alike."""

    unit_axis = 0  # of the weights: that of the output channels

    def products(self, x: Array, weights: Array) -> Array:
        """The sums without the bias, with the output channel last."""
        raise NotImplementedError

    def plain(self, first: Array, second: Array, bias: Array | None = None) -> Array:
        x, weights = (second, first) if self.data_position else (first, second)
        sums = self.hybrid(x, weights) if self.is_hybrid else self.products(x, weights)
        return sums if bias is None else self.biased(sums, bias.ravel())

    def as_int8(self, x: Array) -> Int8Rows:
        """One row for each image."""
        return to_int8(x.reshape(len(x), -1), asymmetric=True)

    def hybrid(self, x: Array, weights: Array) -> Array:
        rows, quant = self.as_int8(x), self.weight_scales
        if quant.block:
            sums = self.products(rows.steps.astype(np.float32), dequantized(weights, quant))
        else:
            sums = self.products(rows.steps.reshape(x.shape), weights.astype(np.int64)) * np.array(quant.scales)
        return np.asarray(sums.reshape(len(rows.scales), -1) * rows.scales, np.float32).reshape(sums.shape)

    def biased(self, sums: Array, bias: Array) -> Array:
        return np.asarray(sums + bias)

    def quantized(self, *operands: Any) -> Array:
        return self.rescaled(self.plain(*operands))

    def rescaled(self, sums: Array) -> Array:
        return self.multiplier.times_wide(sums) if self.output.dtype == "int16" else self.multiplier.times(sums)

    def prepare(self) -> None:
        self.weight_scales = quant = weight_scales(self.data[1 - self.data_position], self.unit_axis)
        if quant.block:
            raise UnsupportedModelError("blocks beside quantized data are out of scope")
        scale = scale_of(self.data[self.data_position]) / scale_of(self.output)
        self.multiplier = Multiplier.of(scale * np.array(quant.scales))

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        weights = self.data[1 - self.data_position]
        if dtype == "float32" and weights.dtype in ("uint8", "float16"):
            raise UnsupportedModelError(f"{weights.dtype} weights for float32 data are out of scope")
        biases = (("the bias", bias, _BIASES.get(dtype, ("int32",))) for bias in self.data[2:])
        return [("the filter", weights, _WEIGHTS.get(dtype, _SIGNED)), *biases, ("the output", self.output, (dtype,))]

    def check_quantization(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().check_quantization(data, outputs)
        weights = data[1 - self.data_position]
        self.is_hybrid = not self.is_quantized and weights.dtype in _SIGNED
        if self.is_hybrid:
            self.weight_scales = hybrid_scales(weights, self.unit_axis)
            if self.weight_scales.block and len(weights.shape) != 2:
                raise UnsupportedModelError("a filter in blocks is out of scope")

    def per_tensor(self) -> list[Tensor]:
        return [self.data[self.data_position], self.output]

    def check_bias(self, bias: Shape | None, units: int) -> None:
        """Checks the bias and the weights' scales against the number of output channels."""
        if bias is not None and prod(bias) != units:
            raise InvalidModelError(f"the bias has {prod(bias)} element(s), not {units}")
        if self.is_quantized or self.is_hybrid:
            require_fit(self.weight_scales, self.input_shapes[1 - self.data_position])
