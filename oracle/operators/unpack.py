"""UNPACK: one output for each index of an axis."""

from ..axis_rules import AXIS_RULES, output_count, wrap_axis
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity

RULES = (
    Meaning("unpack.result", "Output i is the input at index i of the axis, without that axis."),
    *AXIS_RULES,
    Validity("unpack.num", "num equals the size of the axis."),
    Gap("unpack.nothing", "An axis of size 0 gives no outputs, and a model cannot show an operator without any."),
)


def outputs(call: Call, notes: Notes) -> list[Output]:
    shape, num = call.operands[0].shape, call.options["num"]
    axis = wrap_axis(call.options["axis"], len(shape), notes)
    if num != shape[axis]:
        notes.invalid("unpack.num", f"num is {num}, but axis {axis} has size {shape[axis]}")
    elif num == 0:
        notes.unspecified("unpack.nothing")

    def part(i: int) -> Output:
        return Output(shape[:axis] + shape[axis + 1 :], lambda at: call.element(0, [*at[:axis], i, *at[axis:]]))

    return [part(i) for i in range(output_count(call, num, notes))]


SPECS = [
    Spec(
        "UNPACK",
        inputs=(Input("input"),),
        options={"num": 0, "axis": 0},
        outputs=outputs,
        rules=RULES,
        ranks=range(1, 7),
        many_outputs=True,
        checks_quantization=True,
        examples=(
            Example("Rows", [[1, 2, 3], [4, 5, 6]], num=2, axis=0),
            Example("Columns, by a negative axis", [[1, 2, 3], [4, 5, 6]], num=3, axis=-1),
            Example("A vector gives scalars", [1, 2], num=2, axis=0),
        ),
    )
]
