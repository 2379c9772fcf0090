"""CUMSUM."""

import numpy as np

from ...model.graph import Array, Shape
from ..arithmetic.base import Arithmetic
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter


class Cumsum(Arithmetic):
    operators = ("CUMSUM",)
    ports = (DATA, Port("axis", INT32_64))
    plain_types = ("float32", "int32", "int64")
    quantized_types = ()

    def configure(self, shape: Shape, axis: Parameter) -> list[Shape]:
        self.axis = self.wrap_axis(axis.scalar(), len(shape))
        return [shape]

    def plain(self, x: Array) -> Array:
        result, step = np.zeros_like(x), -1 if self.options["reverse"] else 1
        source, target = (each.swapaxes(0, self.axis)[::step] for each in (x, result))
        lag = int(self.options["exclusive"])
        np.add.accumulate(source[: len(source) - lag], 0, x.dtype, target[lag:])
        return result
