"""SPLIT and SPLIT_V."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import gcd

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..axis import spell_axis
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, integers, moved_axis, resized
from ..shape import every_shape, with_size
from ..split_join import MANY, draw_count, fewer, plainer_sizes, slice_elements


def shape(factory: OperandFactory, drawn: Shape) -> Shape:
    """Often with an axis that is a multiple of some count: few short axes have a divisor."""
    source, axis = factory.source, factory.source.below(len(drawn))
    if not source.chance(60) or max(drawn) > 1000:
        return drawn
    size = min(drawn[axis], 65)
    if factory.rarely(12):
        return with_size(tuple(min(other, 2) for other in drawn), axis, source.pick(MANY) * source.pick((1, 1, 2, 3)))
    count = draw_count(factory, size * slice_elements(drawn, axis))
    return with_size(drawn, axis, size * count)


def pick_axis(factory: OperandFactory, x: Operand) -> int:
    if not x.rank:
        raise Unfit
    if max(x.shape) < 128 and factory.rarely(25):  # separating channels has kernels of its own
        return x.rank - 1
    return (
        x.shape.index(max(x.shape))
        if factory.source.chance(90 if max(x.shape) > 127 else 60)
        else factory.source.below(x.rank)
    )


def with_axis(call: Call, position: int, axis: int) -> Call:
    return call.with_values(position, np.full(call.operands[position].shape, axis))


# SPLIT


def draw_equal(factory: OperandFactory, x: Operand) -> Call:
    source, axis = factory.source, pick_axis(factory, x)
    size, most = x.shape[axis], 6 if factory.scope.small else MANY[-1]
    counts = [count for count in range(2, min(size or 5, most) + 1) if size % count == 0]
    count = 1 if not counts or source.chance(5) else source.pick((counts[0], source.pick(counts), counts[-1]))
    return Call("SPLIT", (factory.scalar(spell_axis(source, axis, x.rank)), x), {"num_splits": count})


def reshape_equal(call: Call, axes: Axes, shape: Shape) -> Call | None:
    x, old, count = call.operands[1], call.operands[0].value.item(), call.options["num_splits"]
    axis = moved_axis(old, x.rank, axes)
    if axis is None:
        return None
    size, part = shape[axis], x.shape[old] // count
    if size % count:
        count = size // part if part and size % part == 0 and size < x.shape[old] else gcd(size, count)
    return with_axis(call, 0, axis).with_operand(1, resized(x, shape)).with_options(num_splits=count)


def other_equal_parts(call: Call) -> Iterator[Call]:
    x, axis, count = call.operands[1], call.operands[0].value.item(), call.options["num_splits"]
    sizes = [x.shape[axis] // count] * count
    for parts in (*([sizes * 2] if count == 1 else fewer(sizes)), *plainer_sizes(sizes)):
        if len(set(parts)) == 1:
            whole = resized(x, with_size(x.shape, axis, sum(parts)))
            yield call.with_operand(1, whole).with_options(num_splits=len(parts))
    part = sizes[0]
    for size in dict.fromkeys((4, 8, 16, 64, 128, 256, part // 2, part - 1)):
        if 2 < size < part:
            yield call.with_operand(1, resized(x, with_size(x.shape, axis, size * count)))


# SPLIT_V


def draw_sizes(factory: OperandFactory, total: int) -> list[int]:
    source, count = factory.source, draw_count(factory)
    if total <= MANY[-1] and factory.rarely(25):
        count = max(1, total - source.below(3))
    if factory.rarely(12):  # cuts that may coincide, and leave empty parts
        cuts = [source.pick((0, total, source.integer(0, total))) for _ in range(min(count, 12) - 1)]
    elif total % count == 0 and not source.chance(65):
        return [total // count] * count
    elif total > 16 and count <= 6 and source.chance(80 if total > 1000 else 40):  # one part is nearly everything
        cuts = [source.pick((i, total - i)) for i in range(1, count)]
    elif total <= 4 * count:
        cuts = source.shuffled(range(1, total))[: count - 1]
    else:
        cuts = list({source.integer(1, total - 1) for _ in range(count - 1)})
    return [end - start for start, end in pairwise([0, *sorted(cuts), total])]


def spelled(sizes: Sequence[int], rest: int | None) -> list[int]:
    """The sizes with a -1 at `rest`, or at the end if they are fewer than that."""
    return [-1 if rest is not None and i == min(rest, len(sizes) - 1) else size for i, size in enumerate(sizes)]


def draw_sized(factory: OperandFactory, x: Operand) -> Call:
    source, axis = factory.source, pick_axis(factory, x)
    sizes = draw_sizes(factory, x.shape[axis])
    rest = (
        source.pick((len(sizes) - 1, source.below(len(sizes)), sizes.index(min(sizes)))) if source.chance(40) else None
    )
    operands = x, factory.parameter(spelled(sizes, rest)), factory.scalar(spell_axis(source, axis, x.rank), "int32")
    return Call("SPLIT_V", operands, {"num_splits": len(sizes)})


def read_sizes(call: Call) -> tuple[list[int], int | None]:
    """The sizes spelled out, and the position of the -1."""
    x, given, axis = call.operands
    sizes = given.numbers()
    if -1 not in sizes:
        return sizes, None
    left = x.shape[axis.value.item()] - sum(sizes) - 1
    return [left if size == -1 else size for size in sizes], sizes.index(-1)


def with_sizes(call: Call, sizes: Sequence[int], rest: int | None, shape: Shape | None = None) -> Call:
    x, _, axis = call.operands
    x = resized(x, shape or with_size(x.shape, axis.value.item(), sum(sizes)))
    return call.with_operand(0, x).with_values(1, spelled(sizes, rest)).with_options(num_splits=len(sizes))


def fitted(sizes: Sequence[int], rest: int | None, total: int) -> list[int]:
    """Similar sizes with another sum. Parts get smaller before any is dropped."""
    if total < sum(sizes) and len(set(sizes)) == 1 and total % len(sizes) == 0:
        return [total // len(sizes)] * len(sizes)
    spare, kept = max(0, total - sum(map(bool, sizes))), []
    for size in sizes:
        extra = min(spare, max(size - 1, 0))
        if bool(size) <= total:
            kept.append(bool(size) + extra)
            spare, total = spare - extra, total - kept[-1]
    kept = kept or [0]
    kept[-1 if rest is None else min(rest, len(kept) - 1)] += total
    return kept


def reshape_sized(call: Call, axes: Axes, shape: Shape) -> Call | None:
    axis = moved_axis(call.operands[2].value.item(), call.operands[0].rank, axes)
    if axis is None:
        return None
    sizes, rest = read_sizes(call)
    return with_sizes(with_axis(call, 2, axis), fitted(sizes, rest, shape[axis]), rest, shape)


def other_rest(call: Call) -> Iterator[Call]:
    sizes, rest = read_sizes(call)
    if rest is not None:
        yield from (with_sizes(call, sizes, other) for other in (None, len(sizes) - 1, sizes.index(max(sizes))))


def other_sized_parts(call: Call) -> Iterator[Call]:
    sizes, rest = read_sizes(call)
    if len(sizes) == 1:
        yield with_sizes(call, sizes * 2, None if rest is None else 1)
    for other in plainer_sizes(sizes):
        yield with_sizes(call, other, rest)


def fewer_sized_parts(call: Call) -> Iterator[Call]:
    sizes, rest = read_sizes(call)
    for kept in fewer(range(len(sizes))):
        yield with_sizes(call, [sizes[i] for i in kept], kept.index(rest) if rest in kept else None)


def invalidate_sized(call: Call) -> Iterator[Call]:
    """Wrong sizes whose sum is right, if only after it overflows."""
    total, largest = sum(read_sizes(call)[0]), np.iinfo(call.operands[1].dtype).max
    for sizes in ([total + 2, -2], [-1, total, -1], [largest, largest, total + 2]):
        yield call.with_values(1, sizes).with_options(num_splits=len(sizes))


# Boxes


def box_call_equal(shape: Shape, axis: int, count: int) -> Call | None:
    if not -len(shape) <= axis < len(shape) or shape[axis] % count:
        return None
    return Call("SPLIT", (integers(axis), floats(shape)), {"num_splits": count})


def box_call_sized(others: Shape, axis: int, sizes: Sequence[int], rest: int | None) -> Call | None:
    if not -len(others) - 1 <= axis <= len(others) or (rest or 0) >= len(sizes):
        return None
    at = axis % (len(others) + 1)
    x = floats((*others[:at], sum(sizes), *others[at:]))
    return Call("SPLIT_V", (x, integers(spelled(sizes, rest)), integers(axis)), {"num_splits": len(sizes)})


EQUAL_BOX = Box(
    "ranks 1 to 3, sizes 0 to 6, every axis, 1 to 6 parts",
    (every_shape((1, 2, 3), range(7)), range(-3, 3), range(1, 7)),
    box_call_equal,
)
SIZED_BOX = Box(
    "1 to 3 parts of size 0 to 3, a -1 for each or none, ranks 1 to 3, other sizes 0 to 2, every axis",
    (
        every_shape(range(3), range(3)),
        range(-3, 3),
        [sizes for count in (1, 2, 3) for sizes in product(range(4), repeat=count)],
        (None, 0, 1, 2),
    ),
    box_call_sized,
)
RECIPES = [
    Recipe("SPLIT", draw_equal, reshape_equal, (EQUAL_BOX,), shape=shape, rewrites={"parts.": other_equal_parts}),
    Recipe(
        "SPLIT_V",
        draw_sized,
        reshape_sized,
        (SIZED_BOX,),
        shape=shape,
        rewrites={"split.rest": other_rest, "count.": fewer_sized_parts, "parts.": other_sized_parts},
        invalidate=invalidate_sized,
    ),
]
