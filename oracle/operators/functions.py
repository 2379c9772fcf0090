"""ABS, NEG, SIGN, SQUARE, SQRT, RSQRT, EXP, LOG, SIN, COS, CEIL, FLOOR and ROUND."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...model.graph import Array
from ..arithmetic.elementwise import Function, unary
from ..arithmetic.operand_types import FLOATS
from ..arithmetic.result import Computed, elements, is_quantized, zero_of
from ..call import Call
from ..notes import Notes
from ..spec import Meaning, Spec, Types

FLOAT, SIGNED = Types(FLOATS, ()), Types(FLOATS, ("int8", "int16"))
DOMAIN_RULE = Meaning(
    "function.domain",
    "The result for an argument below zero may be anything. So may the float32 RSQRT of a zero, which depends on its "
    "sign. A runtime may refuse a quantized argument below zero, as LiteRT does.",
    {"argument.negative": "A quantized element is below its zero point."},
)


def _has_negative(call: Call) -> bool:
    (x,) = call.operands
    return is_quantized(x) and bool(((x.bounds.low if x.bounds else elements(x)) < zero_of(x)).any())


def _note_domain(call: Call, _output: Computed, notes: Notes) -> None:
    notes.feature("argument.negative", _has_negative(call))


def of_positives(op: str, gives: str, apply: Callable[[Array], Array], **more: Any) -> Spec:
    return unary(
        op,
        gives,
        Function(apply, note=_note_domain, **more),
        SIGNED,
        [0.25, 1, 4],
        DOMAIN_RULE,
        may_refuse=lambda call: "a quantized argument is below zero" if _has_negative(call) else "",
        implies={"argument.negative": ("quantized",)},
    )


_HALVES = [-1.5, -0.5, 0.5, 1.5, 2.5]
SPECS = [
    unary(
        "ABS",
        "the magnitude of x",
        Function(np.abs, (0,), is_exact=True),
        Types((*FLOATS, "int32", "int16"), SIGNED.quantized),
        [-2, 3],
    ),
    unary("NEG", "-x", Function(np.negative, is_exact=True), Types((*FLOATS, "int32", "int64"), ()), [-2, 3]),
    unary(
        "SIGN",
        "1 where x is positive, -1 where it is negative, and otherwise 0",
        Function(np.sign, is_exact=True),
        Types(("float32", "int32"), ()),
        [-2, 0, 3],
    ),
    unary("SQUARE", "x times x, rounded correctly", Function(np.square, (0,), is_exact=True), FLOAT, [-2, 3]),
    of_positives(
        "SQRT", "the square root of x. TFLite computes it without a table, also for int16", np.sqrt, has_table=False
    ),
    of_positives("RSQRT", "1 / sqrt(x)", lambda x: 1 / np.sqrt(x), undefined=lambda x: x.low == 0),
    of_positives("LOG", "the natural logarithm of x", np.log),
    unary("EXP", "e to the power x", Function(np.exp), SIGNED, [-1, 0, 1]),
    unary("SIN", "the sine of x, in radians", Function(np.sin, None), FLOAT, [-1, 0, 1]),
    unary("COS", "the cosine of x, in radians", Function(np.cos, None), FLOAT, [-1, 0, 1]),
    unary("CEIL", "the least whole number that is not below x", Function(np.ceil, is_exact=True), FLOAT, _HALVES),
    unary("FLOOR", "the largest whole number that is not above x", Function(np.floor, is_exact=True), FLOAT, _HALVES),
    unary("ROUND", "the nearest whole number; of two, the even one", Function(np.rint, is_exact=True), FLOAT, _HALVES),
]
