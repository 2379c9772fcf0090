"""PACK: inputs of one shape, stacked along a new axis."""

from collections.abc import Sequence

import numpy as np

from ...model.graph import Array
from ..axis_rules import AXIS_RULES, wrap_axis
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity
from ..split_join import CONSTANT_RULE, COUNT_RULE, note_constants

RULES = (
    Meaning(
        "pack.result",
        "The output has one more axis than the inputs, and holds input i at index i of it. "
        "axis is the new axis's position among the axes of the output.",
    ),
    COUNT_RULE,
    CONSTANT_RULE,
    *AXIS_RULES,
    Validity("pack.count", "values_count equals the number of inputs."),
    Validity("pack.same-shape", "All inputs have one shape."),
)


def outputs(call: Call, notes: Notes) -> list[Output]:
    shape, count = call.operands[0].shape, call.options["values_count"]
    axis = wrap_axis(call.options["axis"], len(shape) + 1, notes)
    if count != len(call.operands):
        notes.invalid("pack.count", f"values_count is {count}, but it has {len(call.operands)} input(s)")
    for i, operand in enumerate(call.operands):
        if operand.shape != shape:
            notes.invalid("pack.same-shape", f"input {i} has shape {list(operand.shape)}, not {list(shape)}")
    notes.feature("parts.single", count == 1)
    note_constants(call, notes)

    def source(at: Sequence[Array]) -> Array:
        within = call.element(0, [*at[:axis], *at[axis + 1 :]])
        return np.asarray(at[axis] * call.operands[0].value.size + within)

    return [Output((*shape[:axis], count, *shape[axis:]), source)]


SPECS = [
    Spec(
        "PACK",
        inputs=(Input("values", arity="many"),),
        options={"values_count": 0, "axis": 0},
        outputs=outputs,
        rules=RULES,
        ranks=range(6),
        checks_quantization=True,
        implies={"parts.all-constant": ("data.constant",)},
        never=("output.scalar",),
        examples=(
            Example("Vectors become rows", [1, 2, 3], [4, 5, 6], values_count=2, axis=0),
            Example("Axis -1 is the output's last, so they are interleaved", [1, 2], [3, 4], values_count=2, axis=-1),
            Example("Scalars give a vector", 1, 2, 3, values_count=3, axis=0),
        ),
    )
]
