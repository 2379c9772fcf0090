"""ARG_MAX and ARG_MIN: where along an axis the extreme lies."""

from functools import partial

import numpy as np

from ..arithmetic.estimate import Estimate
from ..arithmetic.result import Computed, real
from ..axis_rules import AXIS_RULES, SCALAR_RULES, check_scalar, wrap_axis
from ..call import Call
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Types, Validity, parameter, result_rule

INT32, INT64 = 2, 4  # in the schema's TensorType
OUTPUT_TYPES = {INT32: "int32", INT64: "int64"}

RULES = (
    Meaning(
        "arg.first",
        "Of equal elements the first counts, and -0.0 equals 0.0. The output has the type that output_type names.",
        {"arg.tie": "Several elements along the axis hold the extreme.", "arg.int64": "The output is int64."},
    ),
    *AXIS_RULES,
    *SCALAR_RULES,
    Validity("arg.output-type", "output_type is INT32 or INT64."),
    Validity("arg.not-empty", "The axis is not empty."),
)


def _first_largest(x: Estimate, axis: int) -> Estimate:
    first = np.asarray(x.value.argmax(axis), np.float64)
    if x.is_exact:
        return Estimate.exactly(first)
    # An element can win if its upper bound reaches the largest lower bound, and exceeds every earlier lower bound.
    earlier = np.maximum.accumulate(x.low, axis)
    can_win = x.high >= x.low.max(axis, keepdims=True)
    can_win[(slice(None),) * axis + (slice(1, None),)] &= np.delete(x.high, 0, axis) > np.delete(earlier, -1, axis)
    last = x.value.shape[axis] - 1 - np.flip(can_win, axis).argmax(axis)
    ends = (np.asarray(end, np.float64) for end in (can_win.argmax(axis), last))
    return Estimate(first, *ends).undefined_where(np.asarray(np.isnan(x.low).any(axis)))


def outputs(sign: int, call: Call, notes: Notes) -> list[Computed]:
    x, given = call.operands
    check_scalar(given, "axis", notes)
    axis, dtype = wrap_axis(given.value.item(), x.rank, notes), OUTPUT_TYPES.get(call.options["output_type"])
    if dtype is None:
        notes.stop("arg.output-type", f"output_type is {call.options['output_type']}")
    if not x.shape[axis]:
        notes.invalid("arg.not-empty", f"axis {axis} has size 0")
    notes.feature("arg.int64", dtype == "int64")
    if x.value.size and any(x.value.strides) and not notes.gaps:  # a survey's stand-in has no elements to read
        best = (np.max if sign > 0 else np.min)(x.value, axis, keepdims=True)
        notes.feature("arg.tie", np.count_nonzero(x.value == best, axis).max() > 1)

    def compute() -> Estimate:
        value, low, high = real(x)
        if low is high:
            return _first_largest(Estimate.exactly(sign * value), axis)
        return _first_largest(Estimate(value, low, high) if sign > 0 else Estimate(-value, -high, -low), axis)

    return [Computed(call, x, x.shape[:axis] + x.shape[axis + 1 :], compute, dtype=dtype)]


def spec(op: str, sign: int, extreme: str) -> Spec:
    text = f"Each output is the index of the {extreme} element along the axis, which is dropped."
    return Spec(
        op,
        inputs=(Input("input"), parameter("axis")),
        options={"output_type": 0},
        outputs=partial(outputs, sign),
        rules=(result_rule(op, text), *RULES),
        ranks=range(1, 7),
        family="axes",
        types=Types(("float32", "int32", "int8", "uint8", "bool"), ("int8", "uint8"), keep_quantization=True),
        only_picks=True,
        examples=(
            Example("Along the rows", [[1, 5, 3], [6, 2, 4]], -1, output_type=INT32),
            Example("The first of equal elements", [2, 1, 2, 1], 0, output_type=INT64),
        ),
    )


SPECS = [spec("ARG_MAX", 1, "largest"), spec("ARG_MIN", -1, "smallest")]
