"""ADD_N."""

from functools import reduce

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Options, Shape
from ..arithmetic.base import Arithmetic
from ..kernel import DATA


class AddN(Arithmetic):
    operators = ("ADD_N",)
    plain_types = ("float32", "int32")
    quantized_types = ()

    def load(self, options: Options) -> None:
        self.ports = (DATA,) * max(self.input_count, 1)

    def configure(self, *shapes: Shape) -> list[Shape]:
        if len(set(shapes)) > 1:
            raise InvalidModelError(f"the inputs have several shapes: {', '.join(map(str, map(list, set(shapes))))}")
        return [shapes[0]]

    def plain(self, *terms: Array) -> Array:
        return np.asarray(reduce(np.add, terms))
