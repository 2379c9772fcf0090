"""ADD, SUB, MUL, DIV, MAXIMUM and MINIMUM."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization, Shape
from ...oracle.arithmetic.operand_types import scale_of
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ..arithmetic.broadcasting import draw_other_shape, followed, plainer_pairs, shape_pairs, with_unit_axes
from ..arithmetic.drawing import finished, first_operand, require_type, second_operand
from ..arithmetic.numbers import numbers
from ..maker import Maker
from ..recipe import Axes, Box, Recipe, counted, resized
from ..shape import draw_shape

MAX_RANK, MAX_ELEMENTS = 6, 3000


def most(op: str, dtype: str, is_quantized: bool) -> float:
    """Plain integers stay where the result fits."""
    limit = TYPES[dtype].max
    return np.inf if is_quantized else limit**0.5 // 1 if op == "MUL" else limit // 2 if op in ("ADD", "SUB") else limit


def draw_data(op: str, maker: Maker) -> Operand:
    source, ranks = maker.source, range(min(MAX_RANK, maker.scope.max_rank) + 1)
    if maker.rarely(12):  # kernels have a path of their own for one element, whatever its rank
        shape = (1,) * source.pick([rank for rank in (0, 0, 1, 2) if rank in ranks])
    else:
        shape = with_unit_axes(maker, draw_shape(source, ranks, modest=maker.scope.modest, huge=False))
    return first_operand(maker, shape, most(op, maker.dtype, bool(maker.quantization)))


def without_zeros(y: Operand) -> Operand:
    zero = y.quantization.zero_point if y.quantization else 0
    return y.holding(np.where(y.value == zero, zero + (3 if zero < 100 else -3), y.value))


def draw(op: str, maker: Maker, x: Operand) -> Call:
    require_type(op, x)
    shape = draw_other_shape(maker, x.shape, min(MAX_RANK, maker.scope.max_rank), MAX_ELEMENTS)
    y = second_operand(
        maker, op, x, shape, 1000 if op == "DIV" and not x.quantization else most(op, x.dtype, bool(x.quantization))
    )
    y = without_zeros(y) if op == "DIV" and not maker.rarely(8) else y
    # The converter turns this off. Left on, it asks for an older kernel that takes few scales.
    is_rescaled = "pot_scale_int16" in SPECS[op].options and x.dtype == "int16"
    call = finished(maker, op, (x, y), **({"pot_scale_int16": False} if is_rescaled else {}))
    return finely_scaled(call) if op in ("ADD", "SUB") and x.quantization and maker.rarely(15) else call


def finely_scaled(call: Call) -> Call:
    """Where the operands nearly cancel, this shows how many bits a kernel keeps when it brings them to one scale."""
    (x, y), output = call.operands, call.output_quantization
    if not (y.quantization and output):
        return call
    y = y._replace(quantization=Quantization.per_tensor(0.77 * scale_of(x), y.quantization.zero_point))
    fine = Quantization.per_tensor(scale_of(x) / 200, output.zero_point)
    return replace(call.with_operand(1, y), output_quantization=fine)


def with_shapes(call: Call, shapes: tuple[Shape, Shape]) -> Call:
    return call.with_operands(list(map(resized, call.operands, shapes)))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, y = call.operands
    return with_shapes(call, (shape, followed(y.shape, x.shape, axes, shape)))


def other_shapes(call: Call) -> Iterator[Call]:
    return (with_shapes(call, pair) for pair in plainer_pairs(*(x.shape for x in call.operands)))


def other_quotients(call: Call) -> Iterator[Call]:
    x, y = call.operands
    yield call.with_operand(1, without_zeros(y))
    yield call.with_operands([without_zeros(x), y])


def mend(call: Call) -> Call:
    is_rescaled = "pot_scale_int16" in call.options and call.operands[0].dtype == "int16"
    return call.with_options(pot_scale_int16=not is_rescaled) if "pot_scale_int16" in call.options else call


def box_call(op: str, shapes: tuple[Shape, Shape], is_constant: bool) -> Call:
    y = without_zeros(Operand(7 * numbers("signed", "float32", shapes[1], 0, None), is_constant))
    return Call(op, (counted(shapes[0]), y), SPECS[op].options)


def recipe(op: str) -> Recipe:
    make, constancy = partial(box_call, op), (False, True)
    rows = [pair for n in range(70) for pair in dict.fromkeys([((n,), (n,)), ((n,), ()), ((), (n,)), ((2, n), (n,))])]
    boxes = (
        Box(
            "every pair of shapes up to rank 3 with sizes 0 to 3, the second fed or constant", (SMALL, constancy), make
        ),
        Box("every pair of shapes up to rank 5 with sizes 1 and 2", (DEEP, [False]), make),
        Box("rows of up to 69 elements, with a row, a scalar or two rows", (rows, constancy), make),
    )
    rewrites = {"stretched": other_shapes, "div.": other_quotients}
    return Recipe(op, partial(draw, op), reshape, boxes, data=partial(draw_data, op), rewrites=rewrites, mend=mend)


SMALL, DEEP = shape_pairs(3, (0, 1, 2, 3)), shape_pairs(5, (1, 2))
RECIPES = list(map(recipe, ("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM")))
