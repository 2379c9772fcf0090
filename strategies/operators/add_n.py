"""ADD_N."""

from collections.abc import Iterator

from ...model.dtypes import TYPES
from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..arithmetic.elementwise import CASES
from ..arithmetic.operands import finished, first_operand, require_type
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, resized, signed

OP, MAX_INPUTS = "ADD_N", 17


def draw_term(factory: OperandFactory, shape: Shape) -> Operand:
    return first_operand(factory, shape, TYPES[factory.dtype].max // MAX_INPUTS)


def draw_data(factory: OperandFactory) -> Operand:
    return draw_term(factory, factory.shape(huge=False))


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    count = factory.source.pick((5, 6, 11, MAX_INPUTS)) if factory.rarely(30) else factory.source.integer(2, 4)
    others = (draw_term(factory, x.shape) for _ in range(count - 1))
    return finished(factory, OP, (x, *(other._replace(constant=x.constant or other.constant) for other in others)))


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call:
    return call.with_operands([resized(x, shape) for x in call.operands])


def fewer_inputs(call: Call) -> Iterator[Call]:
    count = len(call.operands)
    yield from (call.with_operands(call.operands[:kept]) for kept in dict.fromkeys((2, count // 2, count - 1)) if kept)
    yield call.with_operands(call.operands[1:])


BOX = Box(
    "2 to 9 rows of up to 69 elements",
    (range(2, 10), range(70)),
    lambda count, size: Call(OP, tuple(signed((size,), 70 * i) for i in range(count)), {}),
)
RECIPES = [
    Recipe(
        OP,
        draw,
        reshape,
        (BOX,),
        data=draw_data,
        rewrites={"count.": fewer_inputs},
        invalidate=lambda call: [call.with_operands(call.operands[:1])],
        default_cases=CASES,
    )
]
