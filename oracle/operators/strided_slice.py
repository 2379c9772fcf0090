"""STRIDED_SLICE: Python's indexing, encoded as three vectors and five masks."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Literal, NamedTuple

from ...model.graph import Array, Shape
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity, parameter

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
read_masks = itemgetter(*MASKS)
HUGE = 2**30  # beyond this, adding a stride to an index can overflow 32 bits

RULES = (
    Meaning(
        "slice.range",
        "begin, end and strides are vectors of one length. An entry with no mask bit takes elements begin, "
        "begin + stride, ... of the next axis, up to but not including end: max(0, ceil((end - begin) / stride)).",
        {
            "stride.negative": "A range runs backwards.",
            "stride.negative.to-start": "A backward range ends before the first element.",
            "stride.above-1": "A range skips elements.",
            "stride.huge": "A stride's magnitude is 2^30 or more.",
            "end.zero": "A forward range ends at 0, and so is empty.",
            "bounds.crossed": "A range's end lies behind its begin.",
        },
    ),
    Meaning(
        "slice.wrap",
        "The size of the axis is added, once, to a negative begin or end.",
        {"begin.negative": "A begin is negative.", "end.negative": "An end is negative."},
    ),
    Meaning(
        "slice.clamp",
        "After wrapping, begin and end are clamped to [0, size] going forwards, and to [-1, size - 1] going "
        "backwards, where -1 is before the first element.",
        {"begin.clamped": "A begin lies outside the axis.", "end.clamped": "An end lies outside the axis."},
    ),
    Meaning(
        "slice.masked",
        "A begin_mask or end_mask bit replaces that bound by the farthest one in the stride's direction.",
        {"begin.masked": "A range has its begin_mask bit.", "end.masked": "A range has its end_mask bit."},
    ),
    Meaning(
        "slice.ellipsis",
        "An ellipsis stands for the axes that the other entries leave over, possibly none.",
        {
            "ellipsis": "An entry is an ellipsis.",
            "ellipsis.covers-nothing": "The other entries leave no axis for the ellipsis.",
            "ellipsis.covers-several": "The ellipsis stands for two axes or more.",
        },
    ),
    Meaning(
        "slice.new-axis",
        "A new_axis_mask bit inserts an axis of size 1, and uses up no input axis.",
        {"new-axis": "An entry is a new axis."},
    ),
    Meaning(
        "slice.shrink",
        "A shrink_axis_mask bit takes the one element at begin, and drops the axis.",
        {"shrink": "An entry is a single index."},
    ),
    Meaning(
        "slice.remaining-axes",
        "Without an ellipsis, the axes after the last entry are taken whole.",
        {"entries.short": "Axes remain after the last entry.", "entries.none": "The vectors are empty."},
    ),
    Meaning(
        "slice.precedence",
        "Mask bit i belongs to entry i. Ellipsis goes before new axis, and that before shrink. Whatever an entry's "
        "kind has no use for is ignored, and so are the bits beyond the last entry.",
        {
            "entries.many": "There are more than 8 entries, so the masks need more than a byte.",
            "ignored.values": "An ellipsis, new axis or index holds other values than the converter writes.",
            "ignored.bits": "An ellipsis, new axis or index has a second mask bit.",
            "ignored.extra-bits": "A mask has a bit beyond the last entry.",
            "ignored.extra-bits.new-axis": "That mask is new_axis_mask.",
            "ignored.extra-bits.ellipsis": "That mask is ellipsis_mask.",
            "ignored.extra-bits.shrink": "That mask is shrink_axis_mask.",
        },
    ),
    Meaning(
        "slice.offset",
        "With offset, end is the signed distance from the wrapped and clamped begin.",
        {"offset": "The offset option is set."},
    ),
    *SHAPE_RULES,
    Validity("slice.same-index-type", "begin, end and strides have one dtype."),
    Validity("slice.stride-nonzero", "A range's stride is not 0."),
    Validity("slice.one-ellipsis", "At most one entry is an ellipsis."),
    Validity("slice.enough-axes", "There are no more ranges and indices than input axes."),
    Validity("slice.shrink-in-range", "A single index is in [-size, size)."),
    Validity("slice.shrink-forwards", "A single index has a positive stride."),
    Gap(
        "slice.shrink-masked",
        "A single index, other than the first, with its begin_mask bit. TensorFlow takes the element at begin; "
        "LiteRT, TFLite Micro and onert take the first.",
    ),
    Gap(
        "slice.offset-incoherent",
        "offset with an ellipsis, a new axis, an end_mask bit, fewer entries than axes, or begin + end outside "
        "[0, size]. TensorFlow has no offset, and there LiteRT's output shape disagrees with what its kernel writes.",
    ),
    Gap(
        "slice.extra-ellipsis",
        "A second ellipsis_mask bit beyond the last entry. TensorFlow ignores one such bit alone, but refuses two.",
    ),
)


class Entry(NamedTuple):
    begin: int
    end: int
    stride: int
    # One bit of each mask, in the order of MASKS.
    begin_masked: bool = False
    end_masked: bool = False
    ellipsis: bool = False
    new_axis: bool = False
    shrink: bool = False

    @property
    def kind(self) -> Literal["ellipsis", "new-axis", "shrink", "range"]:
        return "ellipsis" if self.ellipsis else "new-axis" if self.new_axis else "shrink" if self.shrink else "range"


class Walk(NamedTuple):
    """The indices first, first + step, ... on one input axis. `length` is never negative; all lie inside the axis."""

    first: int
    step: int
    length: int


def read_entries(call: Call) -> list[Entry]:
    _, begin, end, strides = call.operands
    a, b, c, d, e = read_masks(call.options)
    return [
        Entry._make((*values, a >> i & 1, b >> i & 1, c >> i & 1, d >> i & 1, e >> i & 1))
        for i, values in enumerate(zip(begin.numbers(), end.numbers(), strides.numbers(), strict=True))
    ]


def bound(name: str, value: int, masked: bool, size: int, stride: int, notes: Notes) -> int:
    low, high = (0, size) if stride > 0 else (-1, size - 1)
    if masked:
        notes.feature(name + ".masked")
        return low if (name == "begin") == (stride > 0) else high
    if value < 0:
        notes.feature(name + ".negative")
        value += size
    if low <= value <= high:
        return value
    notes.feature(name + ".clamped")
    return low if value < low else high


def walk_range(entry: Entry, size: int, offset: bool, notes: Notes) -> Walk:
    stride = entry.stride
    if stride == 0:
        notes.stop("slice.stride-nonzero", "a stride is 0")
    begin = bound("begin", entry.begin, entry.begin_masked, size, stride, notes)
    end = begin + entry.end if offset else entry.end
    if offset and (entry.end_masked or not 0 <= end <= size):
        notes.unspecified("slice.offset-incoherent")
    notes.feature("end.zero", end == 0 and stride > 0 and not entry.end_masked)
    end = bound("end", end, entry.end_masked, size, stride, notes)
    notes.feature("bounds.crossed", (end - begin) * stride < 0)
    if stride != 1:
        notes.feature("stride.negative", stride < 0)
        notes.feature("stride.negative.to-start", stride < 0 and end == -1 < begin)
        notes.feature("stride.above-1", stride != -1)
        notes.feature("stride.huge", abs(stride) >= HUGE)
    return Walk(begin, stride, max(0, -((begin - end) // stride)))


def walk_index(entry: Entry, size: int, notes: Notes) -> Walk:
    if entry.stride <= 0:
        notes.invalid("slice.shrink-forwards", f"the stride of index {entry.begin} is {entry.stride}")
    if entry.begin_masked and entry.begin not in (0, -size):
        notes.unspecified("slice.shrink-masked")
    elif not -size <= entry.begin < size:
        notes.invalid("slice.shrink-in-range", f"index {entry.begin} is outside an axis of size {size}")
    notes.feature("begin.negative", entry.begin < 0)
    notes.feature("ignored.values", (entry.end, entry.stride) != (entry.begin + 1, 1))
    notes.feature("ignored.bits", entry.begin_masked or entry.end_masked)
    return Walk(entry.begin + size if entry.begin < 0 else entry.begin, 1, 1)


def check_vectors(call: Call, notes: Notes) -> None:
    _, begin, end, strides = call.operands
    check_shape(begin, "begin", None, notes)
    check_shape(end, "end", begin.shape, notes)
    check_shape(strides, "strides", begin.shape, notes)
    if not begin.value.dtype == end.value.dtype == strides.value.dtype and not notes.breaches:
        notes.invalid("slice.same-index-type", f"they are {begin.dtype}, {end.dtype} and {strides.dtype}")
    count = len(begin.value)
    for mask in MASKS:
        if call.options[mask] >> count:
            notes.feature("ignored.extra-bits")
            notes.feature("ignored.extra-bits.ellipsis", mask == "ellipsis_mask")
            notes.feature("ignored.extra-bits.new-axis", mask == "new_axis_mask")
            notes.feature("ignored.extra-bits.shrink", mask == "shrink_axis_mask")


def count_spare_axes(call: Call, kinds: Sequence[str], notes: Notes) -> int:
    """The axes that no range or index uses up."""
    rank, ellipses = call.operands[0].rank, kinds.count("ellipsis")
    spare = rank - kinds.count("range") - kinds.count("shrink")
    if ellipses > 1:
        notes.stop("slice.one-ellipsis", f"{ellipses} entries are ellipses")
    if spare < 0:
        notes.stop("slice.enough-axes", f"there are {rank - spare} ranges and indices for {rank} axes")
    if (call.options["ellipsis_mask"] & 0xFFFFFFFF).bit_count() > 1:
        notes.unspecified("slice.extra-ellipsis")
    notes.features += ["entries.many"] * (len(kinds) - 8)
    if ellipses:
        notes.feature("ellipsis.covers-nothing", spare == 0)
        notes.feature("ellipsis.covers-several", spare > 1)
    else:
        notes.feature("entries.short", spare)
        notes.feature("entries.none", not kinds)
    if call.options["offset"]:
        notes.feature("offset")
        extra_bits = any(call.options[mask] >> len(kinds) for mask in MASKS)
        if ellipses or spare or extra_bits or "new-axis" in kinds:
            notes.unspecified("slice.offset-incoherent")
    return spare


def outputs(call: Call, notes: Notes) -> list[Output]:
    check_vectors(call, notes)
    sizes, entries = call.operands[0].shape, read_entries(call)
    kinds = [entry.kind for entry in entries]
    spare = count_spare_axes(call, kinds, notes)
    shape: list[int] = []
    walks: list[tuple[Walk, int | None]] = []  # for each input axis, with the output axis that it becomes

    def keep(walk: Walk) -> None:
        walks.append((walk, len(shape)))
        shape.append(walk.length)

    def keep_whole(rest: Shape) -> None:
        for size in rest:
            keep(Walk(0, 1, size))

    for entry, kind in zip(entries, kinds, strict=True):
        if kind == "range":
            keep(walk_range(entry, sizes[len(walks)], call.options["offset"], notes))
            continue
        notes.feature(kind)
        if kind == "shrink":
            walks.append((walk_index(entry, sizes[len(walks)], notes), None))
            continue
        notes.feature("ignored.values", entry[:3] != (0, 0, 1))
        notes.feature("ignored.bits", sum(entry[3:]) > 1)
        if kind == "ellipsis":
            keep_whole(sizes[len(walks) : len(walks) + spare])
        else:
            shape.append(1)
    keep_whole(sizes[len(walks) :])

    def source(at: Sequence[Array]) -> Array:
        return call.element(0, [w.first if axis is None else w.first + w.step * at[axis] for w, axis in walks])

    return [Output(tuple(shape), source)]


def notation(call: Call) -> str:
    def text(entry: Entry) -> str:
        if entry.kind != "range":
            return {"ellipsis": "...", "new-axis": "None", "shrink": str(entry.begin)}[entry.kind]
        begin = "" if entry.begin_masked else str(entry.begin)
        end = "" if entry.end_masked else f"begin{entry.end:+}" if call.options["offset"] else str(entry.end)
        return f"{begin}:{end}" + (f":{entry.stride}" if entry.stride != 1 else "")

    return f"[{', '.join(map(text, read_entries(call))) or '()'}]"


_INDEX_TYPES = ("int32", "int64", "int16")
_MATRIX = [[1, 2, 3], [4, 5, 6]]
SPECS = [
    Spec(
        "STRIDED_SLICE",
        inputs=(Input("input"), *(parameter(name, *_INDEX_TYPES) for name in ("begin", "end", "strides"))),
        options=dict.fromkeys(MASKS, 0) | {"offset": False},
        outputs=outputs,
        rules=RULES,
        notation=notation,
        implies={
            "stride.huge": ("stride.above-1", "params.above-32767"),
            "end.zero": ("output.empty",),
            "bounds.crossed": ("output.empty",),
        },
        incidental=("ellipsis.covers-several", "bounds.crossed"),
        examples=(
            Example("Bounds past the end are clamped", [1, 2, 3, 4], [1], [99], [2]),
            Example("Going backwards, an end of -1 wraps to the last element", [1, 2, 3], [2], [-1], [-1]),
            Example("So reaching the first element takes a mask, or a clamp", [1, 2, 3], [2], [-9], [-1]),
            Example("An ellipsis may cover nothing", [1, 2, 3], [0, 1], [0, 0], [1, 1], ellipsis_mask=1, end_mask=2),
            Example("An index drops its axis; later axes stay whole", _MATRIX, [-1], [0], [1], shrink_axis_mask=1),
            Example("A new axis uses up no input axis", [1, 2, 3], [0, 0], [0, 2], [1, 1], new_axis_mask=1),
            Example("With offset, end is a distance", [1, 2, 3, 4], [1], [2], [1], offset=True),
        ),
    )
]
