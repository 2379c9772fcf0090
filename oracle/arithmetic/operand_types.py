"""The types and the quantization that an operator which computes is specified for."""

from math import inf

from ...model.dtypes import QUANTIZABLE, TYPES
from ...model.graph import Quantization
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Gap, Spec, Types
from .result import LARGEST_RESCALING, Computed, is_quantized

QUANTIZED = ("int8", "uint8", "int16")
FLOATS = ("float32", "float16")
FLOAT_OR_QUANTIZED = Types(FLOATS, QUANTIZED)
ANY_NUMBERS = Types((*FLOATS, "int32", "int64"), QUANTIZED)

TYPE_RULES = (
    Gap(
        "types.other",
        "Data or weights of a type that the operator's page does not list, or quantized data with an output of "
        "another type. Some runtimes have such kernels, and each keeps a precision of its own.",
    ),
)
FIXED_SCALE_GAP = Gap(
    "output.other-scale",
    "A quantized output with another scale or zero point than the scheme fixes for the operator. Some kernels refuse "
    "it, and others write the usual values all the same.",
)


def check_types(spec: Spec, call: Call, notes: Notes) -> None:
    """Checks the data and the output. If it notes no gap, later rules may assume that their scales are valid."""
    assert spec.types is not None
    data = call.operands[spec.data_index]
    if not spec.types.admit(data.dtype, is_quantized(data)):
        notes.unspecified("types.other")
    elif "inputs.same-type" not in notes.breaches:
        operands = [call.operands[i] for i in spec.indices(call, "data")]
        typed = [(x.quantization, x.dtype) for x in operands]
        if not spec.types.converts:
            typed += _of_output(spec, call, notes)
        quants = [quantization for quantization, _ in typed]
        if not is_quantized(data):
            if data.dtype in QUANTIZABLE and any(quants):
                notes.unspecified("quantization.unequal")
        elif not all(each and _is_plain(each, dtype, spec.types) for each, dtype in typed):
            notes.unspecified("quantization.odd")
        elif spec.types.keep_quantization and len(set(quants)) > 1:
            notes.unspecified("quantization.unequal")
        elif spec.types.output_range and quants[-1] != fixed_scale(call, spec.types):
            notes.unspecified("output.other-scale")


def _is_plain(quantization: Quantization, dtype: str, types: Types) -> bool:
    return (quantization.is_per_tensor or types.many_scales) and is_valid_quantization(quantization, dtype)


def _of_output(spec: Spec, call: Call, notes: Notes) -> list[tuple[Quantization | None, str]]:
    """The output's quantization and type; nothing if it is declared with another type than the rules give."""
    assert spec.types is not None
    data, dtype = call.operands[spec.data_index], output_type(call, spec.types, spec.data_index)
    if not call.declared:
        return [(call.quantization_after(data), dtype)]
    if call.declared[0].dtype == dtype:
        return [(call.declared[0].quantization, dtype)]
    if is_quantized(data) and not spec.only_picks:
        notes.unspecified("types.other")  # before anything divides by that output's unchecked scale
    return []


def output_type(call: Call, types: Types, data_index: int = 0) -> str:
    dtype = call.operands[data_index].dtype
    return call.output_dtype if (dtype, call.output_dtype) == types.widens else dtype


def fixed_scale(call: Call, types: Types) -> Quantization:
    """The range's lower end is the least stored value, and its upper end a step beyond the largest.

    The result of int16 data is symmetric.
    """
    assert types.output_range is not None
    (low, high), type = types.output_range, TYPES[output_type(call, types)]
    if call.operands[0].dtype == "int16":
        return Quantization.per_tensor(max(-low, high) / 2**15, 0)
    steps = type.max - type.min + 1
    return Quantization.per_tensor((high - low) / steps, round(type.min - steps * low / (high - low)))


def is_valid_quantization(quantization: Quantization, dtype: str) -> bool:
    scales_are_positive = all(0 < scale < inf for scale in set(quantization.scales))
    return scales_are_positive and all(map(TYPES[dtype].holds, set(quantization.zero_points)))


def scale_of(operand: Operand) -> float:
    """The largest, if there are several; 1 without any."""
    return max(operand.quantization.scales) if operand.quantization and is_quantized(operand) else 1.0


def note_rescaling(output: Computed, notes: Notes) -> None:
    if output.quantization and output.unit is not None and not (output.rounds_once or notes.gaps or notes.breaches):
        multiplier = output.unit / output.quantization.scale
        notes.feature("rescale.up", multiplier > 1)
        notes.feature("output.zero-point", output.quantization.zero_point)
        if multiplier >= (2**30 if output.dtype == "int32" else LARGEST_RESCALING):
            notes.unspecified("result.huge-rescale")
