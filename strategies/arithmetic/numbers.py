"""The values of operands: exact ones, which show a wrong index, and rough ones, which must be rounded."""

from math import prod

import numpy as np

from ...model.dtypes import PACKED, TYPES
from ...model.graph import Array, Quantization, Shape
from ..source import Source
from ..values import awkward_values, scrambled

# The kinds of values, with their weights. In order: 1, 2, 3, ...; small and whole; fractions, or any integer; of very
# different magnitudes; with NaN or extremes; and near one end of the range, so that sums grow fastest.
ARITHMETIC_FLAVOURS = {"plain": 5, "signed": 7, "rough": 5, "wide": 2, "special": 1, "full-scale": 1}
SYMMETRIC = ("int16", "int32")  # their zero point is 0
EXACT_FLAVOURS = ("plain", "signed")
_PERIOD = 61  # a prime, and small enough that thousands of products add up exactly in float32
_SHORT_PERIOD = 7  # for float16, and for types that are narrower still
_SMALL = 9
_SPECIAL_SHARE, _MAX_SPECIAL = 0.06, 8  # more would spoil every long row
_ROUGH_SCALES = (0.1, 1 / 255, 0.0235, 1 / 128, 0.37, 3.0, 0.0021)


def draw_scale(source: Source, dtype: str, flavour: str) -> Quantization:
    """Exact data gets a power of two as its scale, so that rescaling meets ties."""
    low, high = int(TYPES[dtype].min), int(TYPES[dtype].max)
    scale = source.pick((1.0, 1.0, 0.5, 0.25) if flavour in EXACT_FLAVOURS else _ROUGH_SCALES)
    if dtype in SYMMETRIC:
        return Quantization.per_tensor(scale if flavour in EXACT_FLAVOURS else scale / 256, 0)
    if not source.chance(70):
        return Quantization.per_tensor(scale, 0)
    return Quantization.per_tensor(
        scale, source.pick((3, low or 128, high, -7 if low else 121, source.integer(low, high)))
    )


def uniform(shape: Shape, start: int) -> Array:
    """In [-1, 1)."""
    return (scrambled(start, prod(shape)) >> np.uint64(11)).reshape(shape) / 2.0**52 - 1


def stored(numbers: Array, dtype: str, quantization: Quantization | None) -> Array:
    """Small whole numbers, as steps from the zero point. One that the type cannot hold gets the other sign."""
    type = TYPES[dtype]
    if type.kind == "bool":
        return np.asarray(numbers % 3 == 2)
    zero = quantization.zero_point if quantization else 0
    steps = zero + numbers
    if dtype in PACKED:
        steps = (steps - type.min) % (type.max - type.min + 1) + type.min
    elif type.kind != "float":
        steps = np.where((steps >= type.min) & (steps <= type.max), steps, zero - numbers)
    return np.asarray(steps, dtype)


def counting(dtype: str, shape: Shape, start: int, quantization: Quantization | None) -> Array:
    period = _SHORT_PERIOD if dtype in ("float16", *PACKED) else _PERIOD
    return stored((np.arange(start, start + prod(shape)) % period + 1).reshape(shape), dtype, quantization)


def numbers(
    flavour: str, dtype: str, shape: Shape, start: int, quantization: Quantization | None, most: float = np.inf
) -> Array:
    """Values of a flavour. Random integers stay within `most` of zero, so that the result does not overflow."""
    if flavour == "plain":
        return counting(dtype, shape, start, quantization)
    noise, type = uniform(shape, start), TYPES[dtype]
    if flavour == "signed" or type.kind == "bool":
        return stored(np.rint(noise * _SMALL), dtype, quantization)
    if flavour == "full-scale":
        sign = -1 if start % 3 == 1 else 1
        noise = sign * (0.99 + noise / 101)
    if type.kind == "float":
        reach = 4 if dtype == "float16" else 12
        values = noise * (2.0 ** np.rint(reach * uniform(shape, start + 7)) if flavour == "wide" else 4)
    else:
        low, high = max(type.min, -most), min(type.max, most, 2.0**62)
        values = np.floor(low + (noise + 1) / 2 * (high - low + 1)).clip(low, high)
    # A large int64 gets its lowest bit set, which a kernel that computes in float64 would lose.
    result = np.asarray(values, dtype) | 1 if dtype == "int64" else np.asarray(values, dtype)
    if flavour == "special":
        share = min(_SPECIAL_SHARE, _MAX_SPECIAL / max(prod(shape), 1))
        special, choice = awkward_values(dtype), (uniform(shape, start + 13) + 1) / 2 / share
        result = np.where(choice < 1, special[(np.minimum(choice, 0.99) * len(special)).astype(int)], result)
    return np.asarray(result)


def backwards(values: Array) -> Array:
    """Data for a second invocation, which suits the output's scale as well as the first does."""
    return values.ravel()[::-1].reshape(values.shape).copy()
