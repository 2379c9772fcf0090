"""The output elements that an overflow may reach, at which two right kernels need not agree."""

import numpy as np

from ..model import Array, Case
from ..model.dtypes import type_of
from .bounds import Bounds
from .evaluation import traces


def reached_by_overflow(case: Case) -> list[list[Array]]:
    """A mask for each output of each invocation of a valid case.

    A later operator can hide an overflow, as RELU6 does. So these are the elements whose bounds change once every
    result that may overflow is taken as exact.
    """
    masks = []
    for usual, exact in zip(traces(case), traces(case, _without_overflow), strict=True):
        assert usual.outputs is not None
        each = zip(usual.outputs, usual.output_bounds, exact.output_bounds, strict=True)
        masks.append([_differing(output.shape, one, other) for output, one, other in each])
    return masks


def _without_overflow(value: Array, bounds: Bounds | None) -> Bounds | None:
    if bounds is None or not (overflows := _may_overflow(bounds)).any():
        return bounds
    exact = np.where(np.isfinite(value), value, np.ones_like(value))
    return Bounds(np.where(overflows, exact, bounds.low), np.where(overflows, exact, bounds.high))


def _may_overflow(bounds: Bounds) -> Array:
    """Where an element may be infinite but need not be, or may be any number of its type."""
    type, low, high = type_of(bounds.low.dtype), bounds.low, bounds.high
    if type.kind == "float":
        return np.asarray((np.isinf(low) | np.isinf(high)) & (low != high))
    return np.asarray((low == type.min) & (high == type.max) & (type.kind != "bool"))


def _differing(shape: tuple[int, ...], one: Bounds | None, other: Bounds | None) -> Array:
    if one is None or other is None:
        return np.full(shape, one is not other)
    return np.asarray((one.low != other.low) | (one.high != other.high))
