"""Data in which a misplaced element shows, and awkward values."""

from functools import cache
from math import isqrt, prod

import numpy as np

from ..model.dtypes import QUANTIZABLE, TYPES, type_of
from ..model.graph import Array, Quantization, Shape
from .source import Source

DTYPE_WEIGHTS = {
    "float32": 28, "int8": 20, "int32": 8, "uint8": 12, "int16": 10, "int64": 6, "bool": 6, "float16": 5,
    "float64": 3, "uint16": 2, "uint32": 2, "uint64": 2, "bfloat16": 3,
}  # fmt: skip
# Counting; with both signs; using every bit of the type; and with awkward values among them.
MOVEMENT_FLAVOURS = {"plain": 11, "signed": 2, "full-width": 3, "special": 4}

_SHIFT = 40  # between a float's first value and its second


@cache
def _period(dtype: str) -> int:
    """Plain data counts up to a prime that the type holds exactly, so an index that is off by 2^n still shows."""
    limit = min(TYPES[dtype].wide, TYPES["float32"].wide)
    return next(n for n in range(limit - 1, 1, -1) if all(n % factor for factor in range(2, isqrt(n) + 1)))


def plain(dtype: str, shape: Shape, start: int = 0) -> Array:
    """1, 2, 3, ... from `start` + 1 on; for bool, a pattern with no short period."""
    if dtype == "bool":
        return (scrambled(start, prod(shape)) >> np.uint64(63)).astype(bool).reshape(shape)
    end, period = start + prod(shape), _period(dtype)
    if end <= period:
        return np.arange(start + 1, end + 1, dtype=TYPES[dtype].numpy).reshape(shape)
    once = (np.arange(start, min(end, start + period)) % period + 1).astype(dtype)
    return np.tile(once, prod(shape) // period + 1)[: prod(shape)].reshape(shape)


def scrambled(start: int, count: int) -> Array:
    return _NOISE[start : start + count] if start + count <= len(_NOISE) else _noise(start, count)


def _noise(start: int, count: int) -> Array:
    bits = np.arange(start + 1, start + count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9))


_NOISE = _noise(0, 4096)  # enough for most tensors


@cache
def awkward_values(dtype: str) -> Array:
    """The values that a faulty copy may change, the least unusual first."""
    type = TYPES[dtype]
    low, high = type.min, type.max
    if type.kind == "bool":
        return np.array([False, True])
    if type.kind == "float":
        return np.array([0, -1, -0.0, 0.1, np.nan, np.inf, -np.inf, high, low, type.smallest], dtype)
    return np.array([0, -1 if low else high - 1, high, low, high // 4 * 3], dtype)


def draw_values(source: Source, dtype: str, shape: Shape, flavour: str, start: int = 0) -> Array:
    values, kind = plain(dtype, shape, start), TYPES[dtype].kind
    if flavour == "plain" or kind == "bool":
        return values
    flat, noise = values.ravel(), scrambled(start + source.below(1000), values.size)
    if flavour == "special":
        special = awkward_values(dtype)
        choice = (noise >> np.uint64(40)) % np.uint64(len(special) * 3 // 2)
        flat = np.where(choice < len(special), special[np.minimum(choice, len(special) - 1)], flat)
    elif flavour == "signed" and kind != "unsigned":
        flat = np.where(noise >> np.uint64(63), -flat, flat)
    elif kind == "float":
        flat = (flat / np.float64(3 if flavour == "signed" else -7)).astype(dtype)
    else:
        flat = (noise >> np.uint64(64 - 8 * values.itemsize)).astype(dtype)
    return flat.reshape(shape)


def draw_quantization(source: Source, dtype: str) -> Quantization | None:
    if dtype not in QUANTIZABLE or not source.chance(70):
        return None
    low, high = int(TYPES[dtype].min), int(TYPES[dtype].max)
    # Converters give int16 a zero point of 0, and many kernels accept no other.
    zero_point = 0
    if source.chance(40 if dtype == "int16" else 80):
        zero_point = source.pick((1, low or 128, high, -1 if low else 127, source.integer(low, high)))
    return Quantization.per_tensor(source.pick((1.0, 0.5, 0.1, 1 / 255, 3.0)), zero_point)


def other_values(values: Array) -> Array:
    """Data for a second invocation: different nearly everywhere, and no more awkward."""
    type = type_of(values.dtype)
    if type.kind == "bool":
        return np.asarray(~values)
    if type.kind == "float":
        with np.errstate(invalid="ignore"):  # a signalling NaN
            numbers = values.astype(np.float64)
        # Wrapped where the type stops being exact, so that distinct whole numbers stay distinct.
        shifted = np.where(np.abs(numbers) < type.wide, np.abs(numbers), 1) + _SHIFT
        wrapped = np.where(shifted < type.wide, shifted, shifted - type.wide + 1)
        return np.asarray(np.copysign(wrapped, numbers), type.numpy)
    return np.asarray(values ^ 42)
