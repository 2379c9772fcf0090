"""SQUEEZE."""

from collections.abc import Iterator, Sequence
from itertools import product

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..axis import spell_axis
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, moved_axis, resized
from ..shape import every_shape


def squeeze(x: Operand, named: Sequence[int] | None) -> Call:
    return Call("SQUEEZE", (x,), {"squeeze_dims": None if named is None else tuple(named)})


def unit_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size == 1]


def shape(factory: OperandFactory, drawn: Shape) -> Shape:
    source, sizes = factory.source, list(drawn)
    for _ in range(source.weighted({1: 5, 0: 3, 2: 3, 3: 1})):
        if len(sizes) < factory.scope.max_rank:
            sizes.insert(source.integer(0, len(sizes)), 1)
    return tuple(sizes)


def draw(factory: OperandFactory, x: Operand) -> Call:
    source, units = factory.source, unit_axes(x.shape)
    if not units or source.chance(22):
        return squeeze(x, source.pick(((), None)))
    named = source.shuffled(units)[: len(units) if source.chance(35) else source.integer(1, len(units))]
    if source.chance(14):
        named.append(source.pick(named))
    if not source.chance(50):
        named.sort()
    return squeeze(x, [spell_axis(source, axis, x.rank) for axis in named])


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    x, named = call.operands[0], call.options["squeeze_dims"]
    if not named:
        return squeeze(resized(x, shape), named)
    kept = [moved for axis in named if (moved := moved_axis(axis, x.rank, axes)) is not None and shape[moved] == 1]
    return squeeze(resized(x, shape), kept) if kept else None


def other_axes(call: Call) -> Iterator[Call]:
    x, named = call.operands[0], list(call.options["squeeze_dims"] or ())
    units = unit_axes(x.shape)
    others = [[axis % x.rank for axis in named], sorted(named, key=lambda axis: axis % x.rank), units]
    others += [named[:i] + named[i + 1 :] for i in range(len(named))]
    others += [[axis] for axis in units]
    yield from (squeeze(x, other) for other in others if other and other != named)
    if not units:
        yield from (squeeze(resized(x, (1, *x.shape)), other) for other in ([0], []))
    elif len(units) == x.rank:
        yield squeeze(resized(x, (*x.shape, 2)), named)


def invalidate(call: Call) -> Iterator[Call]:
    x = call.operands[0]
    for axis in range(-x.rank - 1, x.rank + 1):
        yield squeeze(x, [*(call.options["squeeze_dims"] or ()), axis])
    yield squeeze(resized(x, (0, *x.shape[1:])), [0])


def box(ranks: range, sizes: range, longest: int) -> Box:
    def make(shape: Shape, named: Shape) -> Call | None:
        fits = all(-len(shape) <= axis < len(shape) and shape[axis] == 1 for axis in named)
        return squeeze(floats(shape), named) if fits else None

    return Box(
        f"ranks {ranks[0]} to {ranks[-1]}, sizes {sizes[0]} to {sizes[-1]}, every list of up to {longest} axes",
        (
            every_shape(ranks, sizes),
            [named for count in range(longest + 1) for named in product(range(-ranks[-1], ranks[-1]), repeat=count)],
        ),
        make,
    )


BOXES = (box(range(5), range(3), 3), box(range(5, 7), range(1, 3), 2))
RECIPES = [
    Recipe(
        "SQUEEZE",
        draw,
        reshape,
        BOXES,
        shape=shape,
        rewrites={"squeeze.": other_axes, "axis.negative": other_axes},
        invalidate=invalidate,
    )
]
