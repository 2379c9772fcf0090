"""GATHER_ND: the elements or slices that tuples of coordinates name."""

from collections.abc import Sequence

import numpy as np

from ...model.graph import Array, Shape
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity, parameter
from .gather import INCIDENTAL, INDEX_RULES, INDEX_TYPES, describe_bad_index, note_layout, note_order

RULES = (
    Meaning(
        "gather-nd.result",
        "The last axis of indices, of size k, holds coordinates on the first k axes of params. Each such index "
        "picks an element, or a slice of the other axes. The output's shape is indices.shape[:-1] + params.shape[k:].",
        {
            "gather-nd.slices": "An index has fewer coordinates than params has axes.",
            "gather-nd.slices.whole": "An index has no coordinates, and so picks all of params.",
            "gather-nd.several-axes": "An index has two coordinates or more.",
        },
    ),
    *INDEX_RULES,
    Validity("gather-nd.no-scalars", "params and indices each have at least one axis."),
    Validity("gather-nd.depth", "An index has no more coordinates than params has axes."),
    Gap(
        "gather-nd.empty-slices",
        "Indices that are in range pick slices of an empty params. The shape rule gives an empty output, but "
        "TensorFlow refuses, and so does LiteRT unless the indices have no coordinates.",
    ),
)


def check_indices(indices: Array, sizes: Shape, notes: Notes) -> None:
    for axis, size in enumerate(sizes):
        if detail := describe_bad_index(indices[..., axis], size, notes):
            notes.invalid("indices.in-range", f"on axis {axis}, {detail}")
    if indices.size and not notes.breaches:
        position = np.zeros(indices.shape[:-1], np.int64)
        for axis, size in enumerate(sizes):
            position = position * size + indices[..., axis]
        note_order(position.reshape(1, -1), notes)


def outputs(call: Call, notes: Notes) -> list[Output]:
    data, indices = call.operands
    if not data.rank or not indices.rank:
        notes.stop("gather-nd.no-scalars", f"{'indices' if data.rank else 'params'} is a scalar")
    layout, depth = indices.shape[:-1], indices.shape[-1]
    if depth > data.rank:
        notes.stop("gather-nd.depth", f"an index has {depth} coordinates, but params has rank {data.rank}")
    check_indices(indices.value, data.shape[:depth], notes)
    if 0 in data.shape[depth:] and 0 not in layout:
        notes.unspecified("gather-nd.empty-slices")
    note_layout(layout, notes)
    notes.features += ["gather-nd.slices"] * (data.rank - depth) + ["gather-nd.several-axes"] * (depth - 1)
    notes.feature("gather-nd.slices.whole", depth == 0)

    def source(at: Sequence[Array]) -> Array:
        which, within, numbers = at[: len(layout)], at[len(layout) :], indices.value.astype(np.int64)
        return call.element(0, [*(numbers[..., axis][tuple(which)] for axis in range(depth)), *within])

    return [Output((*layout, *data.shape[depth:]), source)]


_MATRIX = [[1, 2, 3], [4, 5, 6]]
SPECS = [
    Spec(
        "GATHER_ND",
        inputs=(Input("params"), parameter("indices", *INDEX_TYPES)),
        outputs=outputs,
        rules=RULES,
        ranks=range(1, 7),
        incidental=INCIDENTAL,
        never=("params.above-2147483647",),
        examples=(
            Example("A coordinate for each axis picks elements", _MATRIX, [[1, 2], [0, 1]]),
            Example("Fewer coordinates pick slices", _MATRIX, [[1], [0], [1]]),
            Example("A vector is one index, not a list of them", _MATRIX, [1, 0]),
        ),
    )
]
