"""CONCATENATION: inputs joined along one of their axes."""

from collections.abc import Sequence

import numpy as np

from ...model.dtypes import QUANTIZABLE
from ...model.graph import Array, Quantization, Shape
from ..axis_rules import AXIS_RULES, wrap_axis
from ..call import Call, Operand
from ..index_map import Output, flat_index
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity
from ..split_join import CONSTANT_RULE, COUNT_RULE, SIZE_RULE, note_constants, note_sizes

RULES = (
    Meaning("concat.result", "The output holds the inputs one after another along the axis."),
    COUNT_RULE,
    SIZE_RULE,
    CONSTANT_RULE,
    Meaning(
        "concat.requantize",
        "A uint8 input whose scale or zero point is not the output's is converted. In float32, with "
        "k = scale * (1 / output scale), q becomes round(q * k - zero point * k) + output zero point, clamped to "
        "[0, 255]. Halves round away from zero. No other type is converted: int8 inputs must agree with the "
        "output, and int16 inputs that do not are unspecified.",
        {
            "concat.requantized": "A uint8 input's scale or zero point is not the output's.",
            "concat.requantized.scale": "Its scale differs.",
            "concat.requantized.zero-point": "Its zero point differs.",
        },
    ),
    *AXIS_RULES,
    Validity("concat.same-rank", "All inputs have one rank."),
    Validity("concat.same-sizes", "All inputs, even empty ones, have the same sizes on the other axes."),
    Gap("concat.scalars", "Scalar inputs. LiteRT joins them into a vector if all are constant; TensorFlow refuses."),
    Gap(
        "concat.activation",
        "A fused activation. LiteRT and TFLite Micro refuse it, XNNPACK and onert ignore it, and TensorFlow has none.",
    ),
    Gap(
        "concat.odd-scale",
        "A uint8 input is to be converted, but a scale is not positive, or k is so large that the result may not "
        "fit 32 bits before it is clamped. LiteRT's arithmetic is undefined there.",
    ),
)
_MAX_FACTOR = 2**23  # 255 times this still fits an int32


def factor(source: Quantization, target: Quantization) -> np.float32:
    with np.errstate(all="ignore"):
        return np.float32(source.scale) * (np.float32(1) / np.float32(target.scale))


def requantize(call: Call, operand: Operand) -> Array:
    source, target = operand.quantization, call.quantization_after(call.operands[0])
    if source is None or target is None or source == target:
        return operand.value
    k = factor(source, target)
    scaled = (operand.value.astype(np.float32) * k - np.float32(source.zero_point) * k).astype(np.float64)
    rounded = np.trunc(scaled + np.copysign(0.5, scaled))
    return np.asarray(np.clip(rounded + target.zero_point, 0, 255), np.uint8)


def check_quantizations(call: Call, notes: Notes) -> None:
    first = call.operands[0]
    if first.dtype not in QUANTIZABLE or "inputs.same-type" in notes.breaches or "quantization.odd" in notes.gaps:
        return
    target = call.declared[0].quantization if call.declared else call.quantization_after(first)
    for i, operand in enumerate(call.operands):
        source = operand.quantization
        if source == target:
            continue
        if first.dtype == "int8":
            notes.invalid("quantization.same", f"input {i} and the output differ in scale or zero point")
        elif first.dtype != "uint8" or source is None or target is None:
            notes.unspecified("quantization.unequal")
        elif not (source.scale > 0 and 0 < factor(source, target) <= _MAX_FACTOR):
            notes.unspecified("concat.odd-scale")
        else:
            notes.feature("concat.requantized")
            notes.feature("concat.requantized.scale", source.scale != target.scale)
            notes.feature("concat.requantized.zero-point", source.zero_point != target.zero_point)


def read_shapes(call: Call, notes: Notes) -> list[Shape]:
    rank = call.operands[0].rank
    for i, operand in enumerate(call.operands):
        if operand.rank != rank:
            notes.stop("concat.same-rank", f"input {i} has rank {operand.rank}, but input 0 has rank {rank}")
    if rank == 0:
        notes.unspecified("concat.scalars")
    return [operand.shape or (1,) for operand in call.operands]


def outputs(call: Call, notes: Notes) -> list[Output]:
    check_quantizations(call, notes)
    if call.options["fused_activation_function"]:
        notes.unspecified("concat.activation")
    shapes = read_shapes(call, notes)
    axis = wrap_axis(call.options["axis"], len(shapes[0]), notes)
    outer, inner = shapes[0][:axis], shapes[0][axis + 1 :]
    for i, shape in enumerate(shapes):
        if shape[:axis] != outer or shape[axis + 1 :] != inner:
            notes.invalid("concat.same-sizes", f"input {i} has shape {list(shape)}, but input 0 {list(shapes[0])}")
    sizes = [shape[axis] for shape in shapes]
    note_sizes(sizes, notes)
    note_constants(call, notes)

    def source(at: Sequence[Array]) -> Array:
        # Each index of the axis belongs to the first input that ends after it.
        ends = np.cumsum(sizes)
        part = np.searchsorted(ends, at[axis], side="right")
        length = np.array(sizes)[part]
        within = [*at[:axis], at[axis] - (ends[part] - length), *at[axis + 1 :]]
        return np.asarray(np.array(call.starts)[part] + flat_index(within, [*outer, length, *inner]))

    return [Output((*outer, sum(sizes), *inner), source)]


SPECS = [
    Spec(
        "CONCATENATION",
        inputs=(Input("values", arity="many"),),
        options={"axis": 0, "fused_activation_function": 0},
        outputs=outputs,
        rules=RULES,
        ranks=range(1, 7),
        requantize=requantize,
        incidental=("parts.thick", "parts.single"),
        implies={"concat.requantized": ("quantized",)},
        never=("output.scalar",),
        examples=(
            Example("The inputs may differ in length", [1, 2], [3], [4, 5, 6], axis=0),
            Example("Along the last axis, each row is joined", [[1, 2], [3, 4]], [[5], [6]], axis=-1),
            Example("An empty input adds nothing", [], [1, 2], axis=0),
        ),
    )
]
