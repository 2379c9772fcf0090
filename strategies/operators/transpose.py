"""TRANSPOSE."""

from collections.abc import Iterator
from itertools import combinations, permutations, product

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, integers, moved_axis, resized
from ..shape import LONG_SIZES
from ..source import Source


def shape(factory: OperandFactory, drawn: Shape) -> Shape:
    """Fewer vectors, which have nothing to transpose, and more matrices that span several tiles both ways."""
    source, sizes = factory.source, list(drawn)
    if len(sizes) == 1 and factory.scope.max_rank > 1 and source.chance(70):
        sizes.insert(source.below(2), source.integer(2, 5) if sizes[0] < 1000 else 2)
    if 1 < len(sizes) < 5 and max(sizes) < 8 and factory.rarely(14):
        sizes = [min(size, 2) for size in sizes]
        for axis in source.shuffled(range(len(sizes)))[:2]:
            sizes[axis] = source.pick((4, 5, 7, *LONG_SIZES[:13]))
    return tuple(sizes)


def draw_order(source: Source, rank: int) -> list[int]:
    """Any order, or one of those that kernels have a path for."""
    axes = list(range(rank))
    kinds = {"any": 10, "rotate": 3, "swap": 3, "batch": 2, "rows": 2, "reverse": 1, "channels": 5 if rank > 3 else 0}
    kind = source.weighted(kinds) if rank > 1 else ""
    if kind == "channels":  # NHWC to NCHW, or back
        return source.pick(([0, rank - 1, *axes[1:-1]], [0, *axes[2:], 1]))
    if kind == "rotate":
        cut = source.integer(1, rank - 1)
        return axes[cut:] + axes[:cut]
    if kind == "swap":
        i, j = source.pick(list(combinations(axes, 2))) if source.chance(60) else axes[-2:]
        axes[i], axes[j] = j, i
        return axes
    if kind == "reverse":
        return axes[::-1]
    start = 1 if kind == "batch" and rank > 2 else 0
    stop = rank - 1 if kind == "rows" and rank > 2 else rank
    moved = source.shuffled(axes[start:stop])
    if moved == axes[start:stop] and not source.chance(25):
        moved.reverse()
    return axes[:start] + moved + axes[stop:]


def draw(factory: OperandFactory, x: Operand) -> Call:
    source = factory.source
    percent_negative = source.weighted({0: 8, 50: 1, 100: 1})
    perm = [axis - x.rank if source.chance(percent_negative) else axis for axis in draw_order(source, x.rank)]
    return Call("TRANSPOSE", (x, factory.parameter(perm)), {})


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x = call.operands[0]
    perm = [moved for axis in call.operands[1].numbers() if (moved := moved_axis(axis, x.rank, axes)) is not None]
    for position, axis in enumerate(axes):
        if axis is None:
            perm.insert(position, position)
    return call.with_operand(0, resized(x, shape)).with_values(1, perm)


def other_orders(call: Call) -> Iterator[Call]:
    perm = call.operands[1].numbers()
    for i, j in combinations(range(len(perm)), 2):
        yield call.with_values(1, [perm[{i: j, j: i}.get(k, k)] for k in range(len(perm))])
    yield call.with_values(1, range(len(perm)))


def from_the_front(call: Call) -> Iterator[Call]:
    yield call.with_values(1, [axis % call.operands[0].rank for axis in call.operands[1].numbers()])


def box(rank: int, sizes: range, signs: bool) -> Box:
    orders = [
        integers([axis - shift for axis, shift in zip(perm, shifts, strict=True)])
        for perm in permutations(range(rank))
        for shifts in product((0, rank) if signs else (0,), repeat=rank)
    ]
    return Box(
        f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every permutation{' in every spelling' if signs else ''}",
        (list(product(sizes, repeat=rank)), orders),
        lambda shape, perm: Call("TRANSPOSE", (floats(shape), perm), {}),
    )


BOXES = (box(2, range(18), True), box(3, range(5), True), box(4, range(4), False), box(5, range(1, 3), False))
RECIPES = [
    Recipe(
        "TRANSPOSE",
        draw,
        reshape,
        BOXES,
        shape=shape,
        rewrites={"axis.negative": from_the_front, "transpose.": other_orders},
    )
]
