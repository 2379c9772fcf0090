"""ONE_HOT."""

from collections.abc import Iterator
from math import prod

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..arithmetic.numbers import uniform
from ..arithmetic.operands import finished, first_operand, require_type, second_operand
from ..factory import OperandFactory, Unfit
from ..recipe import Box, Recipe, counted, floats, integers, resized
from ..shape import every_shape
from ..values import awkward_values

OP = "ONE_HOT"
_MAX_ELEMENTS = 20_000


def draw_value(factory: OperandFactory) -> Operand:
    on = first_operand(factory, (1,) if factory.source.chance(15) else ())
    return (
        on.holding(np.full(on.shape, factory.source.pick(list(awkward_values(on.dtype))))) if factory.rarely(25) else on
    )


def draw(factory: OperandFactory, on: Operand) -> Call:
    require_type(OP, on)
    if on.value.size != 1:
        raise Unfit
    source, shape = factory.source, factory.shape(range(min(6, factory.scope.max_rank)), huge=False)
    depth = 0 if factory.rarely(3) else source.pick((10, 17, 130, 300)) if factory.rarely(30) else source.integer(2, 5)
    depth = depth if depth * prod(shape) <= _MAX_ELEMENTS else 3
    indices = np.floor((uniform(shape, factory.take(shape)) + 1) / 2 * depth).astype(np.int64)
    if indices.size and factory.rarely(40):  # the last of these is 1 in 32 bits
        outside = (-1, depth, -depth, *([2**32 + 1] if factory.index_type == "int64" else []))
        indices = np.where(
            np.arange(indices.size).reshape(shape) == source.below(indices.size), source.pick(outside), indices
        )
    off = second_operand(factory, OP, on, ())
    off = off.holding(~on.value.reshape(())) if on.dtype == "bool" else off
    axis = source.below(len(shape) + 1) if source.chance(50) else -1
    return finished(factory, OP, (factory.parameter(indices), factory.scalar(depth, "int32"), on, off), axis=axis)


def other_indices(call: Call) -> Iterator[Call]:
    indices, last = call.operands[0], call.with_options(axis=-1)
    yield last
    yield call.with_values(2, call.operands[2].value.reshape(()))
    yield call.with_values(1, 2).with_values(0, indices.value % 2)
    yield call.with_values(0, indices.value % max(call.operands[1].value.item(), 1))
    for shape in ((), (2,), (2,) * indices.rank, indices.shape[1:], indices.shape[:-1]):
        yield from (each.with_operand(0, resized(indices, shape)) for each in (call, last))
    yield from (last.with_values(0, index) for index in indices.value.ravel()[:8])


def box_call(shape: Shape, depth: int, axis: int) -> Call:
    indices = np.arange(prod(shape)).reshape(shape) % (depth + 2) - 1
    return Call(OP, (integers(indices), integers(depth), counted(()), floats((), 6)), {"axis": axis})


SHAPES = every_shape(range(4), range(4))
BOX = Box(
    "indices up to rank 3 with sizes 0 to 3, depths 0 to 4, every axis", (SHAPES, range(5), range(-1, 4)), box_call
)
RECIPES = [
    Recipe(
        OP,
        draw,
        lambda _call, _axes, _shape: None,
        (BOX,),
        data=draw_value,
        rewrites=dict.fromkeys(("one-hot.", "rank.", "output.", "size.", "elements.", "params.above"), other_indices),
        default_cases=250,
    )
]
