"""The base of the kernels that make each result from one element of each of two operands."""

from typing import ClassVar

import numpy as np

from ...model.graph import Array, Shape
from ..kernel import Port
from .base import Arithmetic
from .broadcast import broadcast_shape


class Pairwise(Arithmetic):
    ports = (Port("x"), Port("y"))
    plain_types: ClassVar[tuple[str, ...]] = ("float32", "int32", "int64")
    function: np.ufunc

    def configure(self, x: Shape, y: Shape) -> list[Shape]:
        return [broadcast_shape(x, y)]

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(self.function(x, y))
