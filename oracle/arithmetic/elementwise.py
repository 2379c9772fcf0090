"""The base of the operators that apply a function to each element."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Array
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Input, Meaning, Rule, Spec, Types, result_rule
from .estimate import Estimate, finite, hull, relative_error, through
from .operand_types import FIXED_SCALE_GAP, scale_of
from .precision import FLOAT16, precision
from .result import TWO_ROUNDINGS, Computed, is_quantized, real

ARGUMENT_ROUNDINGS, RESULT_ROUNDINGS = 4, 8
_STEPS_PER_ENTRY, _TABLE_ROUNDINGS = 128, 1.25

FUNCTION_RULE = Meaning(
    "function.error",
    "A float32 kernel scales and shifts its argument into a small range, with two rounded constants and two rounded "
    "operations. There it evaluates a polynomial or a quotient of two, to 4 ulp. So the result may be that of an "
    "argument which is off by 4 roundings, and be off by 8 more itself, and by 2^-126 for underflow. A function that "
    "is commonly formed by adding or subtracting 1 (ELU, LOGISTIC and TANH) may be off by 8 roundings of 1, "
    "and GELU by 8 of x. A "
    "quantized kernel may look up what such a function gave, or compute in fixed point. A sine or cosine whose "
    "argument may be off by 1 is anything.",
)
TABLE_RULE = Meaning(
    "function.table",
    "An int16 kernel may interpolate in a table with an entry for every 128 input steps, as TFLite's do. Those spread "
    "the entries over 65,535 steps rather than 65,536, so the argument may be off by a step. Where the function bends "
    "one way, a chord over one interval lies within the chord over two that is centred on the argument. An entry may "
    "be clamped, and moved to halve the next interval's error. So the clamped result may be off by the largest gap "
    "under such a chord, clamped or not, at the argument or an interval to either side; and by 1.25 steps more, for "
    "rounding the entries and their corrections. Within two intervals of the end of the function's domain, there "
    "is no such chord. The result then lies between the function's values two intervals to either side, as far as "
    "its domain and the output's range go.",
)
BYTE_MULTIPLIER_RULE = Meaning(
    "rescale.byte-multiplier",
    "For 8-bit data, XNNPACK's multiplier has only 8 bits after the point, and it rounds once. So the result for an "
    "element that lies n steps from its zero point may be off by 1/2 + n/512 steps, and by 2^-22 of itself for "
    "computing the multiplier in float32, where that is more than result.rescale allows.",
)


class Function(NamedTuple):
    apply: Callable[..., Array]  # to reals, with the options as keywords
    turns: tuple[float, ...] | None = ()  # where it changes direction; None if it keeps turning, at a slope of up to 1
    is_exact: bool = False  # in float32 it is rounded correctly, and quantized it only rescales
    # From the argument's magnitude. The error of a smaller result is that of one of this size.
    least_magnitude: Callable[[Array], Array | float] = lambda _: 0
    fixed_point_error: Callable[[Operand], float] | None = None  # of quantized data, in the place of a table's
    has_byte_multiplier: bool = False
    rescales: bool = False  # although it is not exact, a multiplier brings it to the output's scale
    has_table: bool = True  # for int16, unless it is exact or has a fixed-point error
    undefined: Callable[[Estimate], Array] | None = None  # float32 arguments that give anything, besides by NaN
    note: Callable[[Call, Computed, Notes], None] = lambda _call, _output, _notes: None  # applies its own rules


def approximated(
    apply: Callable[[Array], Array], x: Estimate, least_magnitude: Array | float = 0, *turns: float
) -> Estimate:
    """`function.error`."""
    return _with_result_error(through(apply, off_by(ARGUMENT_ROUNDINGS, x), *turns), least_magnitude)


def off_by(roundings: int, x: Estimate, least_magnitude: Array | float = 0) -> Estimate:
    """Widens each end relative to its own size, so that an end at 0 stays inside a function's domain."""
    below, above = (
        relative_error(roundings) * np.maximum(finite(abs(end)), least_magnitude) for end in (x.low, x.high)
    )
    return Estimate(x.value, np.asarray(x.low - below), np.asarray(x.high + above))


def _with_result_error(y: Estimate, least_magnitude: Array | float) -> Estimate:
    return off_by(RESULT_ROUNDINGS, y, least_magnitude).widened(precision().smallest_normal)


def _interpolated(
    apply: Callable[[Array], Array], x: Estimate, step: float, output_step: float, *turns: float
) -> Estimate:
    """`function.table`."""
    is_outside, largest = np.asarray(np.isnan(apply(x.low))), TYPES["int16"].max * output_step
    x = x.widened(step)
    samples = np.stack([apply(end + k * _STEPS_PER_ENTRY * step) for k in range(-2, 3) for end in (x.low, x.high)])
    gaps = [abs((y[:-4] + y[4:]) / 2 - y[2:-2]).max(0) for y in (samples, samples.clip(-largest, largest))]
    value, low, high = approximated(apply, x, 0, *turns)
    clamped = Estimate(value, np.minimum(low, largest), np.maximum(high, -largest))
    result, at_end = clamped.widened(np.maximum(*gaps)), ~np.isfinite(gaps[0])
    if np.count_nonzero(at_end):  # the domains that have an end begin at 0
        near = hull(value, [apply(np.maximum(x.low - 2 * _STEPS_PER_ENTRY * step, 0)), samples[-1]])
        result = Estimate(*(np.where(at_end, *pair) for pair in zip(near, result, strict=True)))
    return result.widened(_TABLE_ROUNDINGS * output_step).undefined_where(is_outside)


def with_byte_multiplier(result: Estimate, x: Operand, output_step: float) -> Estimate:
    """`rescale.byte-multiplier`."""
    if x.dtype not in ("int8", "uint8"):
        return result
    steps = real(x).magnitude / scale_of(x)
    # This takes the place of what `result.rescale` adds later for two roundings and a 16-bit multiplier.
    usual = TWO_ROUNDINGS * output_step + result.magnitude * 2.0**-15
    return result.widened(np.maximum((0.5 + steps / 512) * output_step - usual, 0))


def _has_table(function: Function) -> bool:
    return function.has_table and not (function.is_exact or function.fixed_point_error)


def _result(function: Function, call: Call, output_step: float) -> Estimate:
    (data,), apply = call.operands, partial(function.apply, **call.options)
    x = real(data)
    if function.turns is None:
        radius = x.rounded(ARGUMENT_ROUNDINGS).radius
        result = Estimate.exactly(np.asarray(apply(x.value))).widened(radius)
        return _with_result_error(result, 0).undefined_where(np.asarray(radius > 1))
    if function.is_exact:
        result = through(apply, x, *function.turns)
        if call.options and precision() == FLOAT16:  # `result.float16`
            half_options = {name: float(np.float16(option)) for name, option in call.options.items()}
            other = through(partial(function.apply, **half_options), x, *function.turns)
            result = hull(result.value, [result.low, result.high, other.low, other.high])
        result = result.rounded_for(data.dtype)
    elif data.dtype == "int16" and _has_table(function):
        result = _interpolated(apply, x, scale_of(data), output_step, *function.turns)
    else:
        result = approximated(apply, x, function.least_magnitude(x.finite_magnitude), *function.turns)
    if function.undefined and data.is_float:
        result = result.undefined_where(np.asarray(function.undefined(x)))
    if function.has_byte_multiplier:
        result = with_byte_multiplier(result, data, output_step)
    if function.fixed_point_error and is_quantized(data):
        return result.widened(function.fixed_point_error(data))
    return result.undefined_where(np.asarray(x.low != x.low))  # a function may lose a NaN


def _outputs(function: Function, call: Call, notes: Notes) -> list[Computed]:
    (x,) = call.operands
    quant = call.quantization_after(x)
    step = quant.scale if quant and is_quantized(x) else 1
    # A function that does not just rescale has no multiplier.
    output = Computed(
        call, x, x.shape, lambda: _result(function, call, step), scale_of(x) if function.is_exact else step
    )
    output.rescales = function.is_exact or function.rescales
    function.note(call, output, notes)
    return [output]


def unary(op: str, gives: str, function: Function, types: Types, example: Any, *rules: Rule, **more: Any) -> Spec:
    """`more` are further fields of the `Spec`."""
    has_table = "int16" in types.quantized and _has_table(function)
    return Spec(
        op,
        inputs=(Input("x"),),
        outputs=partial(_outputs, function),
        rules=(
            result_rule(op, f"Each output is {gives}."),
            *rules,
            *([] if function.is_exact else [FUNCTION_RULE]),
            *([BYTE_MULTIPLIER_RULE] if function.has_byte_multiplier else []),
            *([TABLE_RULE] if has_table else []),
            *([FIXED_SCALE_GAP] if types.output_range else []),
        ),
        family="unary",
        types=types,
        only_picks=function.is_exact and not types.quantized,
        never=() if function.is_exact else ("rescale.up",),
        examples=(example if isinstance(example, Example) else Example("Element by element", example),),
        **more,
    )
