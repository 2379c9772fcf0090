"""POW."""

import numpy as np

from ..arithmetic.estimate import Estimate, combined, finite, hull
from ..arithmetic.pairwise import Binary, pairwise
from ..arithmetic.precision import precision
from ..arithmetic.result import Computed, elements, real
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Meaning, Types

RULE = Meaning(
    "pow.result",
    "Each output is x to the power y, and any x to the power 0 is 1. It may be anything for a negative x and a y "
    "that is not whole, for 0 to a negative power, and for a negative int32 y, which a runtime may also refuse.",
    {"pow.negative": "An int32 exponent is negative."},
)
POWER_RULE = Meaning(
    "pow.error",
    "A float32 kernel may multiply y times, which is y roundings. Or it takes exp(y log x), where the logarithm is "
    "off by 8 roundings, the product by one, and exp by what function.error allows. So the result may be off by "
    "8 + |y| + 13 |y log x| roundings, and by 2^-126 for underflow.",
)


def _unrounded(a: Estimate, b: Estimate) -> Estimate:
    result, holds_zero = combined(np.power, a, b), (a.low <= 0) & (a.high >= 0)
    if not a.is_exact:  # an even power turns at 0
        turn = np.where(holds_zero, np.power(0, b.value), result.value)
        result = hull(result.value, [result.low, result.high, turn])
    is_whole = (b.low == b.high) & (b.low == np.rint(b.low))
    is_open = (holds_zero & (b.low < 0)) | ((a.low < 0) & ~is_whole) | (a.low != a.low) | (b.low != b.low)
    return result.undefined_where(np.asarray(is_open))


def power(a: Estimate, b: Estimate) -> Estimate:
    """`pow.error`."""
    logarithm = np.maximum(*(finite(abs(np.log(abs(end)))) for end in (a.low, a.high)))
    return _unrounded(a, b).rounded(8 + b.finite_magnitude * (1 + 13 * logarithm)).widened(precision().smallest_normal)


def compute(x: Operand, y: Operand) -> Estimate:
    a, b = real(x), real(y)
    if x.is_float:
        return power(a, b)
    result = _unrounded(a, b).mapped(np.rint)
    return result.undefined_where(np.broadcast_to(b.low < 0, result.value.shape))


def _has_negative_exponent(call: Call) -> bool:
    y = call.operands[1]
    return not y.is_float and bool(((y.bounds.low if y.bounds else elements(y)) < 0).any())


def _note(call: Call, _output: Computed, notes: Notes) -> None:
    notes.feature("pow.negative", _has_negative_exponent(call))


SPECS = [
    pairwise(
        "POW",
        Binary(compute, lambda *_: 1, _note),
        (RULE, POWER_RULE),
        Types(("float32", "int32"), ()),
        Example("A negative base keeps its sign under an odd power", [[-2], [3]], [0, 2, 3]),
        may_refuse=lambda call: "an int32 exponent is negative" if _has_negative_exponent(call) else "",
        never=("rescale.up", "output.saturated", "output.zero-point"),
    )
]
