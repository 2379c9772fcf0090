"""SPLIT and SPLIT_V: an axis cut into parts, which are equal or have given sizes."""

from collections.abc import Sequence
from itertools import accumulate

from ...model.limits import MAX_TENSOR_ELEMENTS
from ..axis_rules import AXIS_RULES, SCALAR_RULES, SHAPE_RULES, check_scalar, check_shape, output_count, wrap_axis
from ..call import Call, Operand
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity, parameter
from ..split_join import COUNT_RULE, SIZE_RULE, note_sizes

COMMON_RULES = (
    COUNT_RULE,
    SIZE_RULE,
    *AXIS_RULES,
    *SCALAR_RULES,
    Validity("split.some-parts", "num_splits is at least 1."),
)
EQUAL_RULES = (
    Meaning(
        "split.equal",
        "The inputs are axis, a scalar, and then the data. The axis is cut into num_splits equal parts, "
        "and output i is part i.",
    ),
    *COMMON_RULES,
    Validity("split.divides", "num_splits divides the size of the axis."),
)
SIZED_RULES = (
    Meaning(
        "split.sized",
        "The inputs are the data, size_splits, a vector of num_splits sizes, and axis, a scalar. The axis is cut "
        "into parts of those sizes, and output i is part i.",
    ),
    Meaning(
        "split.infer",
        "A size of -1 stands for what the other parts leave over, possibly nothing.",
        {
            "split.rest": "A size is -1.",
            "split.rest.not-last": "Another part follows it.",
            "split.rest.nothing": "Nothing is left over for it.",
        },
    ),
    *COMMON_RULES,
    *SHAPE_RULES,
    Validity("split.not-negative", "No size is below -1."),
    Validity("split.one-rest", "At most one size is -1."),
    Validity("split.sum", "The sizes add up to that of the axis; beside a -1, to no more than that."),
)


def read_axis(axis: Operand, data: Operand, notes: Notes) -> int:
    check_scalar(axis, "axis", notes)
    return wrap_axis(axis.value.item(), data.rank, notes)


def read_count(call: Call, notes: Notes) -> int:
    count = call.options["num_splits"]
    if count < 1:
        notes.stop("split.some-parts", f"num_splits is {count}")
    return output_count(call, count, notes)


def cut(call: Call, index: int, axis: int, sizes: Sequence[int], notes: Notes) -> list[Output]:
    shape = call.operands[index].shape
    note_sizes(sizes, notes)

    def part(first: int, size: int) -> Output:
        return Output(
            (*shape[:axis], size, *shape[axis + 1 :]),
            lambda at: call.element(index, [*at[:axis], first + at[axis], *at[axis + 1 :]]),
        )

    return [part(end - size, size) for end, size in zip(accumulate(sizes), sizes, strict=True)]


def equal_outputs(call: Call, notes: Notes) -> list[Output]:
    data = call.operands[1]
    axis, count = read_axis(call.operands[0], data, notes), read_count(call, notes)
    if data.shape[axis] % count:
        notes.invalid("split.divides", f"an axis of size {data.shape[axis]} has no {count} equal parts")
    return cut(call, 1, axis, [data.shape[axis] // count] * count, notes)


def resolve(sizes: list[int], total: int, notes: Notes) -> list[int]:
    """The sizes with -1 spelled out."""
    if min(sizes) < -1:
        notes.invalid("split.not-negative", f"a size is {min(sizes)}")
    if sizes.count(-1) > 1:
        notes.stop("split.one-rest", f"{sizes.count(-1)} sizes are -1")
    left = total - sum(size for size in sizes if size != -1)
    if left < 0 or (left and -1 not in sizes):
        report = notes.stop if max(sizes) > MAX_TENSOR_ELEMENTS else notes.invalid
        report("split.sum", f"the sizes add up to {total - left}, but the axis has size {total}")
    if -1 in sizes:
        notes.feature("split.rest")
        notes.feature("split.rest.not-last", sizes[-1] != -1)
        notes.feature("split.rest.nothing", left == 0)
    return [left if size == -1 else size for size in sizes]


def sized_outputs(call: Call, notes: Notes) -> list[Output]:
    data, sizes, _ = call.operands
    axis = read_axis(call.operands[2], data, notes)
    check_shape(sizes, "size_splits", (read_count(call, notes),), notes)
    return cut(call, 0, axis, resolve(sizes.numbers(), data.shape[axis], notes), notes)


_MATRIX = [[1, 2, 3, 4], [5, 6, 7, 8]]
SPECS = [
    Spec(
        "SPLIT",
        inputs=(parameter("axis", "int32"), Input("input")),
        options={"num_splits": 0},
        outputs=equal_outputs,
        rules=EQUAL_RULES,
        ranks=range(1, 7),
        many_outputs=True,
        incidental=("parts.thick", "parts.single"),
        never=("output.scalar", "params.above-127", "parts.unequal"),
        examples=(
            Example("Halves; the axis is the first input", 0, [1, 2, 3, 4], num_splits=2),
            Example("Columns, by a negative axis", -1, _MATRIX, num_splits=2),
            Example("Parts of size 1 keep their axis", 0, _MATRIX, num_splits=2),
        ),
    ),
    Spec(
        "SPLIT_V",
        inputs=(Input("input"), parameter("size_splits"), parameter("axis", "int32")),
        options={"num_splits": 0},
        outputs=sized_outputs,
        rules=SIZED_RULES,
        ranks=range(1, 7),
        many_outputs=True,
        incidental=("parts.thick", "parts.single"),
        implies={"split.rest.nothing": ("output.empty",)},
        never=("output.scalar", "params.above-2147483647"),
        examples=(
            Example("One column, then three", _MATRIX, [1, 3], 1, num_splits=2),
            Example("A size of -1 takes what is left", [1, 2, 3, 4, 5], [1, -1, 2], 0, num_splits=3),
            Example("A part may be empty", [1, 2], [0, 2], 0, num_splits=2),
        ),
    ),
]
