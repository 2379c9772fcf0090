"""The error of a sum of terms, in whichever order a kernel adds them."""

from collections.abc import Callable

import numpy as np

from ...model.graph import Array
from ..call import Operand
from ..spec import Meaning
from .estimate import Estimate, relative_error
from .precision import precision
from .result import is_quantized

SUM_RULE = Meaning(
    "sum.error",
    "A float32 sum of n terms, or of n products, may be added in any order, with or without fused multiply-adds. "
    "Each term then passes through at most n roundings of u = 2^-24, so the sum may be off by n u / (1 - n u) times "
    "the sum of the terms' magnitudes, and by n times 2^-126 for underflow. A bias is one more term. If all operands "
    "are whole numbers, and the magnitudes add up to less than 2^24, no rounding occurs and the sum is exact. "
    "Integer sums are exact, unless the magnitudes add up to 2^31. That limit is 2^63 for int64, and 2^47 for products "
    "of int16 data that has no int32 bias.",
)


def with_sum_error(
    total: Estimate, magnitudes: Array, roundings: int | Array, data: Operand, *, whole: bool, limit: Array | float
) -> Estimate:
    """`magnitudes` is the same sum over absolute values, and `limit` is where an integer sum overflows."""
    if not data.is_float:
        return total.undefined_where(~np.asarray(magnitudes < limit))
    if whole and magnitudes.max() < precision().exact_below:
        return total
    error = relative_error(roundings) * magnitudes + roundings * precision().smallest_normal
    error = np.where(magnitudes < precision().exact_below, 0, error) if whole else error
    return total.widened(error).undefined_where(~np.asarray(magnitudes + error <= precision().largest))


def summed(
    add: Callable[[Array], Array], x: Estimate, data: Operand, terms: int | Array, *, divided: bool = False
) -> Estimate:
    """`add` sums the elements that make each result. A sum that is `divided`, before or after, rounds twice more."""
    if data.quantization and is_quantized(data):
        limit = data.quantization.scale * 2**31
    else:
        limit = 2 ** (8 * data.value.itemsize - 1)
    whole = data.is_float and not divided and x.is_whole
    roundings = terms + 2 if divided else terms
    return with_sum_error(x.mapped(add), add(x.finite_magnitude), roundings, data, whole=whole, limit=limit)


def dot_product(
    multiply: Callable[[Array, Array], Array],
    factors: tuple[Estimate, Estimate],
    bias: Estimate | None,
    data: Operand,
    *,
    terms: int,
    limit: Array | float,
) -> Estimate:
    """`multiply` is linear in each factor, and sums `terms` products for each result."""
    x, w = factors
    total, magnitudes = Estimate.exactly(multiply(x.value, w.value)), multiply(x.magnitude, w.magnitude)
    if not (x.is_exact and w.is_exact):
        total = total.widened(multiply(x.radius, w.magnitude) + multiply(abs(x.value), w.radius))
    if bias is not None:
        total = total.mapped(lambda part: part + bias.value)
        total, magnitudes = total if bias.is_exact else total.widened(bias.radius), magnitudes + bias.magnitude
    whole = data.is_float and all(each.is_whole for each in (x, w, bias) if each is not None)
    return with_sum_error(total, magnitudes, terms + (bias is not None), data, whole=whole, limit=limit)
