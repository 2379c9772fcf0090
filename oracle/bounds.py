"""The values that each element of an output may have."""

from dataclasses import dataclass, field

import numpy as np

from ..model.dtypes import is_float, type_of
from ..model.graph import Array
from .arithmetic.estimate import Estimate

LARGEST_MEAN_ERROR = 0.1  # in steps
_FEW_STEPS = 4  # the width that rounding alone may give an integer's interval
_UNDERFLOW = 2.0**-100  # an interval narrower than this only lets a subnormal number become 0


@dataclass(frozen=True, eq=False)
class Bounds:
    """Both ends count, and have the output's dtype and shape. Between -inf and inf lies NaN too."""

    low: Array
    high: Array
    _unrounded: Estimate | None = field(default=None, repr=False)  # in the output's own units
    _unbiased: float = field(default=0, repr=False)  # the margin at each end that only unbiased errors may use
    _is_rounded: bool = field(default=False, repr=False)  # the operator that gave it rounds to quantized steps

    def admits(self, received: Array) -> Array:
        """For each element, whether it is right. The sign of a zero does not count."""
        with np.errstate(invalid="ignore"):  # ml_dtypes warns of NaN
            inside = np.asarray((self.low <= received) & (received <= self.high))
        if np.count_nonzero(inside) == inside.size:
            return inside
        return np.asarray(inside | ((self.low == -np.inf) & (self.high == np.inf)))

    @property
    def admits_anything(self) -> bool:
        """Whether every element may be anything. False for an empty output."""
        if not self.low.size:
            return False
        type = type_of(self.low.dtype)
        least, most = (-np.inf, np.inf) if type.kind == "float" else (type.min, type.max)
        return bool(self.low.flat[0] == least and (self.low == least).all() and (self.high == most).all())


def moved_bounds(low: Array, high: Array) -> Bounds:
    """Bounds from ends that were copied, and so may hold NaN. No interval holds one, so anything passes there."""
    if not is_float(low.dtype):
        return Bounds(low, high)
    infinity = np.array(np.inf, low.dtype)
    return Bounds(np.where(np.isnan(low), -infinity, low), np.where(np.isnan(high), infinity, high))


def is_too_wide(bounds: Bounds | None) -> bool:
    """Whether most intervals are wider than a rounding would leave them, and than an eighth of the values' spread."""
    if bounds is None or not np.count_nonzero(bounds.low != bounds.high):
        return False
    type = type_of(bounds.low.dtype)
    with np.errstate(all="ignore"):
        low, high = bounds.low.astype(np.float64), bounds.high.astype(np.float64)
        middle = (low + high) / 2
        middle = np.where(np.isfinite(middle), middle, 0)
        steps = 0 if type.kind == "bool" else _FEW_STEPS
        rounding = abs(middle) / 2**10 + _UNDERFLOW if type.kind == "float" else steps
        is_narrow = (low >= type.max) | (high <= type.min) | (low == high)
        is_narrow |= high - low <= np.maximum(rounding, min(np.ptp(middle), type.max) / 8)
    return bool(2 * np.count_nonzero(is_narrow) < is_narrow.size)


def mean_error(bounds: Bounds, received: Array) -> float:
    """The mean error of an answer within the bounds, in steps, by `result.mean`; 0 if that rule allows it."""
    if not (bounds._unrounded and bounds._unbiased):
        return 0
    (value, low, high), type = bounds._unrounded, type_of(received.dtype)
    counts = (type.min <= value) & (value <= type.max)
    sides = counts * ((received > high - bounds._unbiased).astype(int) - (received < low + bounds._unbiased))
    if not np.count_nonzero(sides):
        return 0
    # Equal results round alike, so they are one sample.
    sides = sides[counts][np.unique(value[counts], return_index=True)[1]]
    return float(sides.mean()) if abs(sides.sum()) > LARGEST_MEAN_ERROR * sides.size + sides.size**0.5 else 0


def share_used(bounds: Bounds, received: Array) -> float | None:
    """The largest error of a right answer, as a share of what was allowed; None if there was no room for any."""
    if bounds._unrounded is None or bounds._unrounded.is_exact:
        return None
    value, low, high = bounds._unrounded
    with np.errstate(all="ignore"):
        error = received - value
        room = np.where(error < 0, low - value, high - value)
        # An interval that is narrower than the type's spacing holds only the nearest value, which is no error.
        counts = np.isfinite(room) & (abs(room) > _UNDERFLOW) & (low <= received) & (received <= high)
        type = type_of(received.dtype)
        shares = (error / room)[counts & (type.min <= value) & (value <= type.max)]  # saturating is no error
    return float(shares.max()) if shares.size else None
