"""ROPE: the two halves of each row are rotated against each other."""

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Shape
from ..arithmetic.base import Arithmetic
from ..kernel import DATA, Port


class Rope(Arithmetic):
    operators = ("ROPE",)
    ports = (DATA, Port("sin"), Port("cos"))
    quantized_types = ()

    def configure(self, shape: Shape, sin: Shape, cos: Shape) -> list[Shape]:
        if {len(shape), len(sin), len(cos)} != {4} or not shape[3] == sin[3] == cos[3] or shape[3] % 2:
            raise InvalidModelError(f"{list(shape)}, {list(sin)} and {list(cos)} are not rows of one even length")
        if self.options["mode"] or not sin[:3] == cos[:3] == (1, 1, 1):
            raise UnsupportedModelError("only GPT_NEOX, with tables of one row, is in scope")
        return [shape]

    def plain(self, x: Array, sin: Array, cos: Array) -> Array:
        first, second = np.split(x, 2, -1)
        return np.asarray(x * cos + np.concatenate([-second, first], -1) * sin)
