"""BATCH_MATMUL."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from ...model.graph import Quantization, Shape
from ...oracle.call import Call, Operand
from ..arithmetic.broadcasting import (
    draw_other_shape,
    plainer_pairs,
    reshaped_second,
    shape_pairs,
    with_shapes,
    with_unit_axes,
)
from ..arithmetic.operands import finished, first_operand, require_type, second_operand
from ..arithmetic.scales import hybrid_data, signed_weights
from ..arithmetic.weights import draw_channels, smaller, with_wrong_scales
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, counted, resized_scales, signed
from ..shape import not_empty

OP = "BATCH_MATMUL"
MAX_RANK, MAX_PRODUCTS = 5, 60_000
FLAGS = (False, True)


def matrix(rows: int, columns: int, is_transposed: bool) -> Shape:
    return (columns, rows) if is_transposed else (rows, columns)


def column_axis(rank: int, is_transposed: bool) -> int:
    return rank - 2 if is_transposed else rank - 1


def column_count(shape: Shape, is_transposed: bool) -> int:
    return shape[-2 if is_transposed else -1]


def draw_data(factory: OperandFactory) -> Operand:
    shape = factory.shape(range(2, MAX_RANK + 1), huge=False)
    x = first_operand(factory, (*with_unit_axes(factory, shape[:-2]), *shape[-2:]))
    return hybrid_data(factory, x, by_row=factory.source.chance(70))


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    if not 2 <= x.rank <= MAX_RANK:
        raise Unfit
    adj_x, adj_y, size = factory.source.chance(35), factory.source.chance(35), prod(not_empty(x.shape))
    batch = draw_other_shape(factory, x.shape[:-2], min(MAX_RANK, factory.scope.max_rank) - 2, 24)
    columns = draw_channels(factory, factory.room(MAX_PRODUCTS) // (size * max(prod(batch), 1)))
    shape = (*batch, *matrix(column_count(x.shape, adj_x), columns, adj_y))
    if factory.scheme:
        y = signed_weights(factory, "int8", shape, column_axis(len(shape), adj_y), factory.flavour)
        y = y._replace(constant=not factory.rarely(15))
    else:
        y = second_operand(factory, OP, x, shape)
    return finished(factory, OP, (x, y), adj_x=adj_x, adj_y=adj_y)


def columns_of(call: Call) -> int:
    return column_count(call.operands[1].shape, call.options["adj_y"])


def with_matrices(call: Call, first: Shape, batch: Shape, columns: int) -> Call:
    second = *batch, *matrix(column_count(first, call.options["adj_x"]), columns, call.options["adj_y"])
    return mend(with_shapes(call, first, second), call.operands[1].quantization)


def mend(call: Call, quantization: Quantization | None = None) -> Call:
    """Several scales, y's own or those given, stay on the axis of its columns."""
    y = call.operands[1]
    quantization, axis = quantization or y.quantization, column_axis(y.rank, call.options["adj_y"])
    if quantization is None or quantization.is_per_tensor:
        return call
    return call.with_operand(1, y._replace(quantization=resized_scales(replace(quantization, axis=axis), y.shape)))


def invalidate(call: Call) -> Iterator[Call]:
    if call.operands[0].is_float:
        y = call.operands[1]
        yield from (
            call.with_operand(1, other) for other in with_wrong_scales(y, column_axis(y.rank, call.options["adj_y"]))
        )


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    x, y = call.operands
    if list(axes[-2:]) != [x.rank - 2, x.rank - 1]:
        return None
    return with_matrices(
        call, shape, reshaped_second(y.shape[:-2], x.shape[:-2], axes[:-2], shape[:-2]), columns_of(call)
    )


def untransposed(call: Call) -> Iterator[Call]:
    for index, flag in enumerate(("adj_x", "adj_y")):
        if call.options[flag]:
            swapped = call.operands[index].value.swapaxes(-1, -2).copy()
            yield call.with_values(index, swapped).with_options(**{flag: False})


def other_shapes(call: Call) -> Iterator[Call]:
    x, y = call.operands
    for first, second in plainer_pairs(x.shape[:-2], y.shape[:-2]):
        yield with_matrices(call, (*first, *x.shape[-2:]), second, columns_of(call))
    yield from (with_matrices(call, x.shape, y.shape[:-2], other) for other in smaller(columns_of(call)))


def box_call(batches: tuple[Shape, Shape], rows: int, depth: int, columns: int, adj_x: bool, adj_y: bool) -> Call:
    y = signed((*batches[1], *matrix(depth, columns, adj_y)))
    return Call(OP, (counted((*batches[0], *matrix(rows, depth, adj_x))), y), {"adj_x": adj_x, "adj_y": adj_y})


BOXES = (
    Box(
        "two matrices with sizes 0 to 9, each transposed or not",
        ([((), ())], range(10), range(10), range(10), FLAGS, FLAGS),
        box_call,
    ),
    Box(
        "every pair of batches up to rank 3 with sizes 1 to 3, each matrix transposed or not",
        (shape_pairs(3, (1, 2, 3)), [2], [3], [4], FLAGS, FLAGS),
        box_call,
    ),
)
REWRITES = {"matmul.adj-": untransposed, "stretched": other_shapes}
RECIPES = [Recipe(OP, draw, reshape, BOXES, data=draw_data, rewrites=REWRITES, mend=mend, invalidate=invalidate)]
