"""SELECT and SELECT_V2."""

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape, Tensor
from ..arithmetic.base import Arithmetic
from ..arithmetic.broadcast import broadcast_shape
from ..kernel import Port


class SelectV2(Arithmetic):
    operators = ("SELECT_V2",)
    ports = (Port("condition"), Port("x"), Port("y"))
    plain_types = ("float32", "int32", "int64", "int8", "int16", "bool")
    keeps_quantization = True
    data_position = 1

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        return [("the condition", self.data[0], ("bool",)), *super().due_types(dtype)[1:]]

    def per_tensor(self) -> list[Tensor]:
        return super().per_tensor()[1:]

    def configure(self, condition: Shape, x: Shape, y: Shape) -> list[Shape]:
        return [broadcast_shape(condition, broadcast_shape(x, y))]

    def plain(self, condition: Array, x: Array, y: Array) -> Array:
        return np.where(condition, x, y)


class Select(SelectV2):
    operators = ("SELECT",)

    def configure(self, condition: Shape, x: Shape, y: Shape) -> list[Shape]:
        if x != y or (condition != x and condition != x[: min(len(condition), 1)]):
            raise InvalidModelError(f"the shapes {list(condition)}, {list(x)} and {list(y)} do not fit")
        return [x]

    def plain(self, condition: Array, x: Array, y: Array) -> Array:
        return np.where(condition.reshape(-1, 1), x.reshape(condition.size, -1), y.reshape(condition.size, -1))
