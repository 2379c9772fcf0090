"""FLOOR_DIV and FLOOR_MOD, from C's division, which rounds towards zero."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.fixed_point import truncated
from ..arithmetic.pairwise import Pairwise


def _is_too_high(remainder: Array, y: Array) -> Array:
    """Whether rounding towards zero went up."""
    return np.asarray((remainder != 0) & ((remainder < 0) != (y < 0)))


class FloorDiv(Pairwise):
    operators = ("FLOOR_DIV",)
    plain_types = ("float32", "int32", "int8", "int16")
    quantized_types = ()

    def plain(self, x: Array, y: Array) -> Array:
        return np.asarray(
            np.floor(x / y) if x.dtype == np.float32 else truncated(x, y) - _is_too_high(np.fmod(x, y), y)
        )


class FloorMod(Pairwise):
    operators = ("FLOOR_MOD",)
    plain_types = (*FloorDiv.plain_types, "int64")
    quantized_types = ()

    def plain(self, x: Array, y: Array) -> Array:
        remainder = np.fmod(x, y)
        return np.where(_is_too_high(remainder, y), remainder + y, remainder)
