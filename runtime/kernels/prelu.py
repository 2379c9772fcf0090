"""PRELU."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.base import scale_of
from ..arithmetic.fixed_point import Multiplier
from ..arithmetic.pairwise import Pairwise


class Prelu(Pairwise):
    operators = ("PRELU",)
    plain_types = ("float32",)
    quantized_types = ("int8", "uint8")

    def prepare(self) -> None:
        gain = scale_of(self.data[0]) / scale_of(self.output)
        self.multiplier, self.slope = Multiplier.of(gain), Multiplier.of(gain * scale_of(self.data[1]))

    def plain(self, x: Array, y: Array) -> Array:
        return np.where(x < 0, x * y, x)

    def quantized(self, x: Array, y: Array) -> Array:
        return np.where(x < 0, self.slope.times(x * y), self.multiplier.times(x))
