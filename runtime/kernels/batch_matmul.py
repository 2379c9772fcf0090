"""BATCH_MATMUL: NumPy's own product, which also broadcasts."""

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..arithmetic.base import Arithmetic, scale_of
from ..arithmetic.fixed_point import Multiplier
from ..arithmetic.stretching import stretched
from ..kernel import Port


class BatchMatMul(Arithmetic):
    operators = ("BATCH_MATMUL",)
    ports = (Port("x"), Port("y"))
    quantized_types = ("int8", "int16")

    def prepare(self) -> None:
        self.multiplier = Multiplier.of(scale_of(self.data[0]) * scale_of(self.data[1]) / scale_of(self.output))

    def configure(self, x: Shape, y: Shape) -> list[Shape]:
        if len(x) < 2 or len(y) < 2:
            raise InvalidModelError(f"both operands need two axes, but have shapes {list(x)} and {list(y)}")
        self.adj_x, self.adj_y = self.options["adj_x"], self.options["adj_y"]
        if x[-1 - self.adj_x] != y[-2 + self.adj_y]:
            raise InvalidModelError(f"the matrices of {list(x)} and {list(y)} differ in depth")
        return [(*stretched(x[:-2], y[:-2]), x[-2 + self.adj_x], y[-1 - self.adj_y])]

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray((x.swapaxes(-1, -2) if self.adj_x else x) @ (y.swapaxes(-1, -2) if self.adj_y else y))

    def quantized(self, x: Array, y: Array) -> Array:
        sums = self.plain(x, y)
        return self.multiplier.times_wide(sums) if self.output.dtype == "int16" else self.multiplier.times(sums)
