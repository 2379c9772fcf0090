"""EXPAND_DIMS."""

from collections.abc import Iterator

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..axis import draw_axis
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, integers, resized
from ..shape import every_shape


def shape(factory: OperandFactory, drawn: Shape) -> Shape:
    return drawn if len(drawn) < factory.scope.max_rank else drawn[1:]


def draw(factory: OperandFactory, x: Operand) -> Call:
    if x.rank >= factory.scope.max_rank:
        raise Unfit
    return Call("EXPAND_DIMS", (x, factory.scalar(draw_axis(factory.source, x.rank + 1))), {})


def with_axis(call: Call, axis: int) -> Call:
    return call.with_values(1, np.full(call.operands[1].shape, axis))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, named = call.operands[0], call.operands[1].value.item()
    old = named % (x.rank + 1)
    position = next((i for i, axis in enumerate(axes) if axis is not None and axis >= old), len(axes))
    return with_axis(call.with_operand(0, resized(x, shape)), position - (len(axes) + 1 if named < 0 else 0))


def other_places(call: Call) -> Iterator[Call]:
    x = call.operands[0]
    yield from (with_axis(call, axis) for axis in dict.fromkeys((0, -1, x.rank)))
    if not x.rank:
        yield call.with_operand(0, resized(x, (2,)))


def box_call(shape: Shape, axis: int, as_vector: bool) -> Call | None:
    if not -len(shape) - 1 <= axis <= len(shape):
        return None
    return Call("EXPAND_DIMS", (floats(shape), integers([axis] if as_vector else axis)), {})


BOX = Box(
    "ranks 0 to 5, sizes 0 to 2, every axis, as a scalar and as a vector",
    (every_shape(range(6), range(3)), range(-6, 6), (False, True)),
    box_call,
)
RECIPES = [
    Recipe(
        "EXPAND_DIMS",
        draw,
        reshape,
        (BOX,),
        shape=shape,
        rewrites={"expand-dims.": other_places, "axis.not-": other_places},
    )
]
