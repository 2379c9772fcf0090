"""ARG_MAX and ARG_MIN."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ...oracle.operators.arg_max import INT32, INT64
from ..arithmetic.operands import finished, first_operand, masked, require_type
from ..axis import spell_axis
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, integers, moved_axis, resized, signed
from ..shape import with_size


def draw_data(factory: OperandFactory) -> Operand:
    shape = factory.shape(range(1, 7))
    return masked(factory, first_operand(factory, shape if any(shape) else (*shape[:-1], 2)), 12)


def draw(op: str, factory: OperandFactory, x: Operand) -> Call:
    require_type(op, x)
    source, axes = factory.source, [axis for axis in range(x.rank) if x.shape[axis]]
    if not axes:
        raise Unfit
    axis = source.pick([*axes, axes[-1]])
    # Values repeat along a long axis, and the first of them wins. Sorted, they give an index that overflows a byte.
    if max(x.shape) > 256 and factory.rarely(60):
        axis = x.shape.index(max(x.shape))
        rising = np.sort(x.value, axis)
        x = x.holding(rising if op == "ARG_MAX" else np.flip(rising, axis))
    operands = x, factory.scalar(spell_axis(source, axis, x.rank))
    return finished(factory, op, operands, output_type=INT64 if source.chance(35) else INT32)


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    x, axis = call.operands
    moved = moved_axis(axis.value.item(), x.rank, axes)
    return None if moved is None else call.with_operand(0, resized(x, shape)).with_values(1, np.full(axis.shape, moved))


def invalidate(call: Call) -> Iterator[Call]:
    x, axis = call.operands[0], call.operands[1].value.item() % call.operands[0].rank
    yield call.with_operand(0, resized(x, with_size(x.shape, axis, 0)))


def box_call(op: str, shape: Shape, axis: int, output_type: int) -> Call:
    return Call(op, (signed(shape), integers(axis)), {"output_type": output_type})


def boxes(op: str) -> tuple[Box, ...]:
    return tuple(
        Box(
            f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every axis from either end, both output types",
            (list(product(sizes, repeat=rank)), range(-rank, rank), (INT32, INT64)),
            partial(box_call, op),
        )
        for rank, sizes in ((1, range(1, 70)), (2, range(20)), (3, range(5)), (4, range(1, 4)))
    )


REWRITES = {"arg.int64": lambda call: [call.with_options(output_type=INT32)]}
RECIPES = [
    Recipe(op, partial(draw, op), reshape, boxes(op), data=draw_data, rewrites=REWRITES, invalidate=invalidate)
    for op in ("ARG_MAX", "ARG_MIN")
]
