"""Similar slices, without one feature or with one rule broken."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from ....model.graph import Shape, Tensor
from ....oracle.call import Call
from ....oracle.notes import Notes
from ....oracle.operators.strided_slice import MASKS, Entry, bound, read_entries, walk_range
from ...mask import ELLIPSIS, NEW_AXIS, masks
from ...recipe import Axes, Rewrite, resized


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


def invalidate(call: Call) -> Iterator[Call]:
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
