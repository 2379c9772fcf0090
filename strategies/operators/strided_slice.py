"""STRIDED_SLICE. Uniform bounds would leave most results empty, so the elements are chosen first, then spelled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from ...model.graph import Shape, Tensor
from ...oracle.call import Call, Operand
from ...oracle.notes import Notes
from ...oracle.operators.strided_slice import MASKS, Entry, bound, read_entries, walk_range
from ..maker import Maker
from ..recipe import Axes, Box, Recipe, Rewrite, floats, integers, resized
from ..source import Source

ELLIPSIS, NEW_AXIS = Entry(0, 0, 1, ellipsis=True), Entry(0, 0, 1, new_axis=True)


def masks(entries: Sequence[Entry]) -> dict[str, int]:
    found = [0] * len(MASKS)
    for i, entry in enumerate(entries):
        for j, bit in enumerate(entry[3:]):
            if bit:
                found[j] |= 1 << i
    return dict(zip(MASKS, found, strict=True))


def strided_slice(maker: Maker, x: Operand, entries: Sequence[Entry], offset: bool = False) -> Call:
    vectors = [[entry[column] for entry in entries] for column in range(3)]
    low, high = maker.index_range
    dtype = None if all(low <= number <= high for vector in vectors for number in vector) else "int32"
    operands = (x, *(maker.parameter(vector, dtype) for vector in vectors))
    return Call("STRIDED_SLICE", operands, masks(entries) | {"offset": offset})


# Drawing


def draw_masks(source: Source, count: int) -> dict[str, int]:
    ranges = [Entry(0, 0, 1, *bits) for bits in product((False, True), repeat=2)]
    entries = [source.pick((*ranges, Entry(0, 1, 1, shrink=True), NEW_AXIS)) for _ in range(count)]
    if count and source.chance(25):
        entries[source.below(count)] = ELLIPSIS
    return masks(entries)


def far(maker: Maker, edge: int, sign: int) -> int:
    """A number at or past `edge`, up to the type's extreme, by way of those that wrap in narrower types."""
    if not maker.rarely(40):
        return edge + sign * maker.source.below(3)
    low, high = maker.index_range
    beyond = (high, high, high + 1, high - 1, 128, 256, 257, 32768, 65536, 65537, 2**31, 2**32, 2**32 + 1)
    return max(low, min(high, sign * max(abs(edge), maker.source.pick(beyond))))


def draw_stride(maker: Maker, size: int, percent_odd: int) -> int:
    source = maker.source
    if not source.chance(percent_odd):
        return 1
    sign = -1 if source.chance(50) else 1
    if maker.rarely(14):
        return far(maker, sign * max(size, 2), sign)
    return sign * source.weighted({1: 8 if sign < 0 else 0, 2: 6, 3: 3, source.integer(4, max(size, 4)): 1})


def spell(maker: Maker, position: int, size: int, stride: int, is_end: bool) -> tuple[int, bool]:
    """A bound, and its mask bit, that come to this position."""
    source = maker.source
    low, high = (0, size) if stride > 0 else (-1, size - 1)
    if position == (high if is_end == (stride > 0) else low) and source.chance(40):
        return (source.integer(-size - 1, size + 1) if source.chance(50) else 0), True
    if position == high and source.chance(35):
        return far(maker, high + 1, 1), False
    if position == low and source.chance(35 if low == 0 else 60):
        return far(maker, low - size - 1, -1), False
    return (position - size if position < 0 or (position < size and source.chance(30)) else position), False


def draw_range(maker: Maker, size: int, percent_odd: int, percent_cut: int, empty: bool, offset: bool) -> Entry:
    source, stride = maker.source, draw_stride(maker, size, percent_odd)
    step = abs(stride)
    # Chosen going forwards, then mirrored.
    if empty or not size:
        begin = source.integer(0, size) if source.chance(60) else 0
        end = source.pick((begin, 0, source.integer(0, begin)))
    else:
        begin = source.below(size) if source.chance(percent_cut) else 0
        end = source.integer(begin + 1, size) if source.chance(percent_cut) else size
        if step > 1 and source.chance(30):
            end = begin + (end - begin - 1) // step * step + 1
    if stride < 0:
        begin, end = size - 1 - begin, size - 1 - end
    first, begin_masked = spell(maker, begin, size, stride, is_end=False)
    if offset:
        return Entry(first, max(end, 0) - begin, stride, begin_masked)
    last, end_masked = spell(maker, end, size, stride, is_end=True)
    return Entry(first, last, stride, begin_masked, end_masked)


def draw_index(maker: Maker, size: int, sloppy: bool) -> Entry:
    source = maker.source
    index = source.pick((0, size - 1, source.below(size))) - (size if source.chance(40) else 0)
    if not sloppy:
        return Entry(index, index + 1, 1, shrink=True)
    masked = index in (0, -size) and source.chance(30)
    return Entry(index, source.integer(-2, size + 1), source.pick((1, 1, 2)), masked, source.chance(40), shrink=True)


def with_junk(maker: Maker, entry: Entry) -> Entry:
    """An ellipsis or new axis with something in the fields that it ignores."""
    source = maker.source
    if source.chance(65):
        entry = entry._replace(
            begin=source.integer(-2, 3), end=source.integer(-2, 3), stride=source.pick((1, 0, -1, 2))
        )
    if source.chance(50):
        entry = entry._replace(**{source.pick(("begin_masked", "end_masked", "shrink", "new_axis")): True})
    return entry


def draw(maker: Maker, x: Operand) -> Call:
    source, rank = maker.source, x.rank
    offset, sloppy = source.chance(7), maker.rarely(14)
    # Whole calls lean one way, so that fast paths for plain slices are reached at high ranks too.
    percent_odd, percent_shrunk = source.pick((0, 30, 30, 70)), source.pick((0, 0, 0, 25, 60))
    percent_cut = source.pick((55, 55, 55, 55, 20, 0))  # of the bounds that leave something out
    empty_axis = source.below(rank) if rank and source.chance(3 if maker.scope.modest else 13) else None
    entries = [
        draw_index(maker, size, sloppy)
        if size and source.chance(percent_shrunk)
        else draw_range(maker, size, percent_odd, percent_cut, axis == empty_axis, offset)
        for axis, size in enumerate(x.shape)
    ]
    if offset:
        return strided_slice(maker, x, entries, offset=True)
    layout = source.weighted({"full": 14, "short": 2 if rank else 0, "ellipsis": 4})
    if layout == "short":
        del entries[source.integer(1 if rank > 1 and not source.chance(15) else 0, rank - 1) :]
    elif layout == "ellipsis":
        start = source.integer(0, rank)
        entries[start : source.integer(start, rank)] = [with_junk(maker, ELLIPSIS) if sloppy else ELLIPSIS]
    new_axes = source.weighted({0: 40, 1: 7, 2: 2}) if rank < maker.scope.max_rank else 0
    if rank >= 4 and maker.rarely(4):
        new_axes = source.integer(9, 10) - len(entries)
    for _ in range(new_axes):
        entries.insert(source.integer(0, len(entries)), with_junk(maker, NEW_AXIS) if sloppy else NEW_AXIS)
    call = strided_slice(maker, x, entries)
    if maker.rarely(5):
        mask = source.pick([name for name in MASKS if name != "ellipsis_mask" or layout != "ellipsis"])
        call = call.with_options(**{mask: call.options[mask] | 1 << len(entries) + source.pick((0, 0, 1, 9))})
    return call


# Rewriting


def rebuilt(call: Call, entries: Sequence[Entry], extra_bits: bool = True) -> Iterator[Call]:
    """The call with other entries; nothing if its index type cannot hold them."""
    old, options = len(call.operands[1].value), {**call.options, **masks(entries)}
    for mask in MASKS if extra_bits else ():
        options[mask] |= call.options[mask] >> old << len(entries)
    try:
        vectors = [call.operands[1 + column].holding([entry[column] for entry in entries]) for column in range(3)]
    except OverflowError:
        return
    yield Call(call.op, (call.operands[0], *vectors), options)


def spans(call: Call) -> list[tuple[Entry, range]]:
    """Each entry with the input axes that it covers."""
    entries = read_entries(call)
    spare = call.operands[0].rank - sum(entry.kind in ("range", "shrink") for entry in entries)
    found, axis = [], 0
    for entry in entries:
        covered = {"ellipsis": spare, "new-axis": 0}.get(entry.kind, 1)
        found.append((entry, range(axis, axis + covered)))
        axis += covered
    return found


def whole(size: int) -> Entry:
    return Entry(0, size, 1) if size else Entry(0, 1, 1)


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    old, offset = call.operands[0].shape, call.options["offset"]
    entries: list[Entry] = []
    for entry, covered in spans(call):
        if entry.kind in ("range", "shrink"):
            if covered[0] not in axes:
                continue
            axis = axes.index(covered[0])
            if axis and axes[axis - 1] is None:
                entries.append(whole(shape[axis - 1]))
            entry = fitted(entry, old[covered[0]], shape[axis], offset)
        entries.append(entry)
    if (
        axes
        and axes[-1] is None
        and not any(e.ellipsis for e in entries)
        and sum(len(c) for _, c in spans(call)) == len(old)
    ):
        entries.append(whole(shape[-1]))
    return next(rebuilt(call.with_operand(0, resized(call.operands[0], shape)), entries), None)


def fitted(entry: Entry, old: int, size: int, offset: bool) -> Entry:
    """An entry for an axis that has shrunk: what lay inside the old axis stays inside the new."""
    if size >= old:
        return entry
    if entry.kind == "shrink":
        index = max(-size, min(entry.begin, size - 1))
        return entry._replace(begin=index, end=entry.end + index - entry.begin)
    before = walk_range(entry, old, offset, Notes()).length

    def inside(value: int, margin: int) -> int:
        return max(-size, min(value, size - margin)) if -old <= value <= old else value

    forwards = entry.stride > 0
    begin = inside(entry.begin, 1 if before or not forwards else 0)
    if offset:
        return entry._replace(begin=begin, end=max(-1, min(entry.end, 1)))
    other = entry._replace(begin=begin, end=inside(entry.end, 0 if forwards else 2))
    if before and not walk_range(other, size, False, Notes()).length and size > 1:
        return other._replace(end=size if forwards else 0)
    return other


def entrywise(rewrite: Callable[[Entry, int], Iterable[Entry]], kind: str = "range") -> Rewrite:
    """Apply a rewrite of one entry, given its axis's size, to each entry of a kind in turn."""

    def apply(call: Call) -> Iterator[Call]:
        entries = read_entries(call)
        for i, (entry, covered) in enumerate(spans(call)):
            if entry.kind == kind:
                for other in rewrite(entry, call.operands[0].shape[covered[0]]):
                    if other != entry:
                        yield from rebuilt(call, [*entries[:i], other, *entries[i + 1 :]])

    return apply


def plain_bounds(entry: Entry, size: int) -> tuple[int, int]:
    begin = bound("begin", entry.begin, entry.begin_masked, size, entry.stride, Notes())
    return begin, bound("end", entry.end, entry.end_masked, size, entry.stride, Notes())


def spelled_begin(entry: Entry, size: int) -> Iterator[Entry]:
    yield entry._replace(begin=max(plain_bounds(entry, size)[0], 0), begin_masked=False)
    yield entry._replace(begin=0 if entry.begin_masked else max(-size - 2, min(entry.begin, size + 1)))


def spelled_end(entry: Entry, size: int) -> Iterator[Entry]:
    end = plain_bounds(entry, size)[1]
    for other in (end if end >= 0 else -size - 1, max(end, 1), 0):
        yield entry._replace(end=other, end_masked=False)
    yield entry._replace(end=0 if entry.end_masked else max(-size - 2, min(entry.end, size + 1)))
    if end < 0:
        yield entry._replace(end=0, end_masked=True)


def plainer_stride(entry: Entry, size: int) -> Iterator[Entry]:
    begin, end = plain_bounds(entry, size)
    sign = 1 if entry.stride > 0 else -1
    if abs(entry.stride) > 1:
        yield from (entry._replace(stride=sign * step) for step in (2, 1))
    if sign < 0:
        yield entry._replace(end=max(end, 0), end_masked=False)
        yield Entry(end + 1, begin + 1, -max(entry.stride, -32767))
        yield Entry(entry.end, entry.begin, 1, entry.end_masked, entry.begin_masked)


def plain_ranges(entry: Entry, size: int) -> Iterator[Entry]:
    forwards = entry.stride > 0
    yield entry._replace(begin=0 if forwards else size - 1, end=size if forwards else 0)
    yield from (whole(size), Entry(0, 1, 1), Entry(1, size, 1))


def plainer_index(entry: Entry, size: int) -> Iterator[Entry]:
    yield Entry(entry.begin, entry.begin + 1, 1, shrink=True)
    for index in (entry.begin % size, 0, -1, 1):
        yield entry._replace(begin=index, end=entry.end + index - entry.begin)
    yield Entry(entry.begin % size, entry.begin % size + 1, 1)


def without_ellipsis(call: Call) -> Iterator[Call]:
    shape, found = call.operands[0].shape, spans(call)
    entries = [entry for entry, _ in found]
    for i, (entry, covered) in enumerate(found):
        if entry.ellipsis:
            yield from rebuilt(call, [*entries[:i], *(whole(shape[axis]) for axis in covered), *entries[i + 1 :]])
            if not covered and i + 1 < len(entries):  # let it cover the next entry's axis
                yield from rebuilt(call, [*entries[: i + 1], *entries[i + 2 :]])


def without_new_axis(call: Call) -> Iterator[Call]:
    entries = read_entries(call)
    if len(others := [entry for entry in entries if entry.kind != "new-axis"]) < len(entries) - 1:
        yield from rebuilt(call, others)
    for i, entry in enumerate(entries):
        if entry.kind == "new-axis":
            yield from rebuilt(call, entries[:i] + entries[i + 1 :])
            yield from rebuilt(call, [*entries[:i], Entry(0, 1, 1), *entries[i + 1 :]])


def all_entries(call: Call) -> Iterator[Call]:
    covered = sum(len(axes) for _, axes in spans(call))
    rest = [whole(size) for size in call.operands[0].shape[covered:]]
    for count in dict.fromkeys((len(rest), 1)):
        yield from rebuilt(call, read_entries(call) + rest[:count])


def without_ignored(call: Call) -> Iterator[Call]:
    entries = read_entries(call)
    yield from rebuilt(call, entries, extra_bits=False)
    for i, entry in enumerate(entries):
        index = Entry(entry.begin, entry.begin + 1, 1, shrink=True)
        clean = {"ellipsis": ELLIPSIS, "new-axis": NEW_AXIS, "shrink": index}.get(entry.kind, entry)
        for other in (clean, Entry(*clean[:3], *entry[3:]), Entry(*entry[:3], *clean[3:])):
            if other != entry:
                yield from rebuilt(call, [*entries[:i], other, *entries[i + 1 :]])


def without_offset(call: Call) -> Iterator[Call]:
    if call.options["offset"]:
        entries = [
            e._replace(end=plain_bounds(e, call.operands[0].shape[axes[0]])[0] + e.end) if e.kind == "range" else e
            for e, axes in spans(call)
        ]
        yield from rebuilt(call.with_options(offset=False), entries)


def spoil(call: Call) -> Iterator[Call]:
    entries, shape = read_entries(call), call.operands[0].shape
    yield from rebuilt(call, [*entries, *[Entry(0, 1, 1)] * (len(shape) + 1 - len(entries))])
    yield from rebuilt(call, [ELLIPSIS, *entries[1:], ELLIPSIS])
    x = call.operands[0]
    for twice in rebuilt(call, [whole(size)._replace(ellipsis=axis < 2) for axis, size in enumerate(shape)]):
        yield replace(twice, declared=(Tensor(x.dtype, shape, x.quantization),))
    yield call.with_options(offset=True)
    yield call.with_options(ellipsis_mask=1 | 1 << len(entries))
    yield call.with_operand(3, call.operands[3]._replace(value=call.operands[3].value.astype("int64")))
    for size in shape[:1]:
        last = size - 1
        for first in ((size, size + 1, 1), (-size - 1, -size, 1), (last, last - 1, -1), (last, size, 1, True)):
            yield from rebuilt(call, [Entry(*first)._replace(shrink=True), *entries[1:]])


# Enumerating

_BITS = list(product((0, 1), repeat=len(MASKS)))
_BOUNDS = [integers([bound]) for bound in range(-8, 9)]


def mask_box(count: int, shapes: list[Shape]) -> Box:
    vectors = [integers(values[:count]) for values in ([1, 0, 1], [2, 2, 3], [1, 1, 1])]
    return Box(
        f"every combination of the five masks over {count} entries, at ranks 0 to {len(shapes[-1])}",
        ([floats(shape) for shape in shapes], *[range(2**count)] * len(MASKS)),
        lambda x, *bits: Call("STRIDED_SLICE", (x, *vectors), dict(zip(MASKS, bits, strict=True), offset=False)),
    )


_SHAPES: list[Shape] = [(), (3,), (3, 4), (3, 4, 4), (3, 4, 4, 3)]
BOXES = (
    Box(
        "one axis of size 0 to 6, begin and end from -8 to 8, strides from -8 to 8, under all masks",
        (
            [floats((size,)) for size in range(7)],
            [dict(zip(MASKS, bits, strict=True), offset=False) for bits in _BITS],
            [integers([stride]) for stride in range(-8, 9)],
            _BOUNDS,
            _BOUNDS,
        ),
        lambda x, options, stride, begin, end: Call("STRIDED_SLICE", (x, begin, end, stride), options),
    ),
    mask_box(2, _SHAPES),
    mask_box(3, _SHAPES),
)

RECIPES = [
    Recipe(
        "STRIDED_SLICE",
        draw,
        reshape,
        BOXES,
        rewrites={
            "offset": without_offset,
            "ignored.": without_ignored,
            "ellipsis": without_ellipsis,
            "new-axis": without_new_axis,
            "rank.above": without_new_axis,
            "entries.": all_entries,
            "shrink": entrywise(plainer_index, "shrink"),
            "output.empty": entrywise(plain_ranges),
            "stride.": entrywise(plainer_stride),
            "begin.": entrywise(spelled_begin),
            "end.": entrywise(spelled_end),
        },
        spoil=spoil,
        default_cases=3000,
    )
]
