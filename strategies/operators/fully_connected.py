"""FULLY_CONNECTED."""

from collections.abc import Iterator
from functools import partial
from math import prod

from ...model.graph import Quantization, Shape
from ...oracle.call import Call, Operand
from ..arithmetic.numbers import counting
from ..arithmetic.operands import finished, first_operand, require_type
from ..arithmetic.scales import BLOCKS, hybrid_data
from ..arithmetic.weights import (
    box_weights,
    broken_weights,
    draw_channels,
    draw_weights,
    smaller,
    with_bias,
    with_weight_shape,
)
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, Rewrite, counted, make_call, resized
from ..shape import divisors

OP = "FULLY_CONNECTED"
MAX_PRODUCTS = 60_000


def draw_data(factory: OperandFactory) -> Operand:
    ranks = range(1, min(5, factory.scope.max_rank) + 1)
    ranks = ranks[1:2] if len(ranks) > 1 and not factory.source.chance(55) else ranks  # mostly a matrix
    *outer, depth = factory.shape(ranks, huge=False)
    if factory.scheme and factory.scheme.has_blocks:
        outer, depth = [min(size, 5) for size in outer], factory.source.pick(BLOCKS) * factory.source.pick((1, 2, 3))
    return hybrid_data(factory, first_operand(factory, (*outer, depth or 2)), by_row=True)


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    if not x.rank or not x.shape[-1]:
        raise Unfit
    source, depth, keeps = factory.source, x.shape[-1], factory.source.chance(35)
    if not keeps and x.value.size and source.chance(8 if factory.scheme else 25):
        depth = source.pick(divisors(x.value.size)) if source.chance(30) else prod(x.shape[1:]) if x.rank > 1 else depth
    units = draw_channels(factory, factory.room(MAX_PRODUCTS) // max(x.value.size, depth))
    if factory.scheme and factory.scheme.has_blocks and source.chance(80):  # LiteRT's kernel takes no fewer
        units = max(units, 4)
    weights = draw_weights(factory, x, (units, depth), 0, asymmetric=x.dtype == "int8" and factory.rarely(15))
    return finished(factory, OP, (x, *weights), keep_num_dims=keeps)


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    if not shape:
        return None
    x, (units, depth) = call.operands[0], call.operands[1].shape
    if depth == x.shape[-1]:
        depth = shape[-1]
    elif prod(shape) % depth:
        depth = prod(shape)
    return with_weight_shape(call, (units, depth), 0).with_operand(0, resized(x, shape))


def other_weights(call: Call) -> Iterator[Call]:
    x, (units, depth) = call.operands[0], call.operands[1].shape
    yield call.with_operand(0, resized(x, (x.value.size // depth, depth)))
    yield with_weight_shape(call, (units, x.shape[-1]), 0)
    yield from (with_weight_shape(call, (other, depth), 0) for other in smaller(units))


def invalidate(call: Call) -> Iterator[Call]:
    yield from broken_weights(call, 0)
    yield with_weight_shape(call, (call.operands[1].shape[0], 0), 0)
    x, (units, depth) = call.operands[0], call.operands[1].shape
    if x.is_float and depth % BLOCKS[0]:  # a block that the rows do not fill
        quantization = Quantization((1.0,) * units, (0,), block=BLOCKS[0])
        yield call.with_operand(1, Operand(counting("int4", (units, depth), 0, None), True, quantization))


def box_call(shape: Shape, units: int, depth: int, keeps: bool) -> Call:
    return make_call(OP, counted(shape), *box_weights((units, depth), 0), keep_num_dims=keeps)


SHAPES = [(6,), (1, 6), (2, 6), (1, 1, 6), (2, 3, 2), (1, 2, 3), (2, 1, 2, 3), (1, 2, 1, 3, 2), (0, 6)]
BOXES = (
    Box(
        "1 to 5 rows, depths 1 to 35, 1 to 18 outputs",
        (range(1, 6), range(1, 36), range(1, 19)),
        lambda rows, depth, units: box_call((rows, depth), units, depth, False),
    ),
    Box(
        "inputs of rank 1 to 5, every depth up to 12, 1 to 3 outputs, with and without keep_num_dims",
        (SHAPES, range(1, 4), range(1, 13), (False, True)),
        box_call,
    ),
)
REWRITES: dict[str, Rewrite] = {"bias.none": partial(with_bias, axis=0), "dense.": other_weights}
RECIPES = [
    Recipe(OP, draw, reshape, BOXES, data=draw_data, rewrites=REWRITES, invalidate=invalidate, default_cases=800)
]
