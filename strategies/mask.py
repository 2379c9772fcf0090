"""How STRIDED_SLICE's five masks are drawn.

Random bits would seldom make a valid slice. So each entry is given a kind, and the masks are read off the entries.
"""

from collections.abc import Sequence

from ..oracle.operators.strided_slice import MASKS, Entry
from .factory import OperandFactory
from .source import Source

ELLIPSIS, NEW_AXIS = Entry(0, 0, 1, ellipsis=True), Entry(0, 0, 1, new_axis=True)


def masks(entries: Sequence[Entry]) -> dict[str, int]:
    found = [0] * len(MASKS)
    for i, entry in enumerate(entries):
        for j, bit in enumerate(entry[3:]):
            if bit:
                found[j] |= 1 << i
    return dict(zip(MASKS, found, strict=True))


def draw_masks(factory: OperandFactory, count: int) -> dict[str, int]:
    """The masks of so many entries, for a caller who chooses the numbers."""
    source = factory.source
    percent_shrunk = draw_percent_shrunk(source)
    entries = [
        Entry(0, 1, 1, shrink=True)
        if source.chance(percent_shrunk)
        else Entry(0, 0, 1, draw_bound_masked(source), draw_bound_masked(source))
        for _ in range(count)
    ]
    return masks(arranged(factory, entries, sloppy=False)[:count])


def draw_bound_masked(source: Source) -> bool:
    """`begin_mask` and `end_mask`: whether a bound that leaves nothing out is given by its bit."""
    return source.chance(40)


def draw_percent_shrunk(source: Source) -> int:
    """`shrink_axis_mask`: each axis's chance of being indexed. Most slices index none."""
    return source.in_proportion({0: 3, 25: 1, 60: 1})


def arranged(factory: OperandFactory, of_axes: Sequence[Entry], *, sloppy: bool) -> list[Entry]:
    """Takes one entry for each axis. Drops some, or replaces them with an ellipsis, and inserts new axes."""
    source, entries, rank = factory.source, list(of_axes), len(of_axes)
    layout = source.weighted({"full": 14, "short": 2 if rank else 0, "ellipsis": 4})
    if layout == "short":
        del entries[source.integer(1 if rank > 1 and not source.chance(15) else 0, rank - 1) :]
    elif layout == "ellipsis":
        start = source.integer(0, rank)
        entries[start : source.integer(start, rank)] = [_with_junk(source, ELLIPSIS) if sloppy else ELLIPSIS]
    new_axes = source.weighted({0: 40, 1: 7, 2: 2}) if rank < factory.scope.max_rank else 0
    if rank >= 4 and factory.rarely(4):
        new_axes = source.integer(9, 10) - len(entries)
    for _ in range(new_axes):
        entries.insert(source.integer(0, len(entries)), _with_junk(source, NEW_AXIS) if sloppy else NEW_AXIS)
    return entries


def draw_spare_bit(factory: OperandFactory, entries: Sequence[Entry]) -> dict[str, int]:
    """Rarely, one of the masks with a bit set beyond the last entry."""
    if not factory.rarely(5):
        return {}
    found = masks(entries)
    name = factory.source.pick([name for name in MASKS if name != "ellipsis_mask" or not found[name]])
    return {name: found[name] | 1 << len(entries) + factory.source.pick((0, 0, 1, 9))}


def _with_junk(source: Source, entry: Entry) -> Entry:
    """An ellipsis or new axis with something in the numbers and the masks that it ignores."""
    if source.chance(65):
        entry = entry._replace(
            begin=source.integer(-2, 3), end=source.integer(-2, 3), stride=source.pick((1, 0, -1, 2))
        )
    if source.chance(50):
        entry = entry._replace(**{source.pick(("begin_masked", "end_masked", "shrink", "new_axis")): True})
    return entry
