"""ADD, SUB, MUL, DIV, MAXIMUM and MINIMUM: two operands, element by element."""

from collections.abc import Callable
from functools import partial
from math import log2
from typing import Any

import numpy as np

from ...model.graph import Array
from ..arithmetic.estimate import Estimate, combined, relative_error, truncated_quotient
from ..arithmetic.operand_types import ANY_NUMBERS, FLOATS, QUANTIZED, scale_of
from ..arithmetic.pairwise import ROUNDED_RULE, Binary, has_zero, pairwise, rounded
from ..arithmetic.precision import precision
from ..arithmetic.result import Computed, elements, is_quantized, real, zero_of
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Meaning, Rule, Spec, Types

ALIGN_RULE = Meaning(
    "binary.align",
    "A quantized kernel first brings both operands to one scale. XNNPACK's two multipliers have 20 bits, so each "
    "term may be off by 255 times 2^-21 of the larger operand scale. TFLite shifts int16 left by 15 bits and rounds, "
    "which is less. So the result may be off by another 2^-12 of that scale.",
)
DIV_RULE = Meaning(
    "div.result",
    "Each output is the first operand divided by the second. Plain integers are rounded towards zero. A float32 "
    "kernel may multiply by a reciprocal, so it may be off by five roundings, the 2.5 ulp that OpenCL allows. Above "
    "2^126 a divisor's reciprocal is subnormal, which adds 2^-126 times the dividend. Division by zero gives anything; "
    "for integers, a runtime may also refuse it, as LiteRT does.",
    {
        "div.by-zero": "An integer divisor is zero.",
        "div.small-quotient": "The smallest quantized dividend, by the largest divisor, is less than an output step.",
    },
)
_ALIGNMENT_ERROR = 2.0**-12


def _sum(function: Callable[[Array, Array], Array], x: Operand, y: Operand) -> Estimate:
    result = rounded(function, x, y)
    return result.widened(_ALIGNMENT_ERROR * max(scale_of(x), scale_of(y))) if is_quantized(x) else result


def _quotient(x: Operand, y: Operand) -> Estimate:
    a, b = real(x), real(y)
    by_zero = np.asarray((b.low <= 0) & (b.high >= 0))
    result = combined(np.divide if x.is_float or is_quantized(x) else truncated_quotient, a, b)
    if x.is_float:  # the reciprocal of a huge divisor is subnormal
        result = result.widened(
            relative_error(5) * result.finite_magnitude
            + a.finite_magnitude * precision().smallest_normal * (b.magnitude > 1 / precision().smallest_normal)
        )
    return result.undefined_where(np.broadcast_to(by_zero, result.value.shape))


def _has_small_quotient(x: Operand, y: Operand, step: float) -> bool:
    dividends, divisors = (abs(elements(each).astype(int) - zero_of(each)) * scale_of(each) for each in (x, y))
    return bool(dividends.min(initial=np.inf) < divisors.max(initial=0) * step)


def _note_divisor(call: Call, output: Computed, notes: Notes) -> None:
    x, y = call.operands
    notes.feature("div.by-zero", not y.is_float and has_zero(y))
    if output.unit and output.quantization:
        notes.feature("div.small-quotient", _has_small_quotient(x, y, output.quantization.scale))


def may_refuse(call: Call) -> str:
    x, y = call.operands
    if call.op == "DIV" and not y.is_float:
        return "an integer is divided by zero" if has_zero(y) else ""
    quants = [each for each in (x.quantization, y.quantization, call.output_quantization) if each]
    is_legacy = call.options.get("pot_scale_int16") and x.dtype == "int16" and is_quantized(x)
    if is_legacy and all(abs(log2(each.scale) - round(log2(each.scale))) < 1e-3 for each in quants):
        return "pot_scale_int16 asks for a kernel that takes only some powers of two as scales"
    return ""


def spec(op: str, binary: Binary, rules: tuple[Rule, ...], types: Types, *examples: Example, **options: Any) -> Spec:
    stretched = Example("A column and a row are both stretched", [[10], [20]], [1, 20, 40])
    never = ("code.new-field",) if op == "ADD" else ()  # its code is 0
    return pairwise(op, binary, rules, types, stretched, *examples, options=options, may_refuse=may_refuse, never=never)


_WITH_INT16 = Types((*FLOATS, "int32", "int64", "int16"), QUANTIZED)
_PICKED = ANY_NUMBERS._replace(keep_quantization=True)
SPECS = [
    spec(
        "ADD",
        Binary(partial(_sum, np.add), max, is_fused=True),
        (Meaning("add.result", "Each output is the sum of the operands."), ROUNDED_RULE, ALIGN_RULE),
        _WITH_INT16,
        Example("The activation comes last", [-4, 1, 9], 2, fused_activation_function=3),
        pot_scale_int16=True,
    ),
    spec(
        "SUB",
        Binary(partial(_sum, np.subtract), max, is_fused=True),
        (Meaning("sub.result", "Each output is the first operand less the second."), ROUNDED_RULE, ALIGN_RULE),
        ANY_NUMBERS,
        pot_scale_int16=True,
    ),
    spec(
        "MUL",
        Binary(partial(rounded, np.multiply), lambda a, b: a * b, is_fused=True),
        (Meaning("mul.result", "Each output is the product of the operands."), ROUNDED_RULE),
        Types((*_WITH_INT16.plain, "uint32"), QUANTIZED),
    ),
    spec(
        "DIV",
        Binary(_quotient, lambda a, b: a / b, _note_divisor, is_fused=True),
        (DIV_RULE,),
        Types((*FLOATS, "int32"), QUANTIZED),
        Example("Integers are rounded towards zero", np.array([7, -7], np.int32), np.int32(2)),
    ),
    spec(
        "MAXIMUM",
        Binary(partial(rounded, np.maximum)),
        (Meaning("maximum.result", "Each output is the larger of the operands, exactly."),),
        _PICKED,
    ),
    spec(
        "MINIMUM",
        Binary(partial(rounded, np.minimum)),
        (Meaning("minimum.result", "Each output is the smaller of the operands, exactly."),),
        _PICKED,
    ),
]
