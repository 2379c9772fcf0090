"""GATHER_ND."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from ...model.graph import Array, Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, integers, resized
from ..shape import every_shape, not_empty, with_size
from .gather import (
    draw_layout,
    draw_positions,
    far_indices,
    filled,
    leading,
    other_layouts,
    other_orders,
    within,
)


def coordinates(positions: Sequence[int] | Array, sizes: Shape, layout: Shape) -> Array:
    """The indices that name these row-major positions among `sizes`."""
    indices, left = np.zeros((prod(layout), len(sizes)), np.int64), np.array(positions, np.int64)
    for axis in reversed(range(len(sizes))):
        left, indices[:, axis] = np.divmod(left, max(sizes[axis], 1))
    return indices.reshape((*layout, len(sizes)))


def draw(factory: OperandFactory, x: Operand) -> Call:
    source = factory.source
    if not x.rank:
        raise Unfit
    depth = source.integer(1, x.rank) if source.chance(65) else x.rank
    if x.rank < factory.scope.max_rank and factory.rarely(6):
        depth = 0
    unit = prod(not_empty(x.shape[depth:]))
    layout = draw_layout(factory, x.rank - depth, unit, empty=0 in x.shape)
    sizes = tuple(min(size, factory.index_range[1] + 1) for size in x.shape[:depth])
    indices = coordinates(draw_positions(factory, prod(sizes), prod(layout)), sizes, layout)
    return Call("GATHER_ND", (x, factory.parameter(indices)), {})


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, indices = call.operands
    old_depth = indices.shape[-1]
    values = np.zeros((*indices.shape[:-1], leading(axes, old_depth)), np.int64)
    for new, old in enumerate(axes):
        if old is not None and old < old_depth:
            values[..., new] = within(indices.value[..., old], shape[new])
    return call.with_operand(0, resized(x, shape)).with_values(1, values)


def other_indices(call: Call) -> Iterator[Call]:
    x, indices = call.operands
    layout, depth = indices.shape[:-1], indices.shape[-1]
    for axis in range(depth):
        yield call.with_operand(0, resized(x, with_size(x.shape, axis, x.shape[axis] + 1)))
    yield call.with_values(1, np.minimum(indices.value, np.array(x.shape[:depth], np.int64) - 2).clip(0))
    for order in other_orders(prod(layout)) if depth else ():
        longer = with_size(x.shape, 0, max(x.shape[0], int(order.max()) // max(prod(x.shape[1:depth]), 1) + 2))
        yield call.with_operand(0, resized(x, longer)).with_values(1, coordinates(order, longer[:depth], layout))
    for other in other_layouts(indices.value, 0, len(layout)):
        yield call.with_values(1, other)


def some_indices(call: Call) -> Iterator[Call]:
    *layout, depth = call.operands[1].shape
    return filled(call, (*not_empty(layout), depth))


def other_depths(call: Call) -> Iterator[Call]:
    x, indices = call.operands
    layout, depth = indices.shape[:-1], indices.shape[-1]
    for other in dict.fromkeys((x.rank, 1, depth + 1, depth - 1)):
        if 0 < other <= x.rank and other != depth:
            values = np.zeros((*layout, other), np.int64)
            values[..., : min(other, depth)] = indices.value[..., :other]
            yield call.with_values(1, values)


def invalidate(call: Call) -> Iterator[Call]:
    yield from far_indices(call)
    x = call.operands[0]
    yield call.with_operand(0, resized(x, (*x.shape, 0)))
    yield call.with_values(1, np.zeros((), int))


def box_call(shape: Shape, depth: int, layout: Shape, first: int, step: int) -> Call | None:
    count = prod(shape[:depth])
    if depth > len(shape) or first >= count or (step == -1 and (count < 3 or prod(layout) < 2)):
        return None
    indices = coordinates((first + step * np.arange(prod(layout))) % count, shape[:depth], layout)
    return Call("GATHER_ND", (floats(shape), integers(indices)), {})


BOX = Box(
    "ranks 1 to 3, sizes 1 to 3, every number of coordinates, indices that count up or down from every position "
    "and add the axes [], [1], [2], [3], [2, 1] or [2, 2]",
    (
        every_shape((1, 2, 3), (1, 2, 3)),
        range(4),
        ((), (1,), (2,), (3,), (2, 1), (2, 2)),
        range(27),
        (1, -1),
    ),
    box_call,
)
REWRITES = {"gather-nd.": other_depths, "indices.": other_indices, "indices.none": some_indices}
RECIPES = [Recipe("GATHER_ND", draw, reshape, (BOX,), rewrites=REWRITES, invalidate=invalidate)]
