"""The validity rules that hold for every operator."""

from collections.abc import Sequence
from math import prod

from ..model.dtypes import INTEGERS, PACKED, QUANTIZABLE, TYPES
from ..model.graph import Quantization, Shape
from .arithmetic.operand_types import check_types, note_rescaling
from .arithmetic.result import Computed
from .call import Call
from .index_map import Output
from .notes import Notes
from .spec import Gap, Scheme, Spec, Validity

GENERAL_RULES = (
    Validity("inputs.count", "The operator has the inputs that its description lists."),
    Validity("inputs.same-type", "All data inputs, and the fill value, have one dtype."),
    Validity("params.type", "Each parameter has one of the integer types listed for it."),
    Validity("outputs.count", "The operator has as many outputs as its rules give."),
    Validity("outputs.same-type", "Each output is declared with the dtype of the data, unless its rules give another."),
    Validity(
        "outputs.declared-shape",
        "A declared output shape agrees with the rules: the fixed sizes of a shape_signature always, and a shape "
        "without one when the parameters are constant. A backend that recomputes it and answers rightly passes.",
    ),
    Validity(
        "outputs.overflow",
        "Each size of an output fits the int32 that a shape is made of, and the product of the sizes is below 2^61, "
        "so that 64 bits can count its bytes.",
    ),
    Validity("quantization.same", "Data inputs and outputs have one scale and zero point, where that is checked."),
    Gap(
        "quantization.unequal",
        "Data inputs and outputs differ in scale or zero point. LiteRT copies the bytes unchecked, "
        "XNNPACK refuses, and TensorFlow has no quantized tensors to decide.",
    ),
    Gap(
        "quantization.odd",
        "Data with several scales, unless a rule allows them, or a zero point that the dtype cannot hold; for an "
        "operator that computes, also a scale that is missing or not positive. No source says what these mean.",
    ),
    Gap(
        "state.misplaced",
        "A tensor is marked is_variable but is no operator's state, or the reverse. Some kernels refuse that, and "
        "others write into it all the same.",
    ),
    Gap("params.uncertain", "A parameter is computed by arithmetic that leaves more than one value open."),
)
# A backend can ignore these declarations and still give the right answer.
RECOVERABLE = frozenset({"outputs.declared-shape", "outputs.same-type"})


def check_operands(spec: Spec, call: Call, notes: Notes) -> None:
    """The rules that depend on no size and no value."""
    _check_count(spec, call, notes)
    if not spec.forwards_tensors:
        _check_inputs(spec, call, notes)
        (check_types if spec.types else _check_quantization)(spec, call, notes)


def checked_outputs(spec: Spec, call: Call, notes: Notes) -> Sequence[Output | Computed]:
    parameters = (call.operands[i].bounds for i in spec.deciding(call))
    if any(bounds and (bounds.low != bounds.high).any() for bounds in parameters):
        notes.give_up("params.uncertain")
    outputs = spec.outputs(call, notes)
    if isinstance(first := next(iter(outputs), None), Computed):
        note_rescaling(first, notes)
    if outputs and overflows(shape := outputs[0].shape) and not notes.breaches:
        notes.invalid("outputs.overflow", f"output 0 would have the shape {list(shape)}")
    _check_declared(spec, call, outputs, notes)
    return outputs


def overflows(shape: Shape) -> bool:
    return max(shape, default=0) >= 2**31 or prod(shape) >= 2**61


def _check_count(spec: Spec, call: Call, notes: Notes) -> None:
    count = len(call.operands)
    if count < spec.fewest_inputs or (count > len(spec.inputs) and spec.last.arity != "many"):
        notes.stop("inputs.count", f"it has {count} input(s), not {', '.join(i.name for i in spec.inputs) or 0}")
    for entry, operand in zip(spec.entries(call), call.operands, strict=True):
        if operand.absent and entry.arity != "optional":
            notes.stop("inputs.count", f"{entry.name} is left out")
        if operand.variable != (entry.role == "state"):
            notes.give_up("state.misplaced")


def _check_inputs(spec: Spec, call: Call, notes: Notes) -> None:
    data = call.operands[spec.data_index]
    for entry, operand in zip(spec.entries(call), call.operands, strict=True):
        if operand.dtype == "resource" or (operand.dtype in PACKED and not operand.constant):
            notes.give_up("types.other")
        if entry.role == "parameter":
            if operand.dtype not in entry.dtypes:
                # Integers of another width can still be read; floats and bools cannot.
                report = notes.invalid if operand.dtype in INTEGERS else notes.stop
                report("params.type", f"{entry.name} is {operand.dtype}, not {' or '.join(entry.dtypes)}")
        elif entry.role == "condition" and operand.dtype not in entry.dtypes:
            notes.stop("select.condition", f"the condition is {operand.dtype}")
        elif operand.value.dtype != data.value.dtype and entry.role in ("data", "fill"):
            if Scheme(data.dtype, operand.dtype) in spec.schemes:
                continue
            if spec.types and spec.types.mixed and operand.dtype in QUANTIZABLE:
                notes.give_up("types.other")
            notes.invalid("inputs.same-type", f"{entry.name} is {operand.dtype}, but the data is {data.dtype}")


def _check_quantization(spec: Spec, call: Call, notes: Notes) -> None:
    data = call.operands[spec.data_index]
    if data.dtype not in QUANTIZABLE or "inputs.same-type" in notes.breaches:
        return
    quants = {call.operands[i].quantization for i in spec.indices(call, "data")} | _output_quantizations(spec, call)
    if any(q and (len(q.scales) > 1 or not TYPES[data.dtype].holds(q.zero_point)) for q in quants):
        notes.unspecified("quantization.odd")
    elif len(quants) > 1 and spec.requantize is None:
        if spec.checks_quantization:
            notes.invalid("quantization.same", "the inputs and outputs differ in scale or zero point")
        else:
            notes.unspecified("quantization.unequal")


def _output_quantizations(spec: Spec, call: Call) -> set[Quantization | None]:
    if call.declared:
        return {tensor.quantization for tensor in call.declared}
    return {call.quantization_after(call.operands[spec.data_index])}


def _check_declared(spec: Spec, call: Call, outputs: Sequence[Output | Computed], notes: Notes) -> None:
    if call.declared is None:
        return
    if len(call.declared) != len(outputs):
        notes.stop("outputs.count", f"it has {len(call.declared)} output(s), not {len(outputs)}")
    dtype = spec.data(call).dtype
    static = all(call.operands[i].constant for i in spec.deciding(call))
    shaped = not notes.breaches  # the rules give no shape to a call that breaks one
    for position, (tensor, output) in enumerate(zip(call.declared, outputs, strict=True)):
        if not isinstance(output, Computed):
            if tensor.dtype != dtype:
                notes.invalid("outputs.same-type", f"output {position} is {tensor.dtype}, but the data is {dtype}")
        elif tensor.dtype != output.dtype and output.quantization:
            notes.unspecified("types.other")  # some kernels can hand out their wider sums
        elif tensor.dtype != output.dtype:
            notes.invalid("outputs.same-type", f"output {position} is {tensor.dtype}, not {output.dtype}")
        binding = tensor.signature is not None or (static and tensor.has_rank)
        if binding and shaped and min(output.shape, default=0) >= 0 and not tensor.admits(output.shape):
            notes.invalid(
                "outputs.declared-shape",
                f"output {position} is declared {list(tensor.signature or tensor.shape)}, not {list(output.shape)}",
            )
