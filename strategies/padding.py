"""How paddings are drawn."""

from math import prod

from ..model.graph import Shape
from .factory import OperandFactory
from .shape import LONG_SIZES

_ROOM = 4000  # output elements, unless the input is already larger


def draw_paddings(factory: OperandFactory, shape: Shape) -> list[list[int]]:
    """Often only some of the axes, since fast paths look for the ones that are left alone."""
    source, sizes = factory.source, [size or 1 for size in shape]
    percent_skipped, room = source.pick((0, 35, 35, 70)), max(_ROOM, 3 * prod(sizes))
    paddings = [[0, 0] for _ in shape]
    for axis in source.shuffled(range(len(shape))):
        if source.chance(percent_skipped):
            continue
        wider = {2: 5, 3: 2, source.integer(4, 9): 2}
        pair = [source.weighted({0: 7, 1: 7} | wider), source.weighted({1: 7, 0: 6} | wider)]
        if source.chance(15):
            pair[0] = pair[1]
        if factory.rarely(6):
            wide = 32770 if prod(sizes) <= 2 * sizes[axis] and source.chance(15) else source.pick(LONG_SIZES)
            pair[source.below(2)], room = min(wide, factory.index_range[1]), max(room, 3 * wide)
        if prod(sizes) // sizes[axis] * (sizes[axis] + sum(pair)) <= room:
            paddings[axis], sizes[axis] = pair, sizes[axis] + sum(pair)
    return paddings
