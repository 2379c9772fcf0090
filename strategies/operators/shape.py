"""SHAPE, FILL and ZEROS_LIKE."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...model import Tensor
from ...oracle.call import Call, Operand
from ...oracle.operators.arg_max import INT32, INT64
from ..arithmetic.elementwise import CASES, boxes, draw, recipe
from ..arithmetic.operands import finished, first_operand, require_type
from ..factory import OperandFactory, Unfit
from ..recipe import Box, Recipe, counted, integers, make_call
from ..shape import every_shape
from ..values import awkward_values


def draw_shape_of(factory: OperandFactory, x: Operand) -> Call:
    return draw("SHAPE", factory, x, out_type=INT64 if factory.rarely(35) else INT32)


def draw_value(factory: OperandFactory) -> Operand:
    value = first_operand(factory, ())
    return value.holding(factory.source.pick(list(awkward_values(value.dtype)))) if factory.rarely(30) else value


def draw_fill(factory: OperandFactory, value: Operand) -> Call:
    require_type("FILL", value)
    if value.rank:
        raise Unfit
    return finished(factory, "FILL", (factory.parameter(factory.shape(huge=False)), value))


def other_dims(call: Call) -> Iterator[Call]:
    dims = call.operands[0].numbers()
    yield from (call.with_values(0, dims[:axis] + dims[axis + 1 :]) for axis in range(len(dims)))
    yield call.with_values(0, [2])


FILLS = Box(
    "every shape up to rank 4 with sizes 0 to 3, and rows of up to 69 elements",
    ([*every_shape(range(5), range(4)), *zip(range(4, 70))],),
    lambda dims: Call("FILL", (integers(dims), counted(())), {}),
)
RECIPES = [
    recipe(
        "SHAPE",
        draw=draw_shape_of,
        boxes=boxes("SHAPE", *(partial(make_call, "SHAPE", out_type=n) for n in (INT32, INT64)), of_every_value=False),
        rewrites={"to.": lambda call: [call.with_options(out_type=INT32)]},
        invalidate=lambda call: [replace(call, declared=(Tensor("float32", (call.operands[0].rank,)),))],
    ),
    Recipe(
        "FILL",
        draw_fill,
        lambda _call, _axes, _shape: None,
        (FILLS,),
        data=draw_value,
        rewrites=dict.fromkeys(("rank.", "output.", "size.", "elements."), other_dims),
        default_cases=CASES,
    ),
    recipe("ZEROS_LIKE"),
]
