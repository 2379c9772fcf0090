"""Interval arithmetic: a result over the reals, and how far a correct kernel may be from it."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce
from math import prod
from typing import NamedTuple

import numpy as np

from ...model.dtypes import FLOATS
from ...model.errors import LimitError
from ...model.graph import Array, Shape
from .precision import precision

MAX_ELEMENTS = 2**23  # an operator may hold some twenty float64 arrays of this size at once


class Estimate(NamedTuple):
    """Arrays of float64, or of Python's integers for int64. NaN in `low` or `high` means that anything may come out.

    An infinity is a value like any other, until it meets an error that grows with it: that gives NaN.
    """

    value: Array
    low: Array
    high: Array

    @classmethod
    def exactly(cls, value: Array) -> "Estimate":
        return cls(value, value, value)

    @property
    def is_exact(self) -> bool:
        return self.low is self.high

    @property
    def radius(self) -> Array:
        return np.asarray(np.maximum(self.high - self.value, self.value - self.low))

    @property
    def magnitude(self) -> Array:
        return np.asarray(abs(self.value) if self.is_exact else np.maximum(abs(self.low), abs(self.high)))

    @property
    def finite_magnitude(self) -> Array:
        """The magnitude with 0 for each infinity, so that a relative error leaves an infinity as it is."""
        low = finite(abs(self.low))
        return low if self.is_exact else np.asarray(np.maximum(low, finite(abs(self.high))))

    @property
    def is_whole(self) -> bool:
        return self.is_exact and not np.count_nonzero(self.value != np.rint(self.value))

    def mapped(self, function: Callable[[Array], Array]) -> "Estimate":
        """Applies a function that is non-decreasing in each element."""
        if self.is_exact:
            return Estimate.exactly(np.asarray(function(self.value), self.value.dtype))
        return Estimate(*(np.asarray(function(part), part.dtype) for part in self))

    def widened(self, error: Array | float) -> "Estimate":
        type = self.value.dtype
        return Estimate(self.value, np.asarray(self.low - error, type), np.asarray(self.high + error, type))

    def rounded(self, roundings: int | Array) -> "Estimate":
        """Widened by the error of so many floating-point operations."""
        return self.widened(relative_error(roundings) * self.finite_magnitude)

    def rounded_for(self, dtype: str) -> "Estimate":
        """Rounded correctly if `dtype` is a float. Integers are rounded later, in the output's steps."""
        return self.mapped(lambda part: part.astype(dtype)) if dtype in FLOATS else self

    def undefined_where(self, undefined: Array) -> "Estimate":
        """Anything may come out in these places."""
        if not np.count_nonzero(undefined):
            return self
        return Estimate(self.value, np.where(undefined, np.nan, self.low), np.where(undefined, np.nan, self.high))


def finite(magnitudes: Array) -> Array:
    """With 0 for each infinity."""
    return np.where(magnitudes == np.inf, 0, magnitudes)


def check_elements(shape: Shape, what: str, limit: int = MAX_ELEMENTS) -> None:
    if prod(shape) > limit:
        raise LimitError(f"{what} has shape {list(shape)}; the oracle computes with at most {limit:,} elements")


def hull(value: Array, candidates: list[Array]) -> Estimate:
    """The smallest intervals that hold all the candidates."""
    # Without a dtype, NumPy would squeeze a lone Python integer into 64 bits.
    ends = (reduce(partial(pick, dtype=value.dtype), candidates) for pick in (np.minimum, np.maximum))
    return Estimate(value, *(np.asarray(end, value.dtype) for end in ends))


def joined(join: Callable[[Sequence[Array], int], Array], parts: Sequence[Estimate], axis: int) -> Estimate:
    """`join` is `np.stack` or `np.concatenate`."""
    if all(part.is_exact for part in parts):
        return Estimate.exactly(join([part.value for part in parts], axis))
    return Estimate(*(join(each, axis) for each in zip(*parts, strict=True)))


def combined(function: Callable[[Array, Array], Array], a: Estimate, b: Estimate) -> Estimate:
    """Applies a function whose extremes lie at the corners, as those of a sum, a product or a maximum do."""
    value = np.asarray(function(a.value, b.value), a.value.dtype)
    if a.is_exact and b.is_exact:
        return Estimate.exactly(value)
    return hull(value, [function(x, y) for x in (a.low, a.high) for y in (b.low, b.high)])


def through(function: Callable[[Array], Array], x: Estimate, *turns: float) -> Estimate:
    """Applies a function that changes direction only at `turns`."""
    value = np.asarray(function(x.value), x.value.dtype)
    if x.is_exact:
        return Estimate.exactly(value)
    return hull(value, [function(at) for at in (x.low, x.high, *(np.clip(turn, x.low, x.high) for turn in turns))])


def relative_error(roundings: int | Array) -> Array:
    """After so many operations in a row: n u / (1 - n u). From n u = 1/2 on, nothing can be said."""
    total = roundings * precision().roundoff
    return _cached_compounded(total) if isinstance(total, float) else _compounded(total)


def _compounded(roundoffs: float | Array) -> Array:
    total = np.asarray(roundoffs)
    return np.where(total < 0.5, total / (1 - total), np.nan)


_cached_compounded = lru_cache(maxsize=1024)(_compounded)


def truncated_quotient(a: Array, b: Array | int) -> Array:
    """Divides whole numbers, rounding towards zero. Division by zero gives the dividend."""
    a, b = a[..., None], np.asarray(b)[..., None]  # a scalar would decay to a Python integer that int64 may not hold
    quotient = abs(a) // np.where(b == 0, 1, abs(b))
    return np.asarray(np.where((a < 0) != (b < 0), -quotient, quotient)[..., 0], a.dtype)
