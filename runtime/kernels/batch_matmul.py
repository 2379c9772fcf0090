"""BATCH_MATMUL: NumPy's own product, which also broadcasts."""

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Shape, Tensor
from ..arithmetic.base import Arithmetic, require_fit, scale_of
from ..arithmetic.broadcast import broadcast_shape
from ..arithmetic.fixed_point import Multiplier
from ..arithmetic.hybrid import hybrid_scales, to_int8
from ..kernel import Port


class BatchMatMul(Arithmetic):
    operators = ("BATCH_MATMUL",)
    ports = (Port("x"), Port("y"))
    quantized_types = ("int8", "int16")

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        x, y = self.data
        self.is_hybrid = (x.dtype, y.dtype) == ("float32", "int8")
        if self.is_hybrid:
            self.weight_scales = hybrid_scales(y, len(y.shape) - 1 - self.options["adj_y"])
            if self.weight_scales.block:
                raise UnsupportedModelError("weights in blocks are out of scope")
        return [("the output", self.output, (dtype,))] if self.is_hybrid else super().due_types(dtype)

    def prepare(self) -> None:
        self.multiplier = Multiplier.of(scale_of(self.data[0]) * scale_of(self.data[1]) / scale_of(self.output))

    def configure(self, x: Shape, y: Shape) -> list[Shape]:
        if len(x) < 2 or len(y) < 2:
            raise InvalidModelError(f"both operands need two axes, but have shapes {list(x)} and {list(y)}")
        self.adj_x, self.adj_y = self.options["adj_x"], self.options["adj_y"]
        if x[-1 - self.adj_x] != y[-2 + self.adj_y]:
            raise InvalidModelError(f"the matrices of {list(x)} and {list(y)} differ in depth")
        if self.is_hybrid:
            require_fit(self.weight_scales, y)
        return [(*broadcast_shape(x[:-2], y[:-2]), x[-2 + self.adj_x], y[-1 - self.adj_y])]

    def plain(self, x: Array, y: Array) -> Array:
        x, y = x.swapaxes(-1, -2) if self.adj_x else x, y.swapaxes(-1, -2) if self.adj_y else y
        return self.hybrid(x, y) if self.is_hybrid else np.asarray(x @ y)

    def hybrid(self, x: Array, weights: Array) -> Array:
        rows = to_int8(x, asymmetric=self.options["asymmetric_quantize_inputs"])
        return np.asarray((rows.steps @ weights.astype(np.int64)) * rows.scales * np.array(self.weight_scales.scales))

    def quantized(self, x: Array, y: Array) -> Array:
        sums = self.plain(x, y)
        return self.multiplier.times_wide(sums) if self.output.dtype == "int16" else self.multiplier.times(sums)
