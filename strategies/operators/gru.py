"""GRU."""

from collections.abc import Iterator

import numpy as np

from ...model.graph import Shape
from ...oracle.arithmetic.activation import NONE
from ...oracle.arithmetic.recurrent import TANH
from ...oracle.call import LEFT_OUT, Call, Operand
from ..arithmetic.operands import require_type
from ..arithmetic.recurrent import (
    box_factory,
    draw_input,
    draw_outer_size,
    draw_width,
    noise,
    plainer_data,
    weight_magnitude,
    with_operand_shapes,
)
from ..arithmetic.weights import smaller
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, counted, make_call

OP, _BIASES = "GRU", (2, 4)


def draw_data(factory: OperandFactory) -> Operand:
    depth = draw_width(factory)
    return draw_input(factory, (4 if depth > 32 else draw_outer_size(factory), 1, depth))


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    if x.rank != 3 or x.shape[1] != 1 or not 0 < x.shape[0] <= 6 or not x.shape[2]:
        raise Unfit
    source, call = factory.source, _built(factory, x, draw_width(factory))
    absent = source.weighted({(): 8, _BIASES: 1, _BIASES[:1]: 1, _BIASES[1:]: 1})
    call = call.with_operands([LEFT_OUT if i in absent else each for i, each in enumerate(call.operands)])
    return call.with_options(fused_activation_function=source.pick((NONE, TANH)))


def _built(factory: OperandFactory, x: Operand, units: int) -> Call:
    magnitudes = weight_magnitude(x), 1, 1.5 / units, 1, 1
    weights = (
        noise(factory, shape, magnitude) for shape, magnitude in zip(_shapes(x.shape, units), magnitudes, strict=True)
    )
    return make_call(OP, x, *weights)


def _shapes(data: Shape, units: int) -> list[Shape]:
    return [(3 * units, data[2]), (3 * units,), (3 * units, units), (3 * units,), (1, units)]


def _with_sizes(call: Call, data: Shape, units: int) -> Call:
    return with_operand_shapes(call, dict(enumerate([data, *_shapes(data, units)])))


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    return _with_sizes(call, shape, call.operands[5].shape[1]) if len(shape) == 3 and all(shape) else None


def _fewer_units(call: Call) -> Iterator[Call]:
    return (_with_sizes(call, call.operands[0].shape, units) for units in smaller(call.operands[5].shape[1]))


def _with_biases(call: Call) -> Iterator[Call]:
    bias = Operand(np.ones(len(call.operands[1].value), np.float32), constant=True)
    yield call.with_operands([bias if x.absent else x for x in call.operands])


def box_call(steps: int, depth: int, units: int) -> Call:
    return _built(box_factory(OP), counted((steps, 1, depth)), units)


RECIPES = [
    Recipe(
        OP,
        draw,
        reshape,
        (Box("1 to 4 steps, depths 1 to 9, 1 to 9 units", (range(1, 5), range(1, 10), range(1, 10)), box_call),),
        data=draw_data,
        rewrites={"gru.units": _fewer_units, "gru.no-bias": _with_biases, "data.": plainer_data},
        invalidate=lambda call: [call.with_options(return_sequences=True)],
        retype=lambda call, _dtype: call,
        default_cases=150,
    )
]
