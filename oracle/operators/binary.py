"""ADD, SUB, MUL, DIV, MAXIMUM and MINIMUM: two operands, element by element."""

from collections.abc import Callable
from functools import partial
from math import log2
from typing import Any, NamedTuple

import numpy as np

from ...model.graph import Array
from ..arithmetic.activation import ACTIVATION, ACTIVATION_RULES, note_activation
from ..arithmetic.broadcasting import (
    BROADCAST_CIRCUMSTANCES,
    BROADCAST_RULES,
    OWN_SCALES_RULE,
    broadcast,
    note_own_scales,
)
from ..arithmetic.estimate import SMALLEST_NORMAL, Estimate, combined, relative_error, truncated_quotient
from ..arithmetic.operand_types import ANY_NUMBERS, QUANTIZED, scale_of
from ..arithmetic.result import Computed, is_quantized, real
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Input, Meaning, Rule, Spec, Types

ROUNDED_RULE = Meaning(
    "binary.rounded", "In float32, the result is the real one rounded to the nearest value, as IEEE 754 requires."
)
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


class Binary(NamedTuple):
    compute: Callable[[Operand, Operand], Estimate]
    unit: Callable[[float, float], float] | None  # from the operands' scales


def _rounded(function: Callable[[Array, Array], Array], x: Operand, y: Operand) -> Estimate:
    result = combined(function, real(x), real(y))
    return result.mapped(lambda part: part.astype(np.float32)) if x.dtype == "float32" else result


def _sum(function: Callable[[Array, Array], Array], x: Operand, y: Operand) -> Estimate:
    result = _rounded(function, x, y)
    return result.widened(_ALIGNMENT_ERROR * max(scale_of(x), scale_of(y))) if is_quantized(x) else result


def _quotient(x: Operand, y: Operand) -> Estimate:
    a, b = real(x), real(y)
    by_zero = np.asarray((b.low <= 0) & (b.high >= 0))
    if x.dtype != "float32" and not is_quantized(x):
        result = combined(truncated_quotient, a, b)
    else:
        result = combined(np.divide, a, b)
    if x.dtype == "float32":  # the reciprocal of a huge divisor is subnormal
        result = result.widened(
            relative_error(5) * result.magnitude + a.magnitude * SMALLEST_NORMAL * (b.magnitude > 2.0**126)
        )
    return result.unless(np.broadcast_to(by_zero, result.value.shape))


def _zero(x: Operand) -> int:
    return x.quantization.zero_point if x.quantization and is_quantized(x) else 0


def _elements(x: Operand) -> Array:
    return x.value if any(x.value.strides) else x.value.flat[:1]  # a survey's stand-in repeats one element


def _has_zero(y: Operand) -> bool:
    """Or may have, if an earlier operator computed it."""
    low, high = (y.bounds.low, y.bounds.high) if y.bounds else (_elements(y),) * 2
    return bool(((low <= _zero(y)) & (high >= _zero(y))).any())


def _has_small_quotient(x: Operand, y: Operand, step: float) -> bool:
    dividends, divisors = (abs(_elements(each).astype(int) - _zero(each)) * scale_of(each) for each in (x, y))
    return bool(dividends.min(initial=np.inf) < divisors.max(initial=0) * step)


def outputs(binary: Binary, call: Call, notes: Notes) -> list[Computed]:
    x, y = call.operands
    shape = broadcast(x.shape, y.shape, notes)
    if binary.unit:
        note_activation(call, notes)
        note_own_scales(x, y, notes)
    if call.op == "DIV" and y.dtype != "float32":
        notes.feature("div.by-zero", _has_zero(y))
    unit = None if notes.gaps or notes.breaches or not binary.unit else binary.unit(scale_of(x), scale_of(y))
    output = Computed(call, x, shape, lambda: binary.compute(x, y), unit)
    if call.op == "DIV" and unit and output.quantization:
        notes.feature("div.small-quotient", _has_small_quotient(x, y, output.quantization.scale))
    return [output]


def may_refuse(call: Call) -> str:
    x, y = call.operands
    if call.op == "DIV" and y.dtype != "float32":
        return "an integer is divided by zero" * _has_zero(y)
    used = [each for each in (x.quantization, y.quantization, call.output_quantization) if each]
    is_legacy = call.options.get("pot_scale_int16") and x.dtype == "int16" and is_quantized(x)
    if is_legacy and all(abs(log2(each.scale) - round(log2(each.scale))) < 1e-3 for each in used):
        return "pot_scale_int16 asks for a kernel that takes only some powers of two as scales"
    return ""


def spec(op: str, binary: Binary, rules: tuple[Rule, ...], types: Types, *examples: Example, **options: Any) -> Spec:
    return Spec(
        op,
        inputs=(Input("x"), Input("y")),
        options=(ACTIVATION if binary.unit else {}) | options,
        outputs=partial(outputs, binary),
        rules=(*rules, *BROADCAST_RULES, *((OWN_SCALES_RULE, *ACTIVATION_RULES) if binary.unit else ())),
        family="broadcasting",
        types=types,
        only_picks=not binary.unit,
        may_refuse=may_refuse,
        never=("code.new-field",) * (op == "ADD"),  # its code is 0
        circumstances=BROADCAST_CIRCUMSTANCES,
        examples=(Example("A column and a row are both stretched", [[10], [20]], [1, 20, 40]), *examples),
    )


_WITH_INT16 = Types(("float32", "int32", "int64", "int16"), QUANTIZED)
_PICKED = Types(("float32", "int32", "int64"), QUANTIZED, keep_quantization=True)
SPECS = [
    spec(
        "ADD",
        Binary(partial(_sum, np.add), max),
        (Meaning("add.result", "Each output is the sum of the operands."), ROUNDED_RULE, ALIGN_RULE),
        _WITH_INT16,
        Example("The activation comes last", [-4, 1, 9], 2, fused_activation_function=3),
        pot_scale_int16=True,
    ),
    spec(
        "SUB",
        Binary(partial(_sum, np.subtract), max),
        (Meaning("sub.result", "Each output is the first operand less the second."), ROUNDED_RULE, ALIGN_RULE),
        ANY_NUMBERS,
        pot_scale_int16=True,
    ),
    spec(
        "MUL",
        Binary(partial(_rounded, np.multiply), lambda a, b: a * b),
        (Meaning("mul.result", "Each output is the product of the operands."), ROUNDED_RULE),
        Types((*_WITH_INT16.plain, "uint32"), QUANTIZED),
    ),
    spec(
        "DIV",
        Binary(_quotient, lambda a, b: a / b),
        (DIV_RULE,),
        Types(("float32", "int32"), QUANTIZED),
        Example("Integers are rounded towards zero", np.array([7, -7], np.int32), np.int32(2)),
    ),
    spec(
        "MAXIMUM",
        Binary(partial(_rounded, np.maximum), None),
        (Meaning("maximum.result", "Each output is the larger of the operands, exactly."),),
        _PICKED,
    ),
    spec(
        "MINIMUM",
        Binary(partial(_rounded, np.minimum), None),
        (Meaning("minimum.result", "Each output is the smaller of the operands, exactly."),),
        _PICKED,
    ),
]
