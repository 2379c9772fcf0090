"""TOPK_V2."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ...oracle.call_verdict import examine
from ..arithmetic.operands import finished, first_operand, masked, require_type
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, integers, resized, signed
from .softmax import one_row

OP = "TOPK_V2"


def draw_data(factory: OperandFactory) -> Operand:
    return masked(factory, first_operand(factory, factory.shape(range(1, 7), huge=False)), 12)


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    if not x.rank:
        raise Unfit
    source, length = factory.source, x.shape[-1]
    k = 0 if factory.rarely(4) else source.pick((1, 2, 3, 5, length, source.integer(1, max(length, 1))))
    return finished(factory, OP, (x, factory.scalar(min(k, length))))


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    x, k = call.operands
    return call.with_operands([resized(x, shape), k.holding(np.minimum(k.value, shape[-1]))]) if shape else None


def plainer_rows(call: Call) -> Iterator[Call]:
    k = call.operands[1]
    yield call.with_values(1, np.ones_like(k.value))
    yield from one_row(call)
    yield call.with_values(0, np.array([1, 2])).with_values(1, np.minimum(k.value, 2))


def invalidate(call: Call) -> Iterator[Call]:
    values, indices = examine(call).tensors()
    yield call.declaring((values, indices._replace(dtype="float32")))


def box_call(shape: Shape, k: int) -> Call:
    return Call(OP, (signed(shape), integers(k)), {})


BOX = Box("up to three rows of up to 40 elements, every k", (list(product(range(4), range(41))), range(41)), box_call)
REWRITES = {"top-k.": plainer_rows, "output.empty": plainer_rows}
RECIPES = [
    Recipe(OP, draw, reshape, (BOX,), data=draw_data, rewrites=REWRITES, invalidate=invalidate, default_cases=300)
]
