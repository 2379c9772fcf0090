"""ROPE."""

from collections.abc import Iterator
from itertools import product

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..arithmetic.broadcasting import with_shapes
from ..arithmetic.elementwise import CASES
from ..arithmetic.operands import finished, first_operand, require_type, second_operand
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, counted, floats

OP = "ROPE"


def draw_data(factory: OperandFactory) -> Operand:
    *outer, length = factory.shape(range(4, 5), huge=False)
    return first_operand(factory, (*outer, length + length % 2))


def draw(factory: OperandFactory, x: Operand) -> Call:
    """The tables hold any numbers, since their two halves would otherwise be alike."""
    require_type(OP, x)
    if x.rank != 4 or x.shape[3] % 2:
        raise Unfit
    return finished(factory, OP, (x, *(second_operand(factory, OP, x, (1, 1, 1, x.shape[3])) for _ in range(2))))


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    return with_shapes(call, shape, *[(1, 1, 1, shape[3])] * 2) if len(shape) == 4 else None


def invalidate(call: Call) -> Iterator[Call]:
    yield with_shapes(call, *[(1, 1, 1, 3)] * 3)
    yield with_shapes(call, *[(1, 1, 2, 2)] * 3)


def box_call(outer: Shape, length: int) -> Call:
    return Call(
        OP, (counted((*outer, length)), floats((1, 1, 1, length), 70), floats((1, 1, 1, length), 200)), {"mode": 0}
    )


BOX = Box(
    "outer sizes 0 to 3, rows of up to 34 elements", (list(product(range(4), repeat=3)), range(2, 35, 2)), box_call
)
RECIPES = [Recipe(OP, draw, reshape, (BOX,), data=draw_data, invalidate=invalidate, default_cases=CASES)]
