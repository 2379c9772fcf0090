"""The base of the operators that multiply data by weights, and add a bias to each output channel."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from ...model.dtypes import PACKED, QUANTIZABLE
from ...model.graph import Array, Shape
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Gap, Input, Meaning, Rule, Scheme, Validity
from .activation import ACTIVATION_RULES, note_activation
from .estimate import Estimate
from .hybrid import HYBRID_RULES, hybrid_weights, note_hybrid, rounded_to_int8
from .operand_types import is_valid_quantization, scale_of
from .packing import PACKED_RULE, check_fit, note_packing
from .result import Computed, as_stored, is_quantized, real
from .sums import SUM_RULE, dot_product

BIAS = Input("bias", "bias", arity="optional")
STATED_BIAS_TYPES = {"int32": 2, "int64": 4}  # the values of the option quantized_bias_type
# By the data's type. An operator's `schemes` allow other weights.
WEIGHT_TYPES = {"float32": "float32", "float16": "float16", "int8": "int8", "uint8": "uint8", "int16": "int8"}
BIAS_TYPES = {
    "float32": ("float32",),
    "float16": ("float16",),
    "int8": ("int32",),
    "uint8": ("int32",),
    "int16": ("int64", "int32"),
}
HYBRID = Scheme("float32", "int8")
_SCALE_TOLERANCE = 1e-3

SCALE_RULES = (
    Meaning(
        "weights.channels",
        "Signed weights have one scale, or one for each output channel. Any weights may be fed like data.",
        {
            "weights.per-axis": "Each output channel has a scale of its own.",
            "weights.runtime": "The weights are not a constant.",
        },
        only_values=True,
    ),
    Validity("weights.scales", "Weights with several scales have one for each output channel, or whole block."),
    Gap(
        "weights.odd",
        "Quantized weights without a positive scale, with scales along another axis, or uint8 with several; or signed "
        "ones with a zero point, but for an int8 FULLY_CONNECTED's. The quantization scheme rules these out, and "
        "some kernels rely on that unchecked.",
    ),
)
WEIGHT_RULES = (
    Meaning(
        "weights.quantized",
        "Weights for int8 and int16 data are int8, with a zero point of 0. "
        "Those for uint8 data are uint8, with one scale and one zero point. FULLY_CONNECTED also takes "
        "int8 weights with one scale and a zero point, which a runtime may refuse.",
        {
            "weights.zero-point": "The weights' zero point is not 0.",
            "units.several": "There is more than one output channel.",
        },
        only_values=True,
    ),
    Meaning(
        "bias.add",
        "The bias has an element for each output channel, and is added before the activation. A quantized one counts "
        "in units of the data's scale times the weights'.",
        {
            "bias.none": "There is no bias.",
            "bias.runtime": "The bias is not a constant.",
            "bias.int32": "int16 data has an int32 bias, rather than an int64 one.",
        },
        only_values=True,
    ),
    *ACTIVATION_RULES,
    SUM_RULE,
    Validity("weights.type", "Weights have the type of float or uint8 data, or else are int8, int4 or int2."),
    *SCALE_RULES,
    Validity("bias.type", "A bias has the type of float data, is int64 or int32 for int16, and otherwise int32."),
    Validity("bias.size", "A bias has as many elements as there are output channels."),
    Gap(
        "bias.odd",
        "A bias that is no vector, or that states another scale or a zero point, which most kernels never read. Or "
        "int16 data whose option quantized_bias_type names another type than the bias has, or than any may have.",
    ),
)
NARROW_RULE = Meaning(
    "weights.narrow",
    "The operator's page lists the data beside which weights may be int4 or int2. They mean what int8 ones do.",
    {f"weights.{name}": f"The weights are {name}." for name in PACKED},
    only_values=True,
)
BLOCKS_RULE = Meaning(
    "weights.blocks",
    "Beside float32 data, int4 weights may have a float16 scale for each block of a row. XNNPACK keeps those in "
    "bfloat16, so a scale that this type does not hold may be off by 2^-7 of itself.",
    {"weights.blocks": "Each block has a scale of its own."},
    only_values=True,
)


def with_weights(rules: tuple[Rule, ...], *schemes: Scheme, never: tuple[str, ...] = ()) -> dict[str, Any]:
    """The fields of a `Spec` that follow from its schemes."""
    weight_types = {scheme.weights for scheme in schemes}
    rules += (*WEIGHT_RULES, *HYBRID_RULES)
    if not weight_types.isdisjoint(PACKED):
        rules += (NARROW_RULE, PACKED_RULE)
    if any(scheme.has_blocks for scheme in schemes):
        rules += (BLOCKS_RULE,)
    never += tuple(f"weights.{name}" for name in PACKED if name not in weight_types)
    return {"rules": rules, "schemes": schemes, "never": never}


def scheme_of(data: Operand, weights: Operand) -> Scheme:
    return Scheme(data.dtype, weights.dtype, bool(weights.quantization and weights.quantization.block))


def check_weights(
    call: Call, operands: tuple[Operand, Operand, Operand | None], axis: int, schemes: tuple[Scheme, ...], notes: Notes
) -> None:
    """`operands` are the data, the weights and the bias. `axis` is the weights' axis of output channels."""
    data, weights, bias = operands
    note_activation(call, notes)
    units = weights.shape[axis]
    notes.feature("units.several", units > 1)
    notes.feature("weights.runtime", not weights.constant)
    notes.feature("bias.none", bias is None)
    notes.feature("bias.runtime", bias and not bias.constant)
    if bias and bias.value.size != units:
        notes.invalid("bias.size", f"the bias has {bias.value.size} element(s) for {units} output channel(s)")
    elif bias and bias.rank != 1:
        notes.unspecified("bias.odd")
    stated = call.options.get("quantized_bias_type") if data.dtype == "int16" else None
    if stated and stated not in map(STATED_BIAS_TYPES.get, [bias.dtype] if bias else STATED_BIAS_TYPES):
        notes.unspecified("bias.odd")
    if notes.gaps and notes.gaps[0] in ("types.other", "quantization.odd"):
        return
    scheme = scheme_of(data, weights)
    if weights.dtype == data.dtype:  # the types agree, so blocks are for `weights.odd`, or mean nothing on floats
        scheme = scheme._replace(has_blocks=False)
    if scheme not in (Scheme(data.dtype, WEIGHT_TYPES[data.dtype]), *schemes):
        is_signed_pair = weights.dtype in ("int8", *PACKED) and data.dtype == "int8"
        if is_signed_pair or (weights.dtype in (*QUANTIZABLE, "float16") and (data.is_float or data.dtype == "int16")):
            notes.unspecified("types.other")
        else:
            notes.invalid("weights.type", f"the weights are {weights.dtype}, and the data is {data.dtype}")
    elif bias and bias.dtype not in BIAS_TYPES[data.dtype]:
        if (data.dtype, bias.dtype) == ("float16", "float32"):  # XNNPACK takes that
            notes.unspecified("types.other")
        else:
            notes.invalid("bias.type", f"the bias is {bias.dtype}, and the data is {data.dtype}")
    elif weights.is_float or not check_weight_scales(call, scheme, weights, axis, notes):
        return
    elif bias and is_quantized(data) and not notes.breaches:
        notes.feature("bias.int32", (data.dtype, bias.dtype) == ("int16", "int32"))
        if bias.quantization and not _has_scales(bias, _sum_scales(data, weights)):
            notes.unspecified("bias.odd")


def check_weight_scales(call: Call, scheme: Scheme, weights: Operand, axis: int, notes: Notes) -> bool:
    """Returns whether the rules specify a result for these scales."""
    quant, is_signed = weights.quantization, weights.dtype != "uint8"
    if quant is None or not is_valid_quantization(quant, weights.dtype):
        is_odd = True
    else:
        may_shift = call.op == "FULLY_CONNECTED" and scheme.weights == "int8" and not scheme.is_hybrid
        is_odd = is_signed and any(quant.zero_points) and not (may_shift and quant.is_per_tensor)
        is_odd |= not (quant.is_per_tensor or (scheme.has_blocks if quant.block else is_signed and quant.axis == axis))
    if quant is None or is_odd:
        notes.unspecified("weights.odd")
        return False
    check_fit(quant, weights.shape, "weights.scales", notes)
    notes.feature("weights.blocks" if quant.block else "weights.per-axis", not quant.is_per_tensor)
    notes.feature("weights.zero-point", quant.zero_point)
    notes.feature(f"weights.{weights.dtype}", weights.dtype in PACKED)
    note_packing(weights, notes)
    if scheme.is_hybrid:
        note_hybrid(call, weights, weights.shape[axis], notes)
    return True


def _sum_scales(data: Operand, weights: Operand) -> Array:
    """The real value of 1 in each output channel's integer sum."""
    assert weights.quantization is not None
    return np.multiply(scale_of(data), weights.quantization.scales)


def _has_scales(bias: Operand, sum_scales: Array) -> bool:
    quant = bias.quantization
    assert quant is not None
    if any(quant.zero_points) or len(quant.scales) not in (1, bias.value.size):
        return False
    return bool((abs(np.array(quant.scales) - sum_scales) <= _SCALE_TOLERANCE * sum_scales).all())


def weighted(
    call: Call,
    operands: tuple[Operand, Operand, Operand | None],
    shape: Shape,
    multiply: Callable[[Array, Array], Array],
    terms: int,
    row_length: int = 0,
) -> list[Computed]:
    """The last axis of `multiply`'s result is the channel. Without a `row_length`, the data is a batch of images."""
    data, weights, bias = operands

    def compute() -> Estimate:
        sum_scales = _sum_scales(data, weights) if is_quantized(data) else np.ones(1)
        addend = bias and (real(bias) if bias.is_float else as_stored(bias, np.float64))
        addend = addend and addend.mapped(lambda part: part * sum_scales)
        is_stated_narrow = call.options.get("quantized_bias_type") == STATED_BIAS_TYPES["int32"]
        is_wide = data.dtype == "int16" and (bias.dtype == "int64" if bias else not is_stated_narrow)
        limit = sum_scales * 2.0 ** (47 if is_wide else 31)
        if not scheme_of(data, weights).is_hybrid:
            return dot_product(multiply, (real(data), real(weights)), addend, data, terms=terms, limit=limit)
        length = row_length or prod(data.shape[1:])
        x = rounded_to_int8(real(data), length, terms)
        result = dot_product(multiply, (x, hybrid_weights(weights)), addend, data, terms=terms, limit=limit)
        has_no_step = np.isnan(x.low).reshape(-1, length).any(1)  # which spoils even the outputs that read no pixel
        return result.undefined_where(has_no_step.repeat(prod(shape) // has_no_step.size).reshape(shape))

    return [Computed(call, data, shape, compute, scale_of(data) * scale_of(weights))]


def bias_of(call: Call, position: int) -> Operand | None:
    return call.operands[position] if position < len(call.operands) else None
