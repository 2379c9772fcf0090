"""MIRROR_PAD."""

from collections.abc import Iterator
from itertools import product
from math import prod

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ...oracle.operators.mirror_pad import REFLECT, SYMMETRIC, widest
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, integers, moved_entries, resized
from ..shape import with_size
from .pad import other_paddings, rows


def shape(factory: OperandFactory, drawn: Shape) -> Shape:
    """An axis of 3 is the shortest with a padding that is not the widest."""
    return with_size(drawn, -1, 3) if drawn[-1:] == (2,) and not factory.source.chance(60) else drawn


def draw_amount(factory: OperandFactory, limit: int, usual: int) -> int:
    source = factory.source
    if limit > 16 and source.chance(40):
        return limit - source.below(2)
    return min(limit, source.pick((usual, usual, 1 - usual, 2, limit, source.integer(0, limit))))


def draw(factory: OperandFactory, x: Operand) -> Call:
    source, sizes = factory.source, [size or 1 for size in x.shape]
    mode = SYMMETRIC if 0 in x.shape or source.chance(50) else REFLECT
    percent_skipped = source.pick((0, 0, 35, 60))
    room = max(200, 2 * prod(sizes)) if factory.scope.small else max(4000, 3 * prod(sizes))
    paddings = [[0, 0] for _ in sizes]
    for axis in source.shuffled(range(x.rank)):
        if x.rank > 1 and source.chance(percent_skipped):
            continue
        pair = [draw_amount(factory, widest(x.shape[axis], mode), usual) for usual in (0, 1)]
        if source.chance(20):
            pair[0] = pair[1]
        if prod(sizes) // sizes[axis] * (sizes[axis] + sum(pair)) <= room:
            paddings[axis], sizes[axis] = pair, sizes[axis] + sum(pair)
    return Call("MIRROR_PAD", (x, factory.parameter(rows(paddings))), {"mode": mode})


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    pairs, mode = moved_entries(call.operands[1].numbers(), axes, [0, 0]), call.options["mode"]
    paddings = [[min(amount, widest(size, mode)) for amount in pair] for pair, size in zip(pairs, shape, strict=True)]
    return call.with_operand(0, resized(call.operands[0], shape)).with_values(1, rows(paddings))


def with_room(call: Call, spare: int) -> Call:
    """The call on axes that are grown until each could be padded by `spare` more."""
    x, skipped = call.operands[0], 1 if call.options["mode"] == REFLECT else 0
    needed = [max(pair) + skipped + (spare if any(pair) else 0) for pair in call.operands[1].numbers()]
    return call.with_operand(0, resized(x, tuple(map(max, x.shape, needed))))


def reflected(call: Call) -> Iterator[Call]:
    if call.options["mode"] != REFLECT:
        other = call.with_options(mode=REFLECT)
        yield from (with_room(other, 0), with_room(other, 1))


def narrower(call: Call) -> Iterator[Call]:
    yield with_room(call, 1)
    for limit in (2, 1):
        yield call.with_values(1, call.operands[1].value.clip(0, limit))


def moved_paddings(call: Call) -> Iterator[Call]:
    return (with_room(other, 0) for other in other_paddings(call))


def invalidate(call: Call) -> Iterator[Call]:
    x = call.operands[0]
    if x.rank:
        emptied = reshape(call.with_options(mode=SYMMETRIC), range(x.rank), with_size(x.shape, 0, 0))
        yield emptied.with_options(mode=REFLECT)


def box(rank: int, sizes: range, mode: int) -> Box:
    def make(*axes: tuple[int, int, int]) -> Call:
        x = floats(tuple(size for size, *_ in axes))
        return Call("MIRROR_PAD", (x, integers([pair for _, *pair in axes])), {"mode": mode})

    axis = [(d, before, after) for d in sizes for before, after in product(range(widest(d, mode) + 1), repeat=2)]
    name = "REFLECT" if mode == REFLECT else "SYMMETRIC"
    return Box(f"{name}, rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every padding", (axis,) * rank, make)


BOXES = (
    *(box(rank, range(1, top + 1), REFLECT) for rank, top in ((1, 8), (2, 5), (3, 3), (4, 2))),
    *(box(rank, range(top + 1), SYMMETRIC) for rank, top in ((1, 8), (2, 4), (3, 2), (4, 1))),
)
REWRITES = {"mirror.symmetric": reflected, "mirror.": narrower, "pad.": moved_paddings}
RECIPES = [Recipe("MIRROR_PAD", draw, reshape, BOXES, shape=shape, rewrites=REWRITES, invalidate=invalidate)]
