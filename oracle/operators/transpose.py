"""TRANSPOSE: the axes in another order."""

from collections.abc import Sequence
from itertools import pairwise

from ...model.graph import Array, Shape
from ..axis_rules import AXIS_RULES, SHAPE_RULES, check_shape, wrap_negative
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity, parameter

RULES = (
    Meaning(
        "transpose.result",
        "perm is a vector with an entry for each axis of the input. Output axis i is input axis perm[i].",
        {
            "transpose.identity": "There are several axes, and none moves.",
            "transpose.moves-last": "The last axis moves.",
            "transpose.keeps-last": "Axes move, but not the last, so rows can be copied whole.",
            "transpose.keeps-first": "Axes move, but not the first, so it can be looped over as a batch.",
            "transpose.neighbours": "Two neighbouring axes move together, and could be merged into one.",
            "transpose.cycle": "perm is not its own inverse.",
            "transpose.only-units": "Axes move, but only past axes of size 1, so the elements keep their order.",
            "transpose.new-shape": "The output's shape is not the input's.",
        },
    ),
    *AXIS_RULES,
    *SHAPE_RULES,
    Validity("transpose.permutation", "perm names each axis once."),
)


def note_movement(perm: list[int], sizes: Shape, notes: Notes) -> None:
    if perm == sorted(perm):
        notes.feature("transpose.identity", len(perm) > 1)
        return
    notes.feature("transpose.keeps-last" if perm[-1] == len(perm) - 1 else "transpose.moves-last")
    notes.feature("transpose.keeps-first", perm[0] == 0)
    for position, (axis, following) in enumerate(pairwise(perm)):
        notes.feature("transpose.neighbours", following == axis + 1 and axis != position)
    for position, axis in enumerate(perm):
        notes.feature("transpose.cycle", perm[axis] != position)
    others = [axis for axis in perm if sizes[axis] != 1]
    notes.feature("transpose.only-units", others == sorted(others))


def outputs(call: Call, notes: Notes) -> list[Output]:
    sizes, rank = call.operands[0].shape, call.operands[0].rank
    check_shape(call.operands[1], "perm", (rank,), notes)
    perm = [wrap_negative(axis, rank, notes) for axis in call.operands[1].numbers()]
    if len(set(perm)) < rank:
        notes.invalid("transpose.permutation", f"axis {max(perm, key=perm.count)} is named more than once")
    note_movement(perm, sizes, notes)
    shape = tuple(sizes[axis] for axis in perm)
    notes.feature("transpose.new-shape", shape != sizes)

    def source(at: Sequence[Array]) -> Array:
        return call.element(0, [at[perm.index(axis)] for axis in range(rank)])

    return [Output(shape, source)]


SPECS = [
    Spec(
        "TRANSPOSE",
        inputs=(Input("input"), parameter("perm")),
        outputs=outputs,
        rules=RULES,
        incidental=("transpose.new-shape", "transpose.keeps-first", "transpose.keeps-last", "transpose.moves-last"),
        never=("axis.not-first", "axis.not-last", "params.above-127"),
        examples=(
            Example("Rows become columns", [[1, 2, 3], [4, 5, 6]], [1, 0]),
            Example("perm says where each output axis comes from", [[[1, 2, 3], [4, 5, 6]]], [2, 0, 1]),
            Example("Negative entries count from the end", [[1, 2], [3, 4]], [-1, -2]),
        ),
    )
]
