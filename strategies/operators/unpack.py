"""UNPACK."""

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..axis import spell_axis
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, moved_axis, resized
from ..shape import every_shape, with_size

MAX_OUTPUTS = 300


def unpack(x: Operand, axis: int) -> Call:
    return Call("UNPACK", (x,), {"num": x.shape[axis], "axis": axis})


def usable_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if 0 < size <= MAX_OUTPUTS]


def shape(_factory: OperandFactory, drawn: Shape) -> Shape:
    return drawn if usable_axes(drawn) else (2, *drawn[1:])


def draw(factory: OperandFactory, x: Operand) -> Call:
    axes = usable_axes(x.shape)
    if not axes:
        raise Unfit
    axis = max(axes, key=lambda axis: x.shape[axis]) if factory.rarely(25) else factory.source.pick([*axes, axes[-1]])
    return unpack(x, spell_axis(factory.source, axis, x.rank))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    axis = moved_axis(call.options["axis"], call.operands[0].rank, axes)
    return None if axis is None else unpack(resized(call.operands[0], shape), axis)


BOX = Box(
    "ranks 1 to 5, sizes 0 to 3, every axis",
    (every_shape(range(1, 6), range(4)), range(-5, 5)),
    lambda shape, axis: unpack(floats(shape), axis) if -len(shape) <= axis < len(shape) else None,
)


def invalidate(call: Call) -> list[Call]:
    x, axis = call.operands[0], call.options["axis"] % call.operands[0].rank
    return [unpack(resized(x, with_size(x.shape, axis, 0)), axis)]


RECIPES = [Recipe("UNPACK", draw, reshape, (BOX,), shape=shape, invalidate=invalidate)]
