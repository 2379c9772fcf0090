"""EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER and GREATER_EQUAL."""

from functools import partial
from math import log2

import numpy as np

from ..arithmetic.estimate import Estimate, check_elements, hull
from ..arithmetic.operand_types import QUANTIZED, scale_of
from ..arithmetic.pairwise import Binary, pairwise
from ..arithmetic.result import Computed, as_stored, elements, flushed, is_quantized, real, zero_of
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Meaning, Spec, Types, result_rule

RULE = Meaning(
    "compare.exact",
    "Comparisons follow IEEE 754, also for infinities: -0.0 equals 0.0, and only NOT_EQUAL holds of a NaN. Quantized "
    "operands are compared as reals. To bring them to one scale, a kernel may keep only 8 bits below a step. So "
    "unless one scale is the other times a power of two up to 2^7, reals within 2^-7 of the larger scale may go "
    "either way.",
    {
        "compare.large-scale": "A scale is 1 or more.",
        "compare.close": "Two quantized reals that meet differ, but by less than 1/256.",
    },
)
_EXTRA_BITS = 7


def _compared(test: np.ufunc, x: Operand, y: Operand) -> Estimate:
    a, b = (flushed(as_stored(each, np.float64)) if x.is_float else real(each) for each in (x, y))
    if is_quantized(x) and abs(log2(scale_of(x) / scale_of(y))) not in range(_EXTRA_BITS + 1):
        a = a.widened(max(scale_of(x), scale_of(y)) / 2**_EXTRA_BITS)
    value = np.asarray(test(a.value, b.value), np.float64)
    if a.is_exact and b.is_exact:
        return Estimate.exactly(value)
    # The answer changes only where the operands meet.
    meeting = np.where((a.low <= b.high) & (b.low <= a.high), test(0, 0), value)
    result = hull(value, [test(a.low, b.high), test(a.high, b.low), meeting])
    may_be_nan = ((a.low == -np.inf) & (a.high == np.inf)) | ((b.low == -np.inf) & (b.high == np.inf))
    return result.undefined_where(np.asarray(may_be_nan))


def _note_scales(call: Call, _output: Computed, notes: Notes) -> None:
    x, y = call.operands
    if is_quantized(x) and not (notes.gaps or notes.breaches):
        notes.feature("compare.large-scale", max(scale_of(x), scale_of(y)) >= 1)
        notes.feature("compare.close", x.value.size and y.value.size and _come_close(x, y))


def _come_close(x: Operand, y: Operand) -> bool:
    check_elements(np.broadcast_shapes(elements(x).shape, elements(y).shape), "a result")
    a, b = ((elements(each).astype(int) - zero_of(each)) * scale_of(each) for each in (x, y))
    return bool(((a != b) & (abs(a - b) < 1 / 256)).any())


def spec(op: str, test: np.ufunc, relation: str, *plain: str, quantized: tuple[str, ...] = ("int8", "uint8")) -> Spec:
    text = f"Each output is a bool: whether the first operand {relation} the second."
    return pairwise(
        op,
        Binary(partial(_compared, test), note=_note_scales, dtype="bool"),
        (result_rule(op, text), RULE),
        Types(("float32", "int32", "int64", *plain), quantized, converts=True),
        Example("Less, equal, more, and NaN", [1, 2, 3, np.nan], 2),
        implies=dict.fromkeys(RULE.features, ("quantized",)),
    )


SPECS = [
    spec("EQUAL", np.equal, "equals", "bool", quantized=QUANTIZED),
    spec("NOT_EQUAL", np.not_equal, "differs from", "bool", quantized=QUANTIZED),
    spec("LESS", np.less, "is less than", "int16", "float16"),
    spec("LESS_EQUAL", np.less_equal, "is at most", "float16"),
    spec("GREATER", np.greater, "is more than", "float16"),
    spec("GREATER_EQUAL", np.greater_equal, "is at least", "int16", "float16"),
]
