"""ONE_HOT: each index becomes a row that marks it."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.result import Computed, Stored, ends
from ..axis_rules import SCALAR_RULES, check_scalar
from ..call import Call
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Types, Validity, parameter

RULES = (
    Meaning(
        "one-hot.result",
        "The output has the shape of indices, with a new axis of size depth at the position axis; -1 puts it last. "
        "Along that axis, the element at the index is on_value, and the others are off_value. An index outside "
        "[0, depth) marks nothing.",
        {
            "one-hot.outside": "An index is outside [0, depth).",
            "one-hot.not-last": "The new axis is not the last.",
        },
    ),
    *SCALAR_RULES,
    Validity("one-hot.axis", "axis is -1, or in [0, n], where n is the rank of indices."),
    Validity("one-hot.depth", "depth is not negative."),
)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    indices, size, on, off = call.operands
    for name, operand in (("depth", size), ("on_value", on), ("off_value", off)):
        check_scalar(operand, name, notes)
    depth, axis = size.value.item(), indices.rank if call.options["axis"] == -1 else call.options["axis"]
    if not 0 <= axis <= indices.rank:
        notes.stop("one-hot.axis", f"axis is {axis}, and indices has rank {indices.rank}")
    if depth < 0:
        notes.invalid("one-hot.depth", f"depth is {depth}")
    notes.feature("one-hot.outside", ((indices.value < 0) | (indices.value >= depth)).any())
    notes.feature("one-hot.not-last", axis < indices.rank)

    def compute() -> tuple[Array, Array, Array]:
        positions = np.arange(depth if indices.value.size else 1)  # an empty output puts no limit on depth
        is_marked = np.moveaxis(indices.value[..., None] == positions, -1, axis)
        value, low, high = (np.where(is_marked, a.flat[0], b.flat[0]) for a, b in zip(ends(on), ends(off), strict=True))
        return value, low, high

    return [Stored(call, on, (*indices.shape[:axis], depth, *indices.shape[axis:]), compute)]


SPECS = [
    Spec(
        "ONE_HOT",
        inputs=(parameter("indices"), parameter("depth", "int32"), Input("on_value"), Input("off_value")),
        options={"axis": 0},
        outputs=outputs,
        rules=RULES,
        ranks=range(2),
        family="conversions",
        types=Types(("float32", "int32", "int64", "int8", "uint8", "bool"), ()),
        only_picks=True,
        never=("output.scalar", "input.empty", "invoke.twice.resized", "shape.dynamic.placeholder.input"),
        examples=(Example("The index 3 marks nothing", [0, 2, 3], 3, 1, 0, axis=-1),),
    )
]
