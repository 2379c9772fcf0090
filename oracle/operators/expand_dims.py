"""EXPAND_DIMS: one more axis, of size 1."""

from ..axis_rules import AXIS_RULES, SCALAR_RULES, check_scalar, wrap_axis
from ..call import Call
from ..index_map import Output, in_order
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, parameter

RULES = (
    Meaning(
        "expand-dims.result",
        "The output is the input with a new axis of size 1. The scalar axis names it among the output's axes, "
        "of which there are rank + 1.",
        {"expand-dims.outside-input": "axis is rank or -(rank + 1), and so would name no axis of the input."},
    ),
    *AXIS_RULES,
    *SCALAR_RULES,
)


def outputs(call: Call, notes: Notes) -> list[Output]:
    data, named = call.operands
    check_scalar(named, "axis", notes)
    axis = wrap_axis(named.value.item(), data.rank + 1, notes)
    notes.feature("expand-dims.outside-input", not -data.rank <= named.value.item() < data.rank)
    return [in_order((*data.shape[:axis], 1, *data.shape[axis:]))]


SPECS = [
    Spec(
        "EXPAND_DIMS",
        inputs=(Input("input"), parameter("axis")),
        outputs=outputs,
        rules=RULES,
        ranks=range(6),
        checks_quantization=True,
        never=("output.scalar", "params.above-127"),
        examples=(
            Example("A row", [1, 2], 0),
            Example("An axis of -1 goes after the last one, not before it", [1, 2], -1),
            Example("A scalar becomes a vector", 1, 0),
        ),
    )
]
