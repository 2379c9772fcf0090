"""SQUARED_DIFFERENCE."""

import numpy as np

from ..arithmetic.estimate import Estimate, combined, through
from ..arithmetic.operand_types import FLOATS, scale_of
from ..arithmetic.pairwise import Binary, pairwise
from ..arithmetic.precision import precision
from ..arithmetic.result import is_quantized, real
from ..call import Operand
from ..spec import Example, Meaning, Types

RULE = Meaning(
    "squared-difference.result",
    "Each output is the square of the operands' difference. In float32 that is three roundings, since the "
    "difference's counts twice, and 2^-150 for rounding a subnormal square. The square of a whole number is exact "
    "below 2^24. A quantized kernel first brings each operand "
    "to 1/64 of the larger scale, within 0.75 of that. So the difference may be off by 3/128 of the larger scale.",
)


def compute(x: Operand, y: Operand) -> Estimate:
    difference = combined(np.subtract, real(x), real(y))
    if is_quantized(x):
        difference = difference.widened(3 / 128 * max(scale_of(x), scale_of(y)))
    square = through(np.square, difference, 0)
    if not x.is_float:
        return square
    is_whole = (difference.low == difference.high) & (difference.value == np.rint(difference.value))
    rounds = ~(is_whole & (square.value < precision().exact_below))
    return square.rounded(3 * rounds).widened(precision().smallest_normal * precision().roundoff * rounds)


SPECS = [
    pairwise(
        "SQUARED_DIFFERENCE",
        Binary(compute, lambda a, b: max(a, b) ** 2),
        (RULE,),
        Types((*FLOATS, "int32"), ("int8",)),
        Example("The order does not count", [1, 5], 3),
    )
]
