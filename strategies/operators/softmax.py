"""SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ...oracle.call import Call, Operand
from ..arithmetic.drawing import first_operand
from ..arithmetic.elementwise import boxes, draw, draw_data, plain_call, recipe, reshape
from ..arithmetic.numbers import EXACT_FLAVOURS
from ..factory import OperandFactory
from ..recipe import Recipe

_CLASSES = (1001, 600)  # a classifier's row, whose sum outgrows a narrow accumulator


def draw_rows(op: str, factory: OperandFactory) -> Operand:
    """Sometimes far from zero, where exp overflows unless the largest element is taken off; or near it."""
    source = factory.source
    x = first_operand(factory, (1, source.pick(_CLASSES))) if factory.rarely(4) else draw_data(op, factory)
    if x.dtype == "float32" and op == "L2_NORMALIZATION" and factory.rarely(25):  # on either side of the least length
        return x.holding(x.value * source.pick((2.0**-14, 2.0**-26)))
    if x.dtype == "float32" and factory.flavour in EXACT_FLAVOURS and factory.rarely(30):
        return x.holding(x.value + source.pick((100, -200)))
    return x


def draw_softmax(factory: OperandFactory, x: Operand) -> Call:
    return draw(
        "SOFTMAX", factory, x, beta=factory.source.pick((0.5, 2.0, 0.125)) if factory.source.chance(30) else 1.0
    )


def one_row(call: Call) -> Iterator[Call]:
    values = call.operands[0].value
    if values.size:
        yield from (call.with_values(0, row) for row in values.reshape(-1, values.shape[-1])[:8])


def invalidate(call: Call) -> Iterator[Call]:
    yield reshape(call, (), ())
    if call.op == "SOFTMAX":
        yield call.with_options(beta=-1.0)
    if call.op == "L2_NORMALIZATION":
        yield call.with_options(fused_activation_function=1)


def of_rows(op: str, **options: Any) -> Recipe:
    return recipe(
        op,
        draw=draw_softmax if options else partial(draw, op),
        data=partial(draw_rows, op),
        boxes=boxes(op, partial(plain_call, op, **options), of_every_value=False),
        rewrites={"rows.": one_row} | {"softmax.": lambda call: [call.with_options(**options)]},
        invalidate=invalidate,
    )


RECIPES = [of_rows("SOFTMAX", beta=1.0), of_rows("LOG_SOFTMAX"), of_rows("L2_NORMALIZATION")]
