"""PAD and PADV2: a border of one value around the data."""

from collections.abc import Sequence

import numpy as np

from ...model.dtypes import QUANTIZABLE
from ...model.graph import Array
from ..axis_rules import SCALAR_RULES, SHAPE_RULES, check_scalar, check_shape
from ..call import Call
from ..index_map import FILL, Output, is_inside
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity, parameter
from ..traits import value_features, value_traits

AMOUNT_RULES = (
    Meaning(
        "pad.amounts",
        "paddings has shape [rank, 2]; row i holds how many elements go before and after axis i.",
        {
            "pad.before": "An axis is padded at its start.",
            "pad.after": "An axis is padded at its end.",
            "pad.outer-axis": "An axis other than the last is padded.",
            "pad.several-axes": "More than one axis is padded.",
            "pad.none": "Nothing is padded.",
        },
    ),
    *SHAPE_RULES,
    Validity("pad.not-negative", "No padding is negative."),
)
INCIDENTAL = ("pad.before", "pad.after", "pad.outer-axis", "pad.several-axes")

ZERO_RULE = Meaning("pad.zero", "The data is copied into a border of 0, or of the zero point when it is quantized.")
VALUE_RULES = (
    Meaning(
        "pad.value",
        "The data is copied into a border of constant_values, bit for bit.",
        {"fill.nonzero": "The fill is not what PAD would use.", "fill.runtime": "The fill is not a constant."}
        | value_features("fill", "The fill is"),
    ),
    *SCALAR_RULES,
    Validity("pad.value-quantization", "A quantized fill has the output's scale and zero point."),
)
ARITY_GAP = Gap(
    "pad.other-inputs",
    "PAD with a fill value, or PADV2 without. LiteRT has one kernel for both and runs them; TensorFlow has neither.",
)


def read_paddings(call: Call, notes: Notes) -> list[list[int]]:
    rank = call.operands[0].rank
    check_shape(call.operands[1], "paddings", (rank, 2), notes)
    paddings: list[list[int]] = call.operands[1].numbers()
    padded = [axis for axis in range(rank) if paddings[axis] != [0, 0]]
    for axis in padded:
        before, after = paddings[axis]
        if before < 0 or after < 0:
            notes.invalid("pad.not-negative", f"paddings[{axis}] is {paddings[axis]}")
        notes.feature("pad.before", before)
        notes.feature("pad.after", after)
        notes.feature("pad.outer-axis", axis < rank - 1)
        notes.feature("pad.several-axes", axis != padded[0])
    notes.feature("pad.none", rank and not padded)
    return paddings


def read_fill(call: Call, notes: Notes) -> Array | int:
    """The element that the border is made of."""
    if (len(call.operands) == 3) != (call.op == "PADV2"):
        notes.unspecified("pad.other-inputs")
    if len(call.operands) == 2:
        return FILL
    data, _, fill = call.operands
    check_scalar(fill, "constant_values", notes)
    quantization = call.quantization_after(data) if data.dtype in QUANTIZABLE else None
    if quantization and fill.dtype == data.dtype and fill.quantization != quantization:
        notes.invalid("pad.value-quantization", "the fill's scale or zero point is not the output's")
    notes.feature("fill.nonzero", fill.value.item() != (quantization.zero_point if quantization else 0))
    notes.feature("fill.runtime", not fill.constant)
    notes.features += value_traits("fill", fill.value)
    return call.element(2, [0] * fill.rank)


def outputs(call: Call, notes: Notes) -> list[Output]:
    sizes, paddings, fill = call.operands[0].shape, read_paddings(call, notes), read_fill(call, notes)

    def source(at: Sequence[Array]) -> Array:
        inner = [i - before for i, (before, _) in zip(at, paddings, strict=True)]
        return np.where(is_inside(inner, sizes), call.element(0, inner), fill)

    return [Output(tuple(before + size + after for size, (before, after) in zip(sizes, paddings, strict=True)), source)]


INPUTS = (
    Input("input"),
    parameter("paddings", "int32", "int64", "int16", "int8"),
    Input("constant_values", "fill", arity="optional"),
)
SPECS = [
    Spec(
        "PAD",
        inputs=INPUTS,
        outputs=outputs,
        rules=(ZERO_RULE, *AMOUNT_RULES, ARITY_GAP),
        incidental=INCIDENTAL,
        never=("params.above-2147483647",),
        examples=(
            Example("One before, two after", [1, 2], [[1, 2]]),
            Example("Each axis has its own row of paddings", [[1, 2], [3, 4]], [[1, 0], [0, 1]]),
            Example("Padding nothing gives a border", [], [[1, 1]]),
        ),
    ),
    Spec(
        "PADV2",
        inputs=INPUTS,
        outputs=outputs,
        rules=(*VALUE_RULES, *AMOUNT_RULES, ARITY_GAP),
        incidental=INCIDENTAL,
        never=("params.above-2147483647",),
        examples=(
            Example("The fill is the third input", [1, 2], [[1, 1]], 9),
            Example("It keeps its sign, even as zero", [1], [[0, 1]], -0.0),
        ),
    ),
]
