"""SLICE: a window of the data, given by its corner and its size."""

from collections.abc import Sequence

from ...model.graph import Array, Shape
from ...model.limits import MAX_TENSOR_ELEMENTS
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity, parameter

WINDOW_RULE = Meaning(
    "window.anywhere",
    "The window may lie anywhere in the data, and cover all of it or nothing.",
    {
        "window.late-start": "The window starts after the start of an axis.",
        "window.early-end": "The window ends before the end of an axis.",
        "window.outer-axis": "The window leaves out part of an axis other than the last.",
        "window.several-axes": "The window leaves out parts of more than one axis.",
        "window.whole-rows": "The window covers the last axis, but not all the others.",
        "window.whole": "The window covers all the data.",
        "window.at-end": "The window is empty, and starts just past the last element of an axis.",
    },
)
INCIDENTAL = ("window.late-start", "window.early-end", "window.at-end", "window.outer-axis", "window.several-axes")

RULES = (
    Meaning(
        "slice.window",
        "begin and size are vectors with an entry for each axis of the input. The output holds size[i] elements "
        "of axis i, from begin[i] on.",
    ),
    Meaning("slice.rest", "A size of -1 takes the rest of the axis.", {"slice.to-end": "A size is -1."}),
    WINDOW_RULE,
    *SHAPE_RULES,
    Validity("slice.begin-in-range", "On an axis of d elements, begin is in [0, d]. It is not wrapped or clamped."),
    Validity("slice.size-in-range", "On an axis of d elements, size is in [-1, d - begin]."),
    Gap(
        "slice.one-index-type",
        "begin and size differ in dtype. TensorFlow and LiteRT refuse that, but TFLite's definition admits it, "
        "and the converter writes it.",
    ),
)


def note_window(shape: Shape, corner: Sequence[int], lengths: Sequence[int], notes: Notes) -> None:
    cut = [axis for axis, size in enumerate(shape) if lengths[axis] != size]
    for axis in cut:
        notes.feature("window.late-start", corner[axis])
        notes.feature("window.early-end", corner[axis] + lengths[axis] < shape[axis])
        notes.feature("window.outer-axis", axis < len(shape) - 1)
        notes.feature("window.several-axes", axis != cut[0])
        notes.feature("window.at-end", corner[axis] == shape[axis])
    notes.feature("window.whole-rows", cut and cut[-1] < len(shape) - 1)
    notes.feature("window.whole", shape and not cut)


def length(begin: int, size: int, available: int, notes: Notes) -> int:
    if not 0 <= begin <= available:
        notes.invalid("slice.begin-in-range", f"begin {begin} is outside [0, {available}]")
    elif not -1 <= size <= available - begin:
        report = notes.stop if size > MAX_TENSOR_ELEMENTS else notes.invalid
        report("slice.size-in-range", f"size {size} is outside [-1, {available - begin}]")
    notes.feature("slice.to-end", size == -1)
    return available - begin if size == -1 else size


def outputs(call: Call, notes: Notes) -> list[Output]:
    data, begin, size = call.operands
    check_shape(begin, "begin", (data.rank,), notes)
    check_shape(size, "size", (data.rank,), notes)
    if begin.value.dtype != size.value.dtype and not notes.breaches:
        notes.unspecified("slice.one-index-type")
    corner = begin.numbers()
    lengths = tuple(length(b, s, d, notes) for b, s, d in zip(corner, size.numbers(), data.shape, strict=True))
    note_window(data.shape, corner, lengths, notes)

    def source(at: Sequence[Array]) -> Array:
        return call.element(0, [first + i for first, i in zip(corner, at, strict=True)])

    return [Output(lengths, source)]


SPECS = [
    Spec(
        "SLICE",
        inputs=(Input("input"), parameter("begin"), parameter("size")),
        outputs=outputs,
        rules=RULES,
        incidental=INCIDENTAL,
        implies={"window.whole-rows": ("window.outer-axis",), "window.at-end": ("window.late-start",)},
        never=("params.above-2147483647",),
        examples=(
            Example("Two elements, from the second on", [1, 2, 3, 4], [1], [2]),
            Example("A size of -1 takes the rest", [[1, 2, 3], [4, 5, 6]], [0, 1], [1, -1]),
            Example("An empty window may start at the very end", [1, 2], [2], [0]),
        ),
    )
]
