"""SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...model.dtypes import TYPES
from ...oracle.call import Call, Operand
from ..arithmetic.calibration import plainly_calibrated
from ..arithmetic.elementwise import boxes, draw, draw_data, recipe, reshape
from ..arithmetic.operands import first_operand, masked
from ..factory import OperandFactory
from ..recipe import Recipe, make_call

_CLASSES = (1001, 600)  # a classifier's row, whose sum outgrows a narrow accumulator
_MASKS = (-np.inf, -np.inf, TYPES["float32"].min, -1e9, -1e4)  # what frameworks put in the place of a masked logit


def draw_rows(op: str, factory: OperandFactory) -> Operand:
    """Sometimes far from zero, where exp overflows unless the largest element is taken off; or near it."""
    source = factory.source
    is_classifier = factory.scope.shapes == "usual" and factory.rarely(4)
    x = first_operand(factory, (1, source.pick(_CLASSES))) if is_classifier else draw_data(op, factory)
    x = x if op == "L2_NORMALIZATION" else masked(factory, x, 30, _MASKS)
    if x.dtype == "float32" and op == "L2_NORMALIZATION" and factory.rarely(25):  # on either side of the least length
        return x.holding(x.value * source.pick((2.0**-14, 2.0**-26)))
    if x.is_float and factory.is_exact and factory.rarely(30):
        with np.errstate(over="ignore"):  # a mask at float16's lowest value becomes -inf, which is a mask too
            return x.holding(x.value + source.pick((100, -200)))
    return x


def draw_softmax(factory: OperandFactory, x: Operand) -> Call:
    beta = factory.source.pick((0.5, 2.0, 0.125)) if factory.source.chance(30) else 1.0
    call = draw("SOFTMAX", factory, x, beta=beta)
    return with_output(call, "int16") if x.dtype == "int8" and factory.rarely(25) else call


def with_output(call: Call, dtype: str) -> Call:
    return plainly_calibrated(replace(call, output_dtype=dtype))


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
        boxes=boxes(op, partial(make_call, op, **options), of_every_value=False),
        rewrites={
            "rows.": one_row,
            "softmax.": lambda call: [call.with_options(**options)],
            "to.": lambda call: [with_output(call, "")],
        },
        invalidate=invalidate,
    )


RECIPES = [of_rows("SOFTMAX", beta=1.0), of_rows("LOG_SOFTMAX"), of_rows("L2_NORMALIZATION")]
