"""FLOOR_DIV and FLOOR_MOD: division that rounds down, and what it leaves."""

from collections.abc import Callable

import numpy as np

from ..arithmetic.estimate import Estimate, combined, hull
from ..arithmetic.pairwise import Binary, has_zero, pairwise
from ..arithmetic.precision import precision
from ..arithmetic.result import Computed, real
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Meaning, Spec, Types

DIV_RULE = Meaning(
    "floor-div.result",
    "Each output is the largest whole number that does not exceed the first operand divided by the second. In "
    "float32 the quotient may be rounded to the nearest value first, and a whole number from 2^24 on is after.",
)
MOD_RULE = Meaning(
    "floor-mod.result",
    "Each output is x - y floor(x / y), which is zero or has the sign of y. In float32 that is rounded only once, as "
    "C's fmod allows. Where an earlier operator leaves y open, or x by enough to cross a multiple of y or to span "
    "half of y, the result is only known to lie between 0 and y.",
)
DIVISOR_RULE = Meaning(
    "floor.divisor",
    "Division by zero gives anything. A runtime may also refuse it, as LiteRT does.",
    {"floor.by-zero": "A divisor is zero."},
)


def _quotient(a: Estimate, b: Estimate, dtype: str) -> Estimate:
    if dtype != "float32":
        return combined(np.floor_divide, a, b)
    value, *ends = combined(np.divide, a, b)
    rounded = [np.where(abs(end) < precision().smallest_normal, 0, end.astype(np.float32)) for end in ends]
    floors = [np.floor(end).astype(np.float32) for end in (*ends, *rounded)]
    return hull(np.asarray(np.floor(value.astype(np.float32)), np.float64), floors)


def _remainder(a: Estimate, b: Estimate, dtype: str) -> Estimate:
    result = a.mapped(lambda part: np.mod(part, b.value))
    if not (a.is_exact and b.is_exact):
        # It rises with x, but for a jump at each multiple of y. Over half of y, no rounding hides such a jump.
        rises = np.asarray((b.low == b.high) & (2 * (a.high - a.low) <= abs(b.value)) & (result.low <= result.high))
        short = int(dtype != "float32")  # only rounding takes a remainder to y itself
        low, high = np.where(b.low < 0, b.low + short, 0), np.where(b.high > 0, b.high - short, 0)
        result = Estimate(result.value, np.where(rises, result.low, low), np.where(rises, result.high, high))
        result = result.undefined_where(np.asarray((a.low != a.low) | (b.low != b.low)))
    return result.rounded_for(dtype)


def _note(call: Call, _output: Computed, notes: Notes) -> None:
    notes.feature("floor.by-zero", has_zero(call.operands[1]))


def _may_refuse(call: Call) -> str:
    return "a divisor is zero" if has_zero(call.operands[1]) else ""


def spec(op: str, divide: Callable[[Estimate, Estimate, str], Estimate], rule: Meaning, *dtypes: str) -> Spec:
    def compute(x: Operand, y: Operand) -> Estimate:
        b = real(y)
        by_zero = np.asarray((b.low <= 0) & (b.high >= 0))
        result = divide(real(x), b.mapped(lambda part: np.where(by_zero, 1, part)), x.dtype)
        return result.undefined_where(np.broadcast_to(by_zero, result.value.shape))

    types = Types(("float32", "int32", "int8", "int16", *dtypes), ())
    example = Example("Each pair of signs", [7, -7, 7, -7], [2, 2, -2, -2])
    return pairwise(op, Binary(compute, note=_note), (rule, DIVISOR_RULE), types, example, may_refuse=_may_refuse)


SPECS = [spec("FLOOR_DIV", _quotient, DIV_RULE), spec("FLOOR_MOD", _remainder, MOD_RULE, "int64")]
