"""Multiplying integers by a real number, without floating point."""

from typing import NamedTuple

import numpy as np

from ...model.errors import UnsupportedModelError
from ...model.graph import Array

_LONGEST_SHIFT = 63
_MULTIPLIER_LIMIT = 256
_LARGEST_FACTOR = 2**32 - 1  # times a significand, it still fits 64 bits


class Multiplier(NamedTuple):
    """significand * 2^(exponent - 31), with one of each for the last axis, or one for all."""

    significand: Array
    exponent: Array

    @classmethod
    def of(cls, real: Array | float, limit: int = _MULTIPLIER_LIMIT) -> "Multiplier":
        if np.max(real) >= limit:
            raise UnsupportedModelError(f"rescaling by {np.max(real):g} is out of scope")
        fraction, exponent = np.frexp(real)
        return cls(np.rint(fraction * 2.0**31).astype(np.int64), exponent.astype(np.int64))

    def times(self, sums: Array) -> Array:
        """For 32-bit sums: a saturating shift, the rounded high half of the product, and a rounding shift."""
        raised = np.clip(sums << np.maximum(self.exponent, 0), -_LARGEST_FACTOR, _LARGEST_FACTOR)
        high = shifted(raised * self.significand, 31)
        return divided(high, 1 << np.clip(-self.exponent, 0, _LONGEST_SHIFT - 1))

    def times_wide(self, sums: Array) -> Array:
        """For 48-bit sums, which leave room for only 16 bits of the significand."""
        return shifted(sums * shifted(self.significand, 16), np.minimum(15 - self.exponent, _LONGEST_SHIFT))


def shifted(numbers: Array, bits: Array | int) -> Array:
    """Shifts right, with halves rounded up."""
    return np.asarray((numbers + (1 << (bits - 1))) >> bits)


def divided(numbers: Array, divisors: Array | int) -> Array:
    """Divides, with halves rounded away from zero."""
    return np.asarray(
        np.sign(numbers) * np.sign(divisors) * ((abs(numbers) + np.abs(divisors) // 2) // np.abs(divisors))
    )


def truncated(numbers: Array, divisors: Array | int) -> Array:
    """C's division."""
    return np.asarray((numbers - np.fmod(numbers, divisors)) // divisors)


def logarithm(numbers: Array, bits: int) -> Array:
    """To base 2, of positive numbers, with so many bits after the point. Each squaring gives the next of those."""
    result = np.asarray((numbers[..., None] >> np.arange(1, 63) > 0).sum(-1))
    fraction = np.where(result > 30, numbers >> np.maximum(result - 30, 0), numbers << np.maximum(30 - result, 0))
    for _ in range(bits):
        fraction = fraction * fraction >> 30
        carry = fraction >> 31
        result, fraction = 2 * result + carry, fraction >> carry
    return result
