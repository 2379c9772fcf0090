"""SELECT and SELECT_V2: a pair of operands, as for ADD, and a condition."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..arithmetic.broadcasting import draw_other_shape, plainer_pairs, reshaped_second, shape_pairs, with_shapes
from ..arithmetic.operands import finished, require_type, second_operand
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, counted, floats
from ..shape import every_shape
from ..values import plain
from .binary import MAX_ELEMENTS, MAX_RANK, draw_data

OP = "SELECT_V2"


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    max_rank = min(MAX_RANK, factory.scope.max_rank)
    shape: Shape
    if x.rank > 1 and x.shape[0] == x.shape[-1] and factory.source.chance(50):
        y = second_operand(factory, OP, x, x.shape)
        shape = x.shape[:1]  # SELECT lays such a condition along the first axis, and SELECT_V2 along the last
    else:
        y = second_operand(factory, OP, x, draw_other_shape(factory, x.shape, max_rank, MAX_ELEMENTS))
        shape = draw_other_shape(factory, np.broadcast_shapes(x.shape, y.shape), max_rank, MAX_ELEMENTS)
    return finished(factory, OP, (Operand(plain("bool", shape, factory.take(shape)), factory.rarely(15)), x, y))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    condition, x, y = call.operands
    return with_shapes(
        call,
        reshaped_second(condition.shape, x.shape, axes, shape),
        shape,
        reshaped_second(y.shape, x.shape, axes, shape),
    )


def other_shapes(call: Call) -> Iterator[Call]:
    condition, x, y = (each.shape for each in call.operands)
    yield with_shapes(call, *[np.broadcast_shapes(condition, x, y)] * 3)
    for pair in plainer_pairs(x, y):
        yield from (with_shapes(call, other, *pair) for other in (*pair, condition))
    yield from (
        with_shapes(call, other, whole, whole) for whole, other in plainer_pairs(np.broadcast_shapes(x, y), condition)
    )


def other_conditions(call: Call) -> Iterator[Call]:
    condition = call.operands[0]
    yield call.with_operand(0, condition._replace(constant=False))
    yield call.with_values(0, ~condition.value)


def box_call(shapes: tuple[Shape, Shape], place: int) -> Call:
    """One of the three operands has the second shape."""
    condition, x, y = (shapes[1 if i == place else 0] for i in range(3))
    return Call(OP, (Operand(plain("bool", condition)), counted(x), floats(y, 100)), {})


BOX = Box(
    "every pair of shapes up to rank 3 with sizes 0 to 3, the second for each operand in turn",
    (shape_pairs(3, (0, 1, 2, 3)), range(3)),
    box_call,
)
REWRITES = {"stretched": other_shapes, "condition.": other_shapes, "condition.constant": other_conditions}


def draw_v1(factory: OperandFactory, x: Operand) -> Call:
    require_type("SELECT", x)
    shape = x.shape if not factory.source.chance(45) else factory.source.pick((x.shape[:1], x.shape[:1], ()))
    condition = Operand(plain("bool", shape, factory.take(shape)), factory.rarely(15))
    return finished(factory, "SELECT", (condition, x, second_operand(factory, "SELECT", x, x.shape)))


def reshape_v1(call: Call, _axes: Axes, shape: Shape) -> Call:
    condition, x, _ = call.operands
    return with_shapes(call, shape if condition.shape == x.shape else shape[: condition.rank], shape, shape)


def box_call_v1(shape: Shape, rank: int) -> Call | None:
    if len(shape) < rank < 3 or (rank == 3 and len(shape) < 2):
        return None
    return Call("SELECT", (Operand(plain("bool", shape[:rank])), counted(shape), floats(shape, 100)), {})


RECIPES = [
    Recipe(OP, draw, reshape, (BOX,), data=partial(draw_data, OP), rewrites=REWRITES),
    Recipe(
        "SELECT",
        draw_v1,
        reshape_v1,
        (
            Box(
                "every shape up to rank 3 with sizes 0 to 3, with a scalar, a vector or a whole condition",
                (every_shape(range(4), range(4)), (0, 1, 3)),
                box_call_v1,
            ),
        ),
        data=partial(draw_data, "SELECT"),
        rewrites={"select.": lambda call: [with_shapes(call, *[call.operands[1].shape] * 3)]},
        invalidate=lambda call: [with_shapes(call, (1, 1), (1,), (1,))],
        default_cases=300,
    ),
]
