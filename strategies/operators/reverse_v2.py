"""REVERSE_V2."""

from collections.abc import Iterator
from itertools import combinations, permutations, product

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..axis import spell_axis
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, integers, moved_axis, resized
from ..source import Source


def draw_axes(source: Source, shape: Shape) -> list[int]:
    axes = list(range(len(shape)))
    kind = source.weighted({"one": 9, "longest": 3, "run": 5, "any": 8, "all": 2, "none": 1})
    if kind == "none" or not axes:
        return []
    if kind in ("one", "longest"):
        return [source.pick(axes) if kind == "one" else shape.index(max(shape))]
    count = len(axes) if kind == "all" else source.integer(min(2, len(axes)), max(min(2, len(axes)), len(axes) - 1))
    start = source.integer(0, len(axes) - count)
    chosen = sorted((source.shuffled(axes) if kind == "any" else axes)[start : start + count])
    return source.shuffled(chosen) if source.chance(50) else chosen


def draw(factory: OperandFactory, x: Operand) -> Call:
    axes = [spell_axis(factory.source, axis, x.rank) for axis in draw_axes(factory.source, x.shape)]
    return Call("REVERSE_V2", (x, factory.parameter(axes)), {})


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    x, named = call.operands[0], call.operands[1].numbers()
    kept = [moved for axis in named if (moved := moved_axis(axis, x.rank, axes)) is not None]
    return call.with_operand(0, resized(x, shape)).with_values(1, kept) if kept or not named else None


def other_axes(call: Call) -> Iterator[Call]:
    x, named = call.operands[0], call.operands[1].numbers()
    if not named:
        yield call.with_operand(0, resized(x, x.shape or (2,))).with_values(1, [0])
    elif len(named) > 1:
        ordered = sorted(named, key=lambda axis: axis % x.rank)
        yield call.with_values(1, ordered)
        yield call.with_values(1, range(ordered[0] % x.rank, ordered[-1] % x.rank + 1))
        yield from (call.with_values(1, named[:i] + named[i + 1 :]) for i in range(len(named)))


def invalidate(call: Call) -> Iterator[Call]:
    rank, named = call.operands[0].rank, call.operands[1].numbers()
    for axis in named[:1]:
        yield from (call.with_values(1, [*named, again]) for again in (axis % rank, axis % rank - rank))


def box(rank: int, sizes: range, spelled: bool) -> Box:
    """With `spelled`, each set of axes comes in every order, counted from either end."""
    choose, axes = (permutations, range(-rank, rank)) if spelled else (combinations, range(rank))
    lists = [
        integers(named)
        for count in range(rank + 1)
        for named in choose(axes, count)
        if len({axis % rank for axis in named}) == count
    ]
    return Box(
        f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every set of axes{' in every spelling' if spelled else ''}",
        (list(product(sizes, repeat=rank)), lists),
        lambda shape, named: Call("REVERSE_V2", (floats(shape), named), {}),
    )


BOXES = (
    box(1, range(70), True),
    box(2, range(7), True),
    box(3, range(4), True),
    box(4, range(4), False),
    box(5, range(1, 4), False),
)
RECIPES = [Recipe("REVERSE_V2", draw, reshape, BOXES, rewrites={"reverse.": other_axes}, invalidate=invalidate)]
