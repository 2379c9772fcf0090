"""PACK."""

from collections.abc import Iterator, Sequence
from math import prod

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..axis import draw_axis
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, resized
from ..shape import every_shape
from ..split_join import draw_count, draw_inputs, fewer
from ..values import other_values


def pack(inputs: Sequence[Operand], axis: int) -> Call:
    return Call("PACK", tuple(inputs), {"values_count": len(inputs), "axis": axis})


def shape(factory: OperandFactory, drawn: Shape) -> Shape:
    """Leaves room for the new axis."""
    return drawn[: factory.scope.max_output_rank - 1]


def draw(factory: OperandFactory, x: Operand) -> Call:
    if x.rank >= factory.scope.max_rank:
        raise Unfit
    inputs = draw_inputs(factory, x, [x.shape] * (draw_count(factory, x.value.size) - 1))
    return pack(inputs, draw_axis(factory.source, x.rank + 1))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    axis = call.options["axis"]
    before = axis % (call.operands[0].rank + 1)
    position = sum(old is not None and old < before for old in axes)
    position += sum(old is None for old in axes[:position])
    return pack([resized(x, shape) for x in call.operands], position - (len(axes) + 1 if axis < 0 else 0))


def fewer_inputs(call: Call) -> Iterator[Call]:
    return (pack(inputs, call.options["axis"]) for inputs in fewer(call.operands))


def second_input(call: Call) -> Iterator[Call]:
    if len(call.operands) == 1:
        x = call.operands[0]
        yield pack((x, x.holding(other_values(x.value))), call.options["axis"])


def outer_axes(call: Call) -> Iterator[Call]:
    yield call.with_options(axis=0)
    yield call.with_options(axis=call.operands[0].rank)


def box_call(shape: Shape, count: int, axis: int) -> Call | None:
    if not -len(shape) - 1 <= axis <= len(shape):
        return None
    return pack([floats(shape, i * prod(shape)) for i in range(count)], axis)


BOX = Box(
    "1 to 4 inputs of rank 0 to 4, sizes 0 to 3, every axis",
    (every_shape(range(5), range(4)), range(1, 5), range(-5, 5)),
    box_call,
)
REWRITES = {"count.": fewer_inputs, "parts.single": second_input, "axis.not-": outer_axes}
RECIPES = [Recipe("PACK", draw, reshape, (BOX,), shape=shape, rewrites=REWRITES)]
