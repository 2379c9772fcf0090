"""BROADCAST_TO: axes of size 1, and new leading axes, stretched to a shape."""

from collections.abc import Sequence
from itertools import pairwise

from ...model.graph import Array, Shape
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity, parameter

RULES = (
    Meaning(
        "broadcast.result",
        "The output has the sizes in the vector shape. Along an axis where the input has size 1, every index "
        "reads that one element.",
        {
            "broadcast.none": "There are axes, but none is stretched.",
            "broadcast.to-zero": "An axis of size 1 is stretched to 0.",
            "broadcast.outer-axis": "A stretched axis comes before one along which the data varies.",
            "broadcast.inner-axis": "A stretched axis comes after one along which the data varies.",
            "broadcast.several-axes": "More than one axis is stretched.",
            "broadcast.several-axes.non-adjacent": "An axis between two stretched ones is not stretched.",
        },
    ),
    Meaning(
        "broadcast.align",
        "The shapes are aligned at their last axes; the leading axes that the input lacks count as size 1.",
        {"broadcast.new-axis": "The output has more axes than the input."},
    ),
    *SHAPE_RULES,
    Validity("broadcast.rank", "shape has at least as many entries as the input has axes."),
    Validity("broadcast.not-negative", "No size is negative; -1 has no special meaning."),
    Validity("broadcast.compatible", "Each size of the input is 1, or the output's."),
)


def note_stretching(aligned: Shape, shape: Shape, notes: Notes) -> None:
    stretched = [axis for axis, size in enumerate(shape) if size != aligned[axis]]
    varying = [axis for axis, size in enumerate(aligned) if size > 1]
    notes.feature("broadcast.none", shape and not stretched)
    for axis in stretched:
        notes.feature("broadcast.to-zero", shape[axis] == 0)
        notes.feature("broadcast.outer-axis", varying and axis < varying[-1])
        notes.feature("broadcast.inner-axis", varying and axis > varying[0])
    for axis, following in pairwise(stretched):
        notes.feature("broadcast.several-axes")
        notes.feature("broadcast.several-axes.non-adjacent", following > axis + 1)


def outputs(call: Call, notes: Notes) -> list[Output]:
    check_shape(call.operands[1], "shape", None, notes)
    sizes, shape = call.operands[0].shape, tuple(call.operands[1].numbers())
    new_axes = len(shape) - len(sizes)
    if new_axes < 0:
        notes.invalid("broadcast.rank", f"the input has rank {len(sizes)}, but shape is {list(shape)}")
    aligned = (1,) * new_axes + sizes[max(-new_axes, 0) :]
    for size, wanted in zip(aligned, shape, strict=True):
        if wanted < 0:
            notes.invalid("broadcast.not-negative", f"a size is {wanted}")
        elif size not in (1, wanted):
            notes.invalid("broadcast.compatible", f"an axis of size {size} is to become {wanted}")
    notes.features += ["broadcast.new-axis"] * new_axes
    note_stretching(aligned, shape, notes)

    def source(at: Sequence[Array]) -> Array:
        return call.element(0, [0 if size == 1 else i for i, size in zip(at[new_axes:], sizes, strict=True)])

    return [Output(shape, source)]


SPECS = [
    Spec(
        "BROADCAST_TO",
        inputs=(Input("input"), parameter("shape")),
        outputs=outputs,
        rules=RULES,
        implies={"broadcast.to-zero": ("output.empty",)},
        incidental=("broadcast.outer-axis",),
        never=("params.above-2147483647",),
        examples=(
            Example("A column is stretched sideways", [[1], [2]], [2, 3]),
            Example("New axes go in front", [1, 2], [2, 2]),
            Example("A size of 1 may become 0", [1], [0]),
        ),
    )
]
