"""TILE: the whole input, repeated along each axis."""

from collections.abc import Sequence

from ...model.graph import Array
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity, parameter

RULES = (
    Meaning(
        "tile.result",
        "multiples is a vector with an entry for each axis of the input. Each output axis is that many times as "
        "long as the input's, and its index i is the input's index i modulo size.",
        {
            "tile.none": "Every multiple is 1.",
            "tile.zero": "A multiple is 0.",
            "tile.above-2": "A multiple is above 2.",
            "tile.unit-axis": "An axis of size 1 is repeated, as a broadcast would do.",
            "tile.outer-axis": "An axis other than the last is repeated.",
            "tile.inner-axis": "An axis other than the first is repeated.",
            "tile.several-axes": "More than one axis is repeated.",
        },
    ),
    *SHAPE_RULES,
    Validity("tile.not-negative", "No multiple is negative."),
)


def outputs(call: Call, notes: Notes) -> list[Output]:
    sizes, rank = call.operands[0].shape, call.operands[0].rank
    check_shape(call.operands[1], "multiples", (rank,), notes)
    multiples: list[int] = call.operands[1].numbers()
    if min(multiples, default=0) < 0:
        notes.invalid("tile.not-negative", f"a multiple is {min(multiples)}")
    notes.feature("tile.none", set(multiples) == {1})
    notes.features += ["tile.zero"] * multiples.count(0)
    repeated = [axis for axis in range(rank) if multiples[axis] > 1]
    for axis in repeated:
        notes.feature("tile.above-2", multiples[axis] > 2)
        notes.feature("tile.unit-axis", sizes[axis] == 1)
        notes.feature("tile.outer-axis", axis < rank - 1)
        notes.feature("tile.inner-axis", axis > 0)
        notes.feature("tile.several-axes", axis != repeated[0])

    def source(at: Sequence[Array]) -> Array:
        return call.element(0, [i % size for i, size in zip(at, sizes, strict=True)])

    return [Output(tuple(size * multiple for size, multiple in zip(sizes, multiples, strict=True)), source)]


SPECS = [
    Spec(
        "TILE",
        inputs=(Input("input"), parameter("multiples")),
        outputs=outputs,
        rules=RULES,
        implies={"tile.zero": ("output.empty",), "tile.unit-axis": ("size.one",)},
        incidental=("tile.outer-axis", "tile.inner-axis", "tile.several-axes", "tile.unit-axis"),
        examples=(
            Example("The whole axis repeats, not each element", [1, 2], [3]),
            Example("Each axis has its own multiple", [[1, 2], [3, 4]], [1, 2]),
            Example("A multiple of 0 leaves nothing", [1, 2], [0]),
        ),
    )
]
