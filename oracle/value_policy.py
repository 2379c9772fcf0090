"""Value policies: what a tool does to values on purpose, and the wider intervals that follow."""

from collections.abc import Collection
from functools import partial

import numpy as np

from ..model import Array, Case
from ..model.dtypes import TYPES, dtype_name, is_float
from .arithmetic.precision import FLOAT16, FLOAT32, Precision, computing_in
from .bounds import Bounds, moved_bounds
from .evaluation import traces

VALUE_POLICIES = {
    "narrow-64": "64-bit data may be held in 32 bits",
    "unsigned-zero": "the sign of a zero may be lost",
    "finite": "an infinity may become the largest finite value",
    "float16": "floats may be held and computed in float16",
    "one-step": "a quantized result may be one step from what a correct kernel gives",
}
NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32"}


def may_stand_for(given: str, expected: str, policy: Collection[str]) -> bool:
    """Whether a tensor may have one dtype in the place of another."""
    is_narrowed = "narrow-64" in policy and NARROWED.get(expected) == given
    return is_narrowed or ("float16" in policy and given == "float16" and expected in ("float32", "float64"))


def output_bounds(case: Case, policy: Collection[str]) -> list[list[Bounds | None]]:
    """For each invocation of a valid case, in which the policy applies to every tensor."""
    with computing_in(FLOAT16 if "float16" in policy else FLOAT32):
        return [each.output_bounds for each in traces(case, partial(policy_bounds, policy=policy))]


def policy_bounds(value: Array, bounds: Bounds | None, policy: Collection[str]) -> Bounds | None:
    """What a tool may hold in the place of a tensor, which may have bounds already."""
    name = dtype_name(value.dtype)
    low, high = (bounds.low, bounds.high) if bounds else (value, value)
    is_narrowed = "narrow-64" in policy and name in NARROWED
    if "one-step" in policy and bounds and bounds._is_rounded:
        return Bounds(low - (low > TYPES[name].min), high + (high < TYPES[name].max))
    if not is_float(value.dtype):
        return _in_32_bits(low, high, name) if is_narrowed else bounds
    with np.errstate(all="ignore"):
        low, high = low.astype(np.float64), high.astype(np.float64)
        if "finite" in policy:
            largest = TYPES[NARROWED[name] if is_narrowed else name].max
            low, high = np.where(low == np.inf, largest, low), np.where(high == -np.inf, -largest, high)
        for is_allowed, dtype, format in ((is_narrowed, "float32", FLOAT32), ("float16" in policy, "float16", FLOAT16)):
            if is_allowed:
                low, high = _rounded_down(low, dtype, format), -_rounded_down(-high, dtype, format)
        return moved_bounds(low.astype(value.dtype), high.astype(value.dtype))


def _in_32_bits(low: Array, high: Array, name: str) -> Bounds:
    """A whole number that does not fit may wrap around or saturate."""
    narrow, own = TYPES[NARROWED[name]], TYPES[name]
    fits = (low >= narrow.min) & (high <= narrow.max)
    return Bounds(np.where(fits, low, own.numpy.type(own.min)), np.where(fits, high, own.numpy.type(own.max)))


def _rounded_down(x: Array, dtype: str, format: Precision) -> Array:
    """The least that a narrower format may hold for x. It may also saturate, or flush a subnormal number to 0."""
    nearest = x.astype(dtype)
    below = np.where(nearest > x, np.nextafter(nearest, nearest.dtype.type(-np.inf)), nearest)
    return np.where((x > 0) & (x < format.smallest_normal), 0, below).astype(np.float64)
