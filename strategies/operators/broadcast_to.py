"""BROADCAST_TO."""

from collections.abc import Iterator
from itertools import product
from math import prod

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, integers, resized
from ..shape import not_empty, with_size
from .tile import draw_multiple


def shape(factory: OperandFactory, drawn: Shape) -> Shape:
    """Some of the short axes get size 1, so that there is something to stretch."""
    source = factory.source
    if len(drawn) > 2 and max(drawn) < 8 and factory.rarely(25):  # every other axis, so that no two can be merged
        first = source.below(2)
        return tuple(1 if axis % 2 == first else 2 for axis in range(len(drawn)))
    percent_kept = source.pick((50, 50, 75, 100))
    return tuple(size if not 0 < size < 8 or source.chance(percent_kept) else 1 for size in drawn)


def draw(factory: OperandFactory, x: Operand) -> Call:
    source, count = factory.source, prod(not_empty(x.shape))
    room = 200 if factory.scope.small else max(3000, 2 * count)
    new_axes = source.weighted({0: 12 if 1 in x.shape else 2, 1: 5, 2: 2, 3: 1, 5: 1})
    sizes = [1] * min(new_axes, factory.scope.max_output_rank - x.rank) + list(x.shape)
    units, percent_skipped = [axis for axis, size in enumerate(sizes) if size == 1], source.pick((0, 0, 25, 50))
    for axis in source.shuffled(units):
        if not source.chance(percent_skipped):
            sizes[axis] = draw_multiple(factory, count, room)
            count *= sizes[axis]
    if units and source.chance(2 if factory.scope.small else 6):
        sizes[source.pick(units)] = 0
    return Call("BROADCAST_TO", (x, factory.parameter(sizes)), {})


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, sizes = call.operands[0], call.operands[1].numbers()
    new_axes = len(sizes) - x.rank
    aligned = [
        sizes[new_axes + axis] if axis is not None and size == x.shape[axis] == 1 else size
        for axis, size in zip(axes, shape, strict=True)
    ]
    return call.with_operand(0, resized(x, shape)).with_values(1, sizes[:new_axes] + aligned)


def other_sizes(call: Call) -> Iterator[Call]:
    """New axes given to the input or dropped; then each axis stretched less, or stretched where it was not."""
    x, sizes = call.operands[0], call.operands[1].numbers()
    new_axes = len(sizes) - x.rank
    if new_axes:
        yield call.with_operand(0, resized(x, (1,) * new_axes + x.shape))
    yield from (call.with_values(1, sizes[:axis] + sizes[axis + 1 :]) for axis in range(new_axes))
    for axis, size in enumerate((1,) * new_axes + x.shape):
        for other in (2, 1, 3) if size == 1 else ():
            if other != sizes[axis]:
                yield call.with_values(1, [*sizes[:axis], other, *sizes[axis + 1 :]])
    for axis, size in enumerate(x.shape):
        if size != 1:
            yield call.with_operand(0, resized(x, with_size(x.shape, axis, 1)))
    if not sizes:
        yield call.with_values(1, [2])


def invalidate(call: Call) -> Iterator[Call]:
    x, sizes = call.operands[0], call.operands[1].numbers()
    yield call.with_operand(0, resized(x, (1,) * (len(sizes) - x.rank + 1) + x.shape))
    if sizes:  # a whole multiple, which a kernel that tiles would take
        yield call.with_operand(0, resized(x, (*x.shape[:-1], 2))).with_values(1, [*sizes[:-1], 4])


def box(rank: int, sizes: range) -> Box:
    def make(target: Shape, kept: tuple[bool | None, ...]) -> Call | None:
        axes = list(zip(target, kept, strict=True))[kept.count(None) :]
        if any(keep and size == 1 for size, keep in axes):
            return None
        return Call("BROADCAST_TO", (floats(tuple(size if keep else 1 for size, keep in axes)), integers(target)), {})

    patterns = [(None,) * new + kept for new in range(rank + 1) for kept in product((False, True), repeat=rank - new)]
    return Box(
        f"to rank {rank} with sizes {sizes[0]} to {sizes[-1]}, from every shape that fits",
        (list(product(sizes, repeat=rank)), patterns),
        make,
    )


BOXES = (box(2, range(10)), box(3, range(5)), box(4, range(4)), box(5, range(1, 3)), box(6, range(1, 3)))
RECIPES = [
    Recipe(
        "BROADCAST_TO", draw, reshape, BOXES, shape=shape, rewrites={"broadcast.": other_sizes}, invalidate=invalidate
    )
]
