"""TILE."""

from collections.abc import Iterator
from itertools import product
from math import prod

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, integers, moved_entries, resized
from ..shape import HUGE_SIZES, LONG_SIZES, not_empty


def draw_multiple(factory: OperandFactory, count: int, room: int) -> int:
    """How often to repeat `count` elements. Only a rare large multiple of few elements may exceed `room`."""
    source = factory.source
    if count <= 2 and factory.rarely(6):
        return source.pick(HUGE_SIZES[: 4 // count])
    if count <= 40 and factory.rarely(10):
        return source.pick(LONG_SIZES)
    return max(1, min(source.weighted({2: 10, 3: 6, 4: 2, 5: 2, 7: 1}), room // count))


def draw(factory: OperandFactory, x: Operand) -> Call:
    source, count = factory.source, prod(not_empty(x.shape))
    room = 200 if factory.scope.small else max(3000, 2 * count)
    percent_skipped, multiples = source.pick((0, 30, 30, 65)), [1] * x.rank
    for axis in source.shuffled(range(x.rank)):
        if x.shape[axis] == 0 and factory.rarely(45):  # an empty axis stays empty under any multiple
            multiples[axis] = factory.index_range[1] if source.chance(70) else min(2**32, factory.index_range[1] - 1)
        elif not source.chance(percent_skipped):
            multiples[axis] = draw_multiple(factory, count, room)
            count *= multiples[axis]
    if multiples and source.chance(2 if factory.scope.small else 6):
        multiples[source.below(x.rank)] = 0
    return Call("TILE", (x, factory.parameter(multiples)), {})


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, multiples = call.operands
    # Only an empty axis can take a huge multiple.
    kept = [
        min(multiple, 2) if size and axis is not None and not x.shape[axis] else multiple
        for multiple, axis, size in zip(moved_entries(multiples.numbers(), axes, 1), axes, shape, strict=True)
    ]
    return call.with_operand(0, resized(x, shape)).with_values(1, kept)


def other_multiples(call: Call) -> Iterator[Call]:
    multiples = call.operands[1].numbers()
    for axis, multiple in enumerate(multiples):
        for other in (2, 1, 3):
            if other != multiple:
                yield call.with_values(1, [*multiples[:axis], other, *multiples[axis + 1 :]])
    yield call.with_values(1, multiples[::-1])


def box(rank: int, sizes: range, multiples: range) -> Box:
    return Box(
        f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every multiple from {multiples[0]} to {multiples[-1]}",
        (list(product(sizes, repeat=rank)), list(product(multiples, repeat=rank))),
        lambda shape, chosen: Call("TILE", (floats(shape), integers(chosen)), {}),
    )


BOXES = (
    box(1, range(18), range(18)),
    box(2, range(6), range(6)),
    box(3, range(4), range(4)),
    box(4, range(1, 3), range(1, 4)),
)
RECIPES = [Recipe("TILE", draw, reshape, BOXES, rewrites={"tile.": other_multiples})]
