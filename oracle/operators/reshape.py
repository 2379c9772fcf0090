"""RESHAPE: the same elements in the same order, in another shape."""

from math import prod

from ...model import LimitError
from ...model.graph import Shape
from ...model.limits import MAX_RANK
from ..call import Call
from ..index_map import Output, in_order
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity, parameter

RULES = (
    Meaning(
        "reshape.result",
        "The output holds the input's elements in row-major order, with the sizes in the vector shape. "
        "A size of 0 is a real size; it does not copy the input's.",
        {"reshape.same": "The output's shape is the input's.", "reshape.zero": "A size is given as 0."},
    ),
    Meaning(
        "reshape.infer",
        "A size of -1 is the number of elements divided by the other sizes. If one of those is 0, the zeros of "
        "both shapes are left out of that division, and it is rounded down.",
        {
            "reshape.inferred": "A size is given as -1.",
            "reshape.inferred.not-first": "The -1 is not the first size.",
            "reshape.inferred.beside-zero": "Another size is 0.",
        },
    ),
    Meaning(
        "reshape.new-shape",
        "The option new_shape gives the sizes if the shape input is absent or is not a vector, and is ignored "
        "otherwise. There, [0] stands for a scalar when the input has one element.",
        {
            "reshape.by-option": "new_shape gives the sizes.",
            "reshape.by-option.idle-input": "There is a shape input, but it is not a vector.",
            "reshape.by-option.zero-as-scalar": "new_shape is [0], for a scalar.",
            "reshape.idle-option": "The shape input gives the sizes, but new_shape holds some too.",
            "reshape.idle-option.differs": "The two differ.",
        },
    ),
    Validity("reshape.sizes", "No size is below -1."),
    Validity("reshape.one-inferred", "At most one size is -1."),
    Validity("reshape.count", "The output has as many elements as the input."),
    Gap(
        "reshape.no-sizes",
        "Neither a vector input nor new_shape gives sizes. LiteRT takes that for a scalar, TensorFlow reads a "
        "scalar shape input as one size, and a runtime with static shapes can go by the declared output.",
    ),
    Gap(
        "reshape.zero-or-scalar",
        "The sizes come from a new_shape of [0], and the input is empty. To TensorFlow that is an empty vector; "
        "LiteRT always reads it as a scalar, and refuses.",
    ),
)


def read_sizes(call: Call, notes: Notes) -> list[int]:
    data, *inputs = call.operands
    option = call.options["new_shape"]
    if inputs and inputs[0].rank == 1:
        sizes: list[int] = inputs[0].numbers()
        notes.feature("reshape.idle-option", option)
        notes.feature("reshape.idle-option.differs", option and list(option) != sizes)
        return sizes
    if not option and (option is None or data.value.size != 1):
        notes.unspecified("reshape.no-sizes")
        return list(call.declared[0].shape if call.declared else data.shape)
    notes.feature("reshape.by-option")
    notes.feature("reshape.by-option.idle-input", inputs)
    if list(option) == [0] and data.value.size == 1:
        notes.feature("reshape.by-option.zero-as-scalar")
        return []
    if list(option) == [0] and data.value.size == 0:
        notes.unspecified("reshape.zero-or-scalar")
    return list(option)


def inferred_size(old: Shape, others: list[int]) -> int:
    count = prod(size for size in old if size or 0 not in others)
    return count // prod(size for size in others if size)


def outputs(call: Call, notes: Notes) -> list[Output]:
    old, sizes = call.operands[0].shape, read_sizes(call, notes)
    if len(sizes) > MAX_RANK:  # before their product, which could take very long
        raise LimitError(f"the output of RESHAPE has rank {len(sizes)}; the limit is {MAX_RANK}")
    if min(sizes, default=0) < -1:
        notes.stop("reshape.sizes", f"a size is {min(sizes)}")
    if sizes.count(-1) > 1:
        notes.invalid("reshape.one-inferred", f"{sizes.count(-1)} sizes are -1")
    notes.features += ["reshape.zero"] * sizes.count(0)
    if -1 in sizes:
        position = sizes.index(-1)
        notes.feature("reshape.inferred")
        notes.feature("reshape.inferred.not-first", position)
        notes.feature("reshape.inferred.beside-zero", 0 in sizes)
        sizes = [abs(size) for size in sizes]
        sizes[position] = inferred_size(old, sizes)
    if prod(sizes) != prod(old) and not notes.gaps:
        notes.invalid("reshape.count", f"the input has {prod(old)} element(s), which do not fill {sizes} exactly")
    notes.feature("reshape.same", tuple(sizes) == old)
    return [in_order(tuple(sizes))]


_MATRIX = [[1, 2, 3], [4, 5, 6]]
SPECS = [
    Spec(
        "RESHAPE",
        inputs=(Input("input"), parameter("shape", optional=True)),
        options={"new_shape": None},
        outputs=outputs,
        rules=RULES,
        implies={"reshape.zero": ("output.empty", "input.empty"), "reshape.inferred.beside-zero": ("reshape.zero",)},
        incidental=("reshape.inferred.not-first", "reshape.same"),
        never=("params.above-2147483647",),
        examples=(
            Example("The order of the elements stays", _MATRIX, [3, 2]),
            Example("A size of -1 takes what is left", _MATRIX, [1, -1]),
            Example("Without a shape input, the option counts", _MATRIX, new_shape=(6,)),
            Example("Beside a 0, the -1 is inferred from the sizes that are not 0", [[], []], [0, -1]),
        ),
    )
]
