"""The values that each element of an output may have."""

from dataclasses import dataclass, field

import numpy as np

from ..model.dtypes import TYPES
from ..model.graph import Array
from .arithmetic.estimate import Estimate

_UNDERFLOW = 2.0**-100  # so little room is only that for a subnormal number to become 0


@dataclass(frozen=True, eq=False)
class Bounds:
    """Both ends count, and have the output's dtype and shape. Between -inf and inf lies NaN too."""

    low: Array
    high: Array
    _unrounded: Estimate | None = field(default=None, repr=False)  # in the output's own units

    def admits(self, received: Array) -> Array:
        """For each element, whether it is right. The sign of a zero does not count."""
        inside = (self.low <= received) & (received <= self.high)
        return np.asarray(inside | ((self.low == -np.inf) & (self.high == np.inf)))


def moved_bounds(low: Array, high: Array) -> Bounds:
    """Of data that was moved beside results. No interval holds a NaN, so anything passes for one."""
    if low.dtype.kind != "f":
        return Bounds(low, high)
    return Bounds(np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high))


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
        type = TYPES[received.dtype.name]
        shares = (error / room)[counts & (type.min <= value) & (value <= type.max)]  # nor is saturating
    return float(shares.max()) if shares.size else None
