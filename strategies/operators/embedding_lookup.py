"""EMBEDDING_LOOKUP."""

from collections.abc import Iterator

import numpy as np

from ...model.graph import Quantization, Shape
from ...oracle.call import Call, Operand
from ..arithmetic.numbers import counting
from ..arithmetic.operands import finished, first_operand, require_type
from ..arithmetic.scales import BLOCKS, draw_packed_type, signed_weights
from ..arithmetic.weights import with_wrong_scales
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, integers, resized

OP = "EMBEDDING_LOOKUP"


def draw_table(factory: OperandFactory) -> Operand:
    source, ranks = factory.source, range(2, 6 if factory.source.chance(35) else 3)
    rows, *sizes = factory.shape(ranks, huge=False)
    shape = rows or 2, *sizes
    if not factory.quantization or factory.rarely(8):
        return first_operand(factory, shape)
    dtype = draw_packed_type(factory) if factory.rarely(60) else "int8"
    if has_blocks := dtype != "int8" and source.chance(35):
        shape = min(shape[0], 20), source.pick(BLOCKS) * source.pick((1, 2, 3))
    table = signed_weights(factory, dtype, shape, 0, factory.flavour, has_blocks=has_blocks)
    return table if dtype != "int8" else table._replace(constant=factory.rarely(70))


def draw(factory: OperandFactory, table: Operand) -> Call:
    require_type(OP, table)
    if table.rank < 2 or not len(table.value):
        raise Unfit
    source, rows = factory.source, len(table.value)
    count = 0 if factory.rarely(3) else source.weighted({1: 3, 2: 4, 3: 4, 5: 3, 9: 1})
    return finished(factory, OP, (factory.parameter([source.below(rows) for _ in range(count)]), table))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    if len(shape) < 2 or axes[0] != 0 or not shape[0]:
        return None
    lookup, table = call.operands
    return call.with_operands([lookup.holding(np.minimum(lookup.value, shape[0] - 1)), resized(table, shape)])


def other_rows(call: Call) -> Iterator[Call]:
    rows = call.operands[0].numbers()
    yield from (call.with_values(0, [row]) for row in dict.fromkeys((0, *rows)))
    yield call.with_values(0, [0] * len(rows))


def invalidate(call: Call) -> Iterator[Call]:
    table = call.operands[1]
    yield call.with_operand(1, next(with_wrong_scales(table, 0)))
    quantization = Quantization((0.5,) * table.shape[1], (0,) * table.shape[1], 1)
    yield call.with_operand(1, Operand(counting("int8", table.shape, 0, None), True, quantization))


def box_call(dtype: str, columns: int, lookup: list[int]) -> Call:
    quantization = Quantization((1.0, 0.5, 0.25), (0,) * 3)
    table = (
        floats((3, columns))
        if dtype == "float32"
        else Operand(counting(dtype, (3, columns), 0, None), True, quantization)
    )
    return Call(OP, (integers(lookup), table), {})


BOX = Box(
    "three rows of 1 to 40 elements, in each type, with up to two of them picked",
    (("float32", "int8", "int4", "int2"), range(1, 41), ([], [0], [1], [2], [2, 1], [1, 1])),
    box_call,
)
REWRITES = dict.fromkeys(("embedding.", "output.empty", "size.", "elements.", "params."), other_rows)
RECIPES = [
    Recipe(OP, draw, reshape, (BOX,), data=draw_table, rewrites=REWRITES, invalidate=invalidate, default_cases=400)
]
