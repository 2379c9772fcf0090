"""Random bounds would leave most results empty. So the elements are chosen first, and then bounds for them."""

from collections.abc import Sequence

from ....oracle.call import Call, Operand
from ....oracle.operators.strided_slice import Entry
from ...factory import OperandFactory
from ...mask import arranged, draw_bound_masked, draw_percent_shrunk, draw_spare_bit, masks


def strided_slice(factory: OperandFactory, x: Operand, entries: Sequence[Entry], offset: bool = False) -> Call:
    vectors = [[entry[column] for entry in entries] for column in range(3)]
    low, high = factory.index_range
    dtype = None if all(low <= number <= high for vector in vectors for number in vector) else "int32"
    operands = (x, *(factory.parameter(vector, dtype) for vector in vectors))
    return Call("STRIDED_SLICE", operands, masks(entries) | {"offset": offset})


def far(factory: OperandFactory, edge: int, sign: int) -> int:
    """A number at or past `edge`: close to it, or one that wraps in a narrower type, or the type's extreme."""
    if not factory.rarely(40):
        return edge + sign * factory.source.below(3)
    low, high = factory.index_range
    beyond = (high, high, high + 1, high - 1, 128, 256, 257, 32768, 65536, 65537, 2**31, 2**32, 2**32 + 1)
    number = max(low, min(high, sign * factory.source.pick(beyond)))
    return max(edge, number) if sign > 0 else min(edge, number)


def draw_stride(factory: OperandFactory, size: int, percent_strided: int) -> int:
    source = factory.source
    if not source.chance(percent_strided):
        return 1
    sign = -1 if source.chance(50) else 1
    if factory.rarely(14):
        return far(factory, sign * max(size, 2), sign)
    step = source.weighted({1: 8 if sign < 0 else 0, 2: 6, 3: 3, 4: 1})
    return sign * (step if step < 4 else source.integer(4, max(size, 4)))


def spell(factory: OperandFactory, position: int, size: int, stride: int, is_end: bool) -> tuple[int, bool]:
    """A bound and a mask bit that resolve to this position."""
    source = factory.source
    low, high = (0, size) if stride > 0 else (-1, size - 1)
    if position == (high if is_end == (stride > 0) else low) and draw_bound_masked(source):
        return (source.integer(-size - 1, size + 1) if source.chance(50) else 0), True
    if position == high and source.chance(35):
        return far(factory, high + 1, 1), False
    if position == low and source.chance(35 if low == 0 else 60):
        return far(factory, low - size - 1, -1), False
    return (position - size if position < 0 or (position < size and source.chance(30)) else position), False


def draw_range(
    factory: OperandFactory, size: int, percent_strided: int, percent_cut: int, empty: bool, offset: bool
) -> Entry:
    # A long axis is there for the vector loops, of which each stride has its own.
    source = factory.source
    stride = source.part(draw_stride, factory, size, max(percent_strided, 45) if size > 7 else percent_strided)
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
    first, begin_masked = source.part(spell, factory, begin, size, stride, is_end=False)
    if offset:
        return Entry(first, max(end, 0) - begin, stride, begin_masked)
    last, end_masked = source.part(spell, factory, end, size, stride, is_end=True)
    return Entry(first, last, stride, begin_masked, end_masked)


def draw_index(factory: OperandFactory, size: int, sloppy: bool) -> Entry:
    source = factory.source
    index = source.pick((0, size - 1, source.below(size))) - (size if source.chance(40) else 0)
    if not sloppy:
        return Entry(index, index + 1, 1, shrink=True)
    masked = index in (0, -size) and source.chance(30)
    return Entry(index, source.integer(-2, size + 1), source.pick((1, 1, 2)), masked, source.chance(40), shrink=True)


def draw(factory: OperandFactory, x: Operand) -> Call:
    source, rank = factory.source, x.rank
    offset, sloppy = source.chance(7), factory.rarely(14)
    # The odds are drawn once for the whole call, so that plain slices occur at high ranks too.
    percent_strided, percent_shrunk = source.in_proportion({0: 1, 30: 2, 70: 1}), draw_percent_shrunk(source)
    percent_cut = source.in_proportion({55: 4, 20: 1, 0: 1})  # of the bounds that leave something out
    empty_axis = source.below(rank) if rank and source.chance(3 if factory.scope.small else 13) else None

    def draw_entry(axis: int, size: int) -> Entry:
        if size and source.chance(percent_shrunk):
            return draw_index(factory, size, sloppy)
        return draw_range(factory, size, percent_strided, percent_cut, axis == empty_axis, offset)

    entries = [source.part(draw_entry, axis, size) for axis, size in enumerate(x.shape)]
    if offset:
        return strided_slice(factory, x, entries, offset=True)
    entries = source.part(arranged, factory, entries, sloppy=sloppy)
    return strided_slice(factory, x, entries).with_options(**source.part(draw_spare_bit, factory, entries))


def draw_long(factory: OperandFactory, x: Operand) -> Call:
    """The last stride ends on the last element, so a length that is rounded gives another count."""
    last = x.shape[0] - 1
    stride = last // factory.source.pick((2, 1))
    entries = Entry(0, last + 1, stride), Entry(last, 0, -stride, False, True)
    return strided_slice(factory, x, [factory.source.pick(entries)])
