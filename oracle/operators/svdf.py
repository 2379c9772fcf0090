"""SVDF: a filter over the features, and then one over the last invocations."""

from functools import cache

import numpy as np

from ...model.graph import Array
from ..arithmetic.activation import ACTIVATION, ACTIVATION_RULES, NONE, RELU, note_activation
from ..arithmetic.estimate import Estimate
from ..arithmetic.hybrid import HYBRID_RULES
from ..arithmetic.recurrent import (
    BATCH_RULE,
    NEVER,
    OPERAND_RULES,
    STATE_RULE,
    bias_in,
    check_dtypes,
    check_shapes,
    fake_quantized,
    products,
    result_like,
    unit_of,
)
from ..arithmetic.result import Computed, real, zero_of
from ..arithmetic.sums import SUM_RULE, dot_product
from ..call import Call
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Types, Validity

INPUTS = (
    Input("input"),
    Input("feature_weights", "weights"),
    Input("time_weights", "weights"),
    Input("bias", "bias", arity="optional"),
    Input("state", "state"),
)
RULES = (
    Meaning(
        "svdf.result",
        "The input is [batch, depth], the feature weights [filters, depth], the time weights [filters, memory], and "
        "the state [batch, filters * memory]. Each filter drops its oldest value from the state, and appends the "
        "input times its feature weights. An output is the sum of `rank` neighbouring filters' states times their "
        "time weights, plus the bias.",
        {
            "svdf.rank": "rank is above 1.",
            "svdf.memory": "A filter keeps more than one value.",
            "svdf.no-bias": "There is no bias.",
        },
    ),
    STATE_RULE,
    BATCH_RULE,
    Meaning(
        "svdf.types",
        "Beside float32 data, both weights are float32 or both int8. Beside int8 data, the feature weights are int8 "
        "and the bias int32. The time weights and the state are then both int16, or both int8, which a runtime may "
        "refuse. A new value is rescaled to the state's steps, and saturates. A runtime may also refuse int8 data "
        "without RELU, as LiteRT does.",
        {"svdf.int8-state": "The state is int8.", "svdf.int8-state.zero-point": "Its zero point is not 0."},
        only_values=True,
    ),
    *ACTIVATION_RULES,
    SUM_RULE,
    *HYBRID_RULES,
    Validity("svdf.whole-units", "rank is positive, and divides the number of filters."),
    *OPERAND_RULES,
    Gap("svdf.clamped", "int8 data with an activation that can change a result. No integer kernel applies one."),
)


def _check_types(call: Call, notes: Notes) -> None:
    x, feature, _, _, state = call.operands
    if x.is_float:
        weights = "float32" if feature.is_float else "int8"
        expected = weights, weights, "float32", "float32"
        notes.feature("weights.hybrid", weights == "int8")
        notes.feature("weights.hybrid.asymmetric", weights == "int8" and call.options["asymmetric_quantize_inputs"])
    else:
        kept = "int8" if state.dtype == "int8" else "int16"
        expected = "int8", kept, "int32", kept
        notes.feature("svdf.int8-state", kept == "int8")
        notes.feature("svdf.int8-state.zero-point", kept == "int8" and zero_of(state))
        quant, activation = call.quantization_after(x), call.options["fused_activation_function"]
        if activation != NONE and not (activation == RELU and quant and quant.zero_point == -128):
            notes.unspecified("svdf.clamped")
    names = [entry.name for entry in INPUTS[1:]]
    check_dtypes(dict(zip(names, call.operands[1:], strict=True)), dict(zip(names, expected, strict=True)), notes)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    (x, feature, time, bias, state), rank = call.operands, call.options["rank"]
    if (x.rank, feature.rank, time.rank) != (2, 2, 2):
        notes.stop("recurrent.shapes", f"the input and the weights have ranks {x.rank}, {feature.rank} and {time.rank}")
    (batch, depth), filters, memory = x.shape, feature.shape[0], time.shape[1]
    if rank < 1 or filters % rank:
        notes.stop("svdf.whole-units", f"rank is {rank}, for {filters} filter(s)")
    units = filters // rank
    expected = (batch, depth), (filters, depth), (filters, memory), (units,), (batch, filters * memory)
    names = [entry.name for entry in INPUTS]
    check_shapes(dict(zip(names, call.operands, strict=True)), dict(zip(names, expected, strict=True)), notes)
    note_activation(call, notes)
    _check_types(call, notes)
    notes.feature("svdf.rank", rank > 1)
    notes.feature("svdf.memory", memory > 1)
    notes.feature("svdf.no-bias", bias.absent)
    notes.feature("recurrent.batch", batch > 1)
    notes.feature("recurrent.units", units > 1)
    unit = unit_of(state, time)

    @cache
    def shifted() -> Estimate:
        new = products(x, [(real(x), feature)], None, unit_of(x, feature))
        new = fake_quantized(new, state.quantization, state.dtype) if state.quantization and not x.is_float else new
        old = real(state).mapped(lambda part: part.reshape(batch, filters, memory)[..., 1:])
        parts = (np.concatenate([kept, last[..., None]], -1) for kept, last in zip(old, new, strict=True))
        return Estimate(*(part.reshape(state.shape) for part in parts))

    def over_time(kept: Array, weights: Array) -> Array:
        return np.asarray((kept.reshape(batch, units, -1) * weights.reshape(units, -1)).sum(-1))

    def compute() -> Estimate:
        weights = real(time) if time.is_float or not x.is_float else real(time).rounded(1)
        terms, addend = rank * memory, bias_in(bias, unit)
        return dot_product(over_time, (shifted(), weights), addend, x, terms=terms, limit=unit * 2**31)

    notes.written[4] = result_like(call, state, state.shape, shifted)
    return [Computed(call, x, (batch, units), compute, unit)]


def may_refuse(call: Call) -> str:
    if call.operands[4].dtype == "int8":
        return "the state is int8, and TFLite defines only int16"
    is_bare = call.operands[0].dtype == "int8" and call.options["fused_activation_function"] == NONE
    return "int8 data has no fused RELU" if is_bare else ""


SPECS = [
    Spec(
        "SVDF",
        inputs=INPUTS,
        options={"rank": 0, "asymmetric_quantize_inputs": False} | ACTIVATION,
        outputs=outputs,
        rules=RULES,
        ranks=range(2, 3),
        family="recurrent",
        never=NEVER,
        types=Types(("float32",), ("int8",)),
        incidental=("recurrent.units",),
        implies={"svdf.int8-state": ("quantized",)},
        may_refuse=may_refuse,
        examples=(
            Example(
                "The newest value meets the last time weight", [[1, 2]], [[1, 10]], [[1, 2, 3]], [5], [[0] * 3], rank=1
            ),
        ),
    )
]
