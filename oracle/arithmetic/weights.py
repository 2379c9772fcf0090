"""The base of the operators that multiply data by weights, and add a bias to each output channel."""

from collections.abc import Callable

import numpy as np

from ...model.dtypes import QUANTIZABLE
from ...model.graph import Array, Shape
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Gap, Input, Meaning, Validity
from .activation import ACTIVATION_RULES, note_activation
from .estimate import Estimate
from .operand_types import is_sound, scale_of
from .result import Computed, as_stored, is_quantized, real
from .sums import SUM_RULE, dot_product

BIAS = Input("bias", "bias", arity="optional")
STATED_BIAS_TYPES = {"int32": 2, "int64": 4}  # the values of the option quantized_bias_type
WEIGHT_TYPES = {"float32": "float32", "int8": "int8", "uint8": "uint8", "int16": "int8"}  # by the data's
BIAS_TYPES = {"float32": ("float32",), "int8": ("int32",), "uint8": ("int32",), "int16": ("int64", "int32")}
_SCALE_TOLERANCE = 1e-3

WEIGHT_RULES = (
    Meaning(
        "weights.quantized",
        "Weights for int8 and int16 data are int8, with a zero point of 0, and one scale or one for each output "
        "channel. Those for uint8 data are uint8, with one scale and one zero point. FULLY_CONNECTED also takes "
        "int8 weights with one scale and a zero point, which a runtime may refuse. Weights may be fed like data.",
        {
            "weights.runtime": "The weights are not a constant.",
            "weights.per-axis": "Each output channel has a scale of its own.",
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
    Validity("weights.type", "Weights are float32 for float32 data, uint8 for uint8, and int8 for int8 and int16."),
    Validity("weights.scales", "Weights with several scales have one for each output channel."),
    Validity("bias.type", "A bias is float32 for float32 data, int64 or int32 for int16, and otherwise int32."),
    Validity("bias.size", "A bias has as many elements as there are output channels."),
    Gap(
        "weights.odd",
        "Quantized weights without a positive scale, with scales along another axis, or uint8 with several; or int8 "
        "ones with a zero point, but for FULLY_CONNECTED's. The quantization scheme rules these out, and "
        "some kernels rely on that unchecked.",
    ),
    Gap(
        "bias.odd",
        "A bias that is no vector, or that states another scale or a zero point, which most kernels never read. Or "
        "int16 data whose option quantized_bias_type names another type than the bias has, or than any may have.",
    ),
)


def check_weights(call: Call, data: Operand, weights: Operand, bias: Operand | None, axis: int, notes: Notes) -> None:
    """`axis` is the weights' axis of output channels."""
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
    if weights.dtype != WEIGHT_TYPES[data.dtype]:
        if weights.dtype in (*QUANTIZABLE, "float16") and data.dtype in ("float32", "int16"):
            notes.unspecified("types.other")
        else:
            notes.invalid("weights.type", f"the weights are {weights.dtype}, and the data is {data.dtype}")
    elif bias and bias.dtype not in BIAS_TYPES[data.dtype]:
        notes.invalid("bias.type", f"the bias is {bias.dtype}, and the data is {data.dtype}")
    elif is_quantized(data) and _check_scales(call.op, weights, axis, notes) and bias and not notes.breaches:
        notes.feature("bias.int32", (data.dtype, bias.dtype) == ("int16", "int32"))
        if bias.quantization and not _has_scales(bias, _units(data, weights)):
            notes.unspecified("bias.odd")


def _check_scales(op: str, weights: Operand, axis: int, notes: Notes) -> bool:
    used, is_signed = weights.quantization, weights.dtype == "int8"
    if used is None or not is_sound(used, weights.dtype):
        is_odd = True
    else:
        is_odd = is_signed and any(used.zero_points) and (op, len(used.scales)) != ("FULLY_CONNECTED", 1)
        is_odd |= len(used.scales) > 1 and not (is_signed and used.axis == axis)
    if used is None or is_odd:
        notes.unspecified("weights.odd")
        return False
    if len(used.scales) not in (1, weights.shape[axis]):
        notes.invalid("weights.scales", f"there are {len(used.scales)} scales for {weights.shape[axis]} channels")
    notes.feature("weights.per-axis", len(used.scales) > 1)
    notes.feature("weights.zero-point", used.zero_point)
    return True


def _units(data: Operand, weights: Operand) -> Array:
    """The real value of 1 in each output channel's integer sum."""
    assert weights.quantization is not None
    return np.multiply(scale_of(data), weights.quantization.scales)


def _has_scales(bias: Operand, units: Array) -> bool:
    used = bias.quantization
    assert used is not None
    if any(used.zero_points) or len(used.scales) not in (1, bias.value.size):
        return False
    return bool((abs(np.array(used.scales) - units) <= _SCALE_TOLERANCE * units).all())


def weighted(
    call: Call,
    operands: tuple[Operand, Operand, Operand | None],
    shape: Shape,
    multiply: Callable[[Array, Array], Array],
    terms: int,
) -> list[Computed]:
    """`operands` are the data, the weights and the bias. The last axis of `multiply`'s result is the channel."""
    data, weights, bias = operands

    def compute() -> Estimate:
        units = _units(data, weights) if is_quantized(data) else np.ones(1)
        addend = bias and (real(bias) if bias.dtype == "float32" else as_stored(bias, np.float64))
        addend = addend and addend.mapped(lambda part: part * units)
        is_stated_narrow = call.options.get("quantized_bias_type") == STATED_BIAS_TYPES["int32"]
        is_wide = data.dtype == "int16" and (bias.dtype == "int64" if bias else not is_stated_narrow)
        limit = units * 2.0 ** (47 if is_wide else 31)
        return dot_product(multiply, (real(data), real(weights)), addend, data, terms=terms, limit=limit)

    return [Computed(call, data, shape, compute, scale_of(data) * scale_of(weights))]


def bias_of(call: Call, position: int) -> Operand | None:
    return call.operands[position] if position < len(call.operands) else None
