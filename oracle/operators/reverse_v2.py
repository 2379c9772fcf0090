"""REVERSE_V2: some axes read backwards."""

from collections.abc import Sequence
from itertools import pairwise

from ...model.graph import Array
from ..axis_rules import AXIS_RULES, SHAPE_RULES, check_shape, wrap_axis
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity, parameter

RULES = (
    Meaning(
        "reverse.result",
        "axis is a vector that names any axes of the input, in any order, or none. On each of them, index i of "
        "the output is index size - 1 - i of the input.",
        {
            "reverse.no-axes": "No axis is named, so the output is a copy.",
            "reverse.several-axes": "More than one axis is named.",
            "reverse.non-adjacent": "An axis between two named ones is not named.",
            "reverse.unsorted": "The axes are not named from first to last.",
            "reverse.unit-axis": "A named axis has size 1.",
            "reverse.middle": "A named axis has an odd size above 1, so its middle stays in place.",
        },
    ),
    *AXIS_RULES,
    *SHAPE_RULES,
    Validity("reverse.distinct", "No axis is named twice, from either end."),
)


def outputs(call: Call, notes: Notes) -> list[Output]:
    sizes = call.operands[0].shape
    check_shape(call.operands[1], "axis", None, notes)
    named = [wrap_axis(axis, len(sizes), notes) for axis in call.operands[1].numbers()]
    axes = sorted(set(named))
    if len(axes) < len(named):
        notes.invalid("reverse.distinct", f"axis {max(axes, key=named.count)} is named more than once")
    notes.feature("reverse.no-axes", not axes)
    notes.feature("reverse.unsorted", named != sorted(named))
    for axis, following in pairwise(axes):
        notes.feature("reverse.several-axes")
        notes.feature("reverse.non-adjacent", following > axis + 1)
    for axis in axes:
        notes.feature("reverse.unit-axis" if sizes[axis] == 1 else "reverse.middle", sizes[axis] % 2)

    def source(at: Sequence[Array]) -> Array:
        return call.element(0, [sizes[axis] - 1 - i if axis in axes else i for axis, i in enumerate(at)])

    return [Output(sizes, source)]


_MATRIX = [[1, 2, 3], [4, 5, 6]]
SPECS = [
    Spec(
        "REVERSE_V2",
        inputs=(Input("input"), parameter("axis")),
        outputs=outputs,
        rules=RULES,
        implies={
            "reverse.non-adjacent": ("reverse.several-axes",),
            "reverse.unsorted": ("reverse.several-axes",),
            "reverse.unit-axis": ("size.one",),
        },
        incidental=("reverse.middle",),
        never=("params.above-127",),
        examples=(
            Example("Each row backwards", _MATRIX, [-1]),
            Example("The axes need be neither sorted nor adjacent", [[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [2, 0]),
            Example("No axes give a copy", _MATRIX, []),
        ),
    )
]
