"""The base of the kernels with weights and a bias."""

from math import prod
from typing import Any

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Shape, Tensor
from ..kernel import Port
from .base import Arithmetic, require_scales, scale_of
from .fixed_point import Multiplier

BIAS = Port("bias", optional=True)
_WEIGHTS = {"float32": "float32", "int8": "int8", "uint8": "uint8", "int16": "int8"}
_BIASES = {"float32": ("float32",), "int16": ("int64", "int32")}


class Weighted(Arithmetic):
    """A subclass gives `products`, which serves for floats and integers alike."""

    unit_axis = 0  # of the weights: that of the output channels

    def products(self, x: Array, weights: Array) -> Array:
        """The sums without the bias, with the output channel last."""
        raise NotImplementedError

    def plain(self, first: Array, second: Array, bias: Array | None = None) -> Array:
        sums = self.products(second, first) if self.data_position else self.products(first, second)
        return sums if bias is None else self.biased(sums, bias.ravel())

    def biased(self, sums: Array, bias: Array) -> Array:
        return np.asarray(sums + bias)

    def quantized(self, *operands: Any) -> Array:
        return self.rescaled(self.plain(*operands))

    def rescaled(self, sums: Array) -> Array:
        return self.multiplier.times_wide(sums) if self.output.dtype == "int16" else self.multiplier.times(sums)

    def prepare(self) -> None:
        weights = self.data[1 - self.data_position]
        units = weights.shape[self.unit_axis :][:1]
        used = require_scales(weights, 1, *units)
        if len(used.scales) > 1 and (used.axis != self.unit_axis or len(set(used.zero_points)) > 1):
            raise UnsupportedModelError("weights that are quantized along another axis are out of scope")
        scale = scale_of(self.data[self.data_position]) / scale_of(self.output)
        self.multiplier = Multiplier.of(scale * np.array(used.scales))

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        weights = self.data[1 - self.data_position]
        if dtype == "float32" and weights.dtype in ("int8", "uint8", "float16"):
            raise UnsupportedModelError(f"{weights.dtype} weights for float32 data are out of scope")
        biases = (("the bias", bias, _BIASES.get(dtype, ("int32",))) for bias in self.data[2:])
        return [("the filter", weights, (_WEIGHTS[dtype],)), *biases, ("the output", self.output, (dtype,))]

    def per_tensor(self) -> list[Tensor]:
        return [self.data[self.data_position], self.output]

    def check_bias(self, bias: Shape | None, units: int) -> None:
        if bias is not None and prod(bias) != units:
            raise InvalidModelError(f"the bias has {prod(bias)} element(s), not {units}")
        if self.is_quantized and self.multiplier.significand.size not in (1, units):
            raise InvalidModelError(f"the weights have {self.multiplier.significand.size} scales, not {units}")
