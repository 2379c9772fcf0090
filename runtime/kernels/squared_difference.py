"""SQUARED_DIFFERENCE."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.base import scale_of
from ..arithmetic.fixed_point import Multiplier
from ..arithmetic.pairwise import Pairwise

_HEADROOM = 7  # the square then fits 32 bits


class SquaredDifference(Pairwise):
    operators = ("SQUARED_DIFFERENCE",)
    plain_types = ("float32", "int32")
    quantized_types = ("int8",)

    def prepare(self) -> None:
        scales = list(map(scale_of, self.data))
        self.alignments = [Multiplier.of(scale / (2 * max(scales))) for scale in scales]
        self.multiplier = Multiplier.of((2 * max(scales) / 2**_HEADROOM) ** 2 / scale_of(self.output))

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(np.square(x - y))

    def quantized(self, x: Array, y: Array) -> Array:
        aligned = (each.times(steps << _HEADROOM) for each, steps in zip(self.alignments, (x, y), strict=True))
        return self.multiplier.times(self.plain(*aligned))
