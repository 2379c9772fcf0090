"""GATHER: the slices of one axis that a tensor of indices names."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...model.graph import Array, Shape
from ..axis_rules import AXIS_RULES, wrap_axis
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity, parameter

INDEX_TYPES = ("int32", "int64", "int16")
INDEX_RULES = (
    Meaning(
        "indices.layout",
        "The indices may be laid out in any shape, and the output has that shape in place of what they index.",
        {
            "indices.scalar": "A lone index adds no axis to the output.",
            "indices.matrix": "The indices add two axes or more to the output.",
            "indices.none": "There are no indices.",
        },
    ),
    Meaning(
        "indices.order",
        "The indices may come in any order, and any number of times.",
        {
            "indices.last": "An index names the last element of its axis.",
            "indices.repeated": "An index occurs more than once.",
            "indices.unordered": "An index is lower than the one before it.",
            "indices.consecutive": "There are several indices, and each is one more than the one before it.",
        },
    ),
    Validity("indices.in-range", "An index is in [0, size). A negative one does not count from the end."),
)
INCIDENTAL = ("indices.unordered", "indices.last")

RULES = (
    Meaning(
        "gather.result",
        "Each number in indices picks one slice of params along the axis. The output's shape is "
        "params.shape[:axis] + indices.shape[batch_dims:] + params.shape[axis + 1:].",
    ),
    Meaning(
        "gather.batches",
        "The first batch_dims axes of params and indices are shared: each batch has its own indices. "
        "A negative batch_dims has the rank of indices added to it.",
        {
            "gather.batch": "There is a batch axis.",
            "gather.batch.several": "There are two batch axes or more.",
            "gather.batch.apart": "Other axes lie between the batch axes and the axis.",
            "gather.negative-batch-dims": "batch_dims is negative.",
        },
    ),
    *INDEX_RULES,
    *AXIS_RULES,
    Validity("gather.batch-range", "batch_dims is in [-n, n], where n is the rank of indices."),
    Validity("gather.batch-before-axis", "The axis is not one of the batch axes."),
    Validity("gather.batch-sizes", "params and indices have the same sizes on the batch axes."),
    Gap(
        "gather.unread-index",
        "An index is out of range, but the output is empty. TensorFlow returns it without reading the indices, "
        "while a kernel that checks them first refuses.",
    ),
)


def describe_bad_index(indices: Array, size: int, notes: Notes) -> str:
    """Says which of the indices of one axis is out of range; empty if none is."""
    if indices.size == 0:
        return ""
    low, high = int(indices.min()), int(indices.max())
    notes.feature("indices.last", high == size - 1)
    return f"index {low if low < 0 else high} is outside [0, {size})" if low < 0 or high >= size else ""


def note_layout(layout: Shape, notes: Notes) -> None:
    notes.feature("indices.scalar", not layout)
    notes.features += ["indices.matrix"] * (len(layout) - 1) + ["indices.none"] * layout.count(0)


def note_order(rows: Array, notes: Notes) -> None:
    """`rows` has a row of indices for each batch."""
    if rows.shape[1] > 1:
        steps, ordered = rows[:, 1:] - rows[:, :-1], np.sort(rows)
        notes.feature("indices.repeated", (ordered[:, 1:] == ordered[:, :-1]).any())
        notes.feature("indices.unordered", (steps < 0).any())
        notes.feature("indices.consecutive", (steps == 1).all())


def read_batch_dims(call: Call, axis: int, notes: Notes) -> int:
    data, indices = call.operands
    batch: int = call.options["batch_dims"]
    if abs(batch) > indices.rank:
        notes.stop("gather.batch-range", f"batch_dims is {batch}, but indices has rank {indices.rank}")
    if batch < 0:
        notes.feature("gather.negative-batch-dims")
        batch += indices.rank
    if batch > axis:
        notes.stop("gather.batch-before-axis", f"axis {axis} is one of the {batch} batch axes")
    if data.shape[:batch] != indices.shape[:batch]:
        notes.invalid("gather.batch-sizes", f"they are {list(data.shape[:batch])} and {list(indices.shape[:batch])}")
    notes.features += ["gather.batch"] * batch
    notes.feature("gather.batch.several", batch > 1)
    notes.feature("gather.batch.apart", 0 < batch < axis)
    return batch


def outputs(call: Call, notes: Notes) -> list[Output]:
    data, indices = call.operands
    axis = wrap_axis(call.options["axis"], data.rank, notes)
    batch = read_batch_dims(call, axis, notes)
    layout = indices.shape[batch:]
    shape = (*data.shape[:axis], *layout, *data.shape[axis + 1 :])
    note_layout(layout, notes)
    if detail := describe_bad_index(indices.value, data.shape[axis], notes):
        if 0 in shape:
            notes.unspecified("gather.unread-index")
        else:
            notes.invalid("indices.in-range", detail)
    elif indices.value.size:
        note_order(indices.value.reshape(-1, prod(layout)), notes)

    def source(at: Sequence[Array]) -> Array:
        after = axis + len(layout)
        index = indices.value.astype(np.int64)[(*at[:batch], *at[axis:after])]
        return call.element(0, [*at[:axis], index, *at[after:]])

    return [Output(shape, source)]


_MATRIX = [[1, 2, 3], [4, 5, 6]]
SPECS = [
    Spec(
        "GATHER",
        inputs=(Input("params"), parameter("indices", *INDEX_TYPES)),
        options={"axis": 0, "batch_dims": 0},
        outputs=outputs,
        rules=RULES,
        ranks=range(1, 7),
        incidental=INCIDENTAL,
        implies={"indices.none": ("output.empty",), "gather.batch": ("axis.not-first",)},
        never=("params.above-2147483647",),
        examples=(
            Example("Columns, in any order and more than once", _MATRIX, [2, 0, 2], axis=1),
            Example("A scalar index drops the axis", _MATRIX, 1, axis=0),
            Example("With batch_dims, each row has its own indices", _MATRIX, [[2, 0], [1, 1]], axis=1, batch_dims=1),
        ),
    )
]
