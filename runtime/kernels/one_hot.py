"""ONE_HOT: fill the output, then mark one element for each index."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..arithmetic.base import Arithmetic
from ..kernel import INT32, INT32_64, Port
from ..parameter import Parameter


class OneHot(Arithmetic):
    operators = ("ONE_HOT",)
    ports = (Port("indices", INT32_64), Port("depth", INT32), Port("on_value"), Port("off_value"))
    plain_types = ("float32", "int32", "int64", "int8", "uint8", "bool")
    quantized_types = ()

    def configure(self, indices: Parameter, depth: Parameter, on: Shape, off: Shape) -> list[Shape]:
        if prod(on) != 1 or prod(off) != 1:
            raise InvalidModelError(f"on_value and off_value must be scalars, but are {list(on)} and {list(off)}")
        shape, axis = indices.shape, self.options["axis"]
        if not -1 <= axis <= len(shape):
            raise InvalidModelError(f"axis {axis} is outside [-1, {len(shape)}]")
        self.depth, axis = depth.scalar(), len(shape) if axis == -1 else axis
        if self.depth < 0:
            raise InvalidModelError(f"depth is {self.depth}")
        if prod(shape):
            self.indices = indices.values().reshape(prod(shape[:axis]), -1)
        return [(*shape[:axis], self.depth, *shape[axis:])]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        rows = outputs[0].reshape(len(self.indices), self.depth, -1)
        outer, inner = np.nonzero((self.indices >= 0) & (self.indices < self.depth))
        rows[...] = inputs[1]
        rows[outer, self.indices[outer, inner], inner] = inputs[0]
