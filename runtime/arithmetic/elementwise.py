"""The base of the kernels that apply a function to each element."""

from typing import ClassVar

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Array, Shape
from .base import Arithmetic, scale_of, zero_of
from .fixed_point import Multiplier

_LARGEST_ENTRY = 2.0**31  # beyond every output type, and safe to convert to int64


class Elementwise(Arithmetic):
    """Quantized data is looked up in a table of every stored value, which is filled when the model is loaded."""

    quantized_types: ClassVar[tuple[str, ...]] = ()
    function: np.ufunc  # a subclass gives this, or else `plain`

    def plain(self, x: Array) -> Array:
        return np.asarray(self.function(x))

    def configure(self, shape: Shape) -> list[Shape]:
        return [shape]

    def prepare(self) -> None:
        type = TYPES[self.element.dtype]
        steps = np.arange(type.min, type.max + 1) - zero_of(self.element)
        with np.errstate(all="ignore"):
            results = np.rint(self.plain(steps * scale_of(self.element)) / scale_of(self.output))
        self.first, self.table = steps[0], np.nan_to_num(results).clip(-_LARGEST_ENTRY, _LARGEST_ENTRY).astype(np.int64)

    def quantized(self, x: Array) -> Array:
        return np.asarray(self.table[x - self.first])


class Rescaling(Elementwise):
    """For a function that is linear on each side of zero, and so can be applied to the steps themselves."""

    quantized_types: ClassVar[tuple[str, ...]] = ("int8", "uint8", "int16")

    def prepare(self) -> None:
        self.multiplier = Multiplier.of(scale_of(self.element) / scale_of(self.output))

    def quantized(self, x: Array) -> Array:
        return self.multiplier.times(self.plain(x))
