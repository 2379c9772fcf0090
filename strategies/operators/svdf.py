"""SVDF."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...model.graph import Quantization, Shape
from ...oracle.arithmetic.activation import NONE, RELU, RELU6, RELU_N1_TO_1
from ...oracle.arithmetic.operand_types import scale_of
from ...oracle.arithmetic.result import real
from ...oracle.call import LEFT_OUT, Call, Operand
from ..arithmetic.operands import require_type
from ..arithmetic.recurrent import (
    CASES,
    box_factory,
    draw_input,
    draw_outer_size,
    draw_width,
    in_floats,
    largest,
    noise,
    plainer_data,
    quantized,
    state,
    weight_magnitude,
    with_operand_shapes,
)
from ..arithmetic.weights import smaller
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, Rewrite, counted, make_call

OP = "SVDF"
_TIME_STEPS = 511  # as the quantizer leaves room in a 32-bit sum


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    if x.rank != 2 or not x.value.size:
        raise Unfit
    source = factory.source
    rank = source.weighted({1: 5, 2: 4, 3: 1})
    memory = source.pick((8, 10)) if factory.rarely(15) else draw_outer_size(factory)
    call = _built(factory, x, draw_width(factory), rank, memory)
    call = call.with_operand(3, LEFT_OUT) if source.chance(20) else call
    if not x.is_float:
        state_type, share = "int8" if source.chance(35) else "int16", source.pick((1, 1, 1, 0.4))
        return _integer(
            call,
            state_type,
            source.pick((0, 3, -10)) if state_type == "int8" else 0,
            share,
            no_activation=source.chance(25),
        )
    call = call.with_options(fused_activation_function=source.weighted({NONE: 10, RELU: 6, RELU6: 2, RELU_N1_TO_1: 2}))
    if source.chance(35):
        operands = [quantized(each, "int8") if i in (1, 2) else each for i, each in enumerate(call.operands)]
        return call.with_operands(operands).with_options(asymmetric_quantize_inputs=source.chance(50))
    return call


def _built(factory: OperandFactory, x: Operand, units: int, rank: int, memory: int) -> Call:
    filters = units * rank
    feature, time = noise(factory, (filters, x.shape[1]), 2 * weight_magnitude(x)), noise(factory, (filters, memory), 1)
    operands = x, feature, time, noise(factory, (units,), 1), state((x.shape[0], filters * memory))
    return make_call(OP, *operands, rank=rank)


def _integer(
    call: Call, state_type: str = "int16", zero_point: int = 0, share: float = 1, *, no_activation: bool = False
) -> Call:
    """So far only the call's data is quantized. With a `share` below 1, the state and the output saturate."""
    x, feature, time, bias, old = call.operands
    newest = share * max(float(abs(real(x).value @ feature.value.T).max()), largest(feature) * scale_of(x))
    quantization = Quantization.per_tensor(newest / np.iinfo(state_type).max, zero_point)
    magnitude = newest * largest(time) * min(call.options["rank"] * time.shape[1], 4) ** 0.5 + largest(bias)
    magnitude *= share
    time = quantized(time, state_type, largest(time) / min(_TIME_STEPS, np.iinfo(state_type).max))
    bias = quantized(bias, "int32", quantization.scale * scale_of(time))
    call = call.with_operands([x, quantized(feature, "int8"), time, bias, state(old.shape, state_type, quantization)])
    output = (
        Quantization.per_tensor(magnitude / 127, 7) if no_activation else Quantization.per_tensor(magnitude / 255, -128)
    )
    return replace(
        call.with_options(fused_activation_function=NONE if no_activation else RELU), output_quantization=output
    )


def retype(call: Call, dtype: str) -> Call:
    call = in_floats(call)
    return call if dtype == "float32" else _integer(call.with_operand(0, quantized(call.operands[0], dtype)))


def _with_sizes(call: Call, units: int = 0, rank: int = 0, memory: int = 0) -> Call:
    """0 keeps a size."""
    (batch, depth), (filters, old_memory) = call.operands[0].shape, call.operands[2].shape
    units, memory, rank = units or filters // call.options["rank"], memory or old_memory, rank or call.options["rank"]
    shapes = (units * rank, depth), (units * rank, memory), (units,), (batch, units * rank * memory)
    return with_operand_shapes(call, dict(enumerate(shapes, 1))).with_options(rank=rank)


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    return _with_sizes(with_operand_shapes(call, {0: shape})) if len(shape) == 2 and all(shape) else None


def _plainer_state(call: Call) -> Iterator[Call]:
    if not (x := call.operands[0]).is_float:
        yield from (_integer(in_floats(call).with_operand(0, x), state_type) for state_type in ("int16", "int8"))


def _with_bias(call: Call) -> Iterator[Call]:
    units = len(call.operands[1].value) // call.options["rank"]
    dtype = "float32" if call.operands[0].is_float else "int32"
    yield call.with_operand(3, Operand(np.ones(units, dtype), constant=True))


def invalidate(call: Call) -> Iterator[Call]:
    yield call.with_operand(4, call.operands[4]._replace(variable=False))
    yield call.with_options(fused_activation_function=RELU6)


def box_call(shape: Shape, units: int, rank: int, memory: int) -> Call:
    return _built(box_factory(OP), counted(shape), units, rank, memory)


SHAPES = [(batch, depth) for batch in (1, 2, 3) for depth in range(1, 10)]
BOXES = (
    Box(
        "batches of 1 to 3, depths 1 to 9, 1 to 5 units, ranks 1 to 3, memories of 1 to 5",
        (SHAPES, range(1, 6), range(1, 4), range(1, 6)),
        box_call,
    ),
)
REWRITES: dict[str, Rewrite] = {
    "svdf.rank": lambda call: (_with_sizes(call, rank=rank) for rank in smaller(call.options["rank"])),
    "svdf.memory": lambda call: (_with_sizes(call, memory=size) for size in smaller(call.operands[2].shape[1])),
    "recurrent.units": lambda call: (_with_sizes(call, size) for size in smaller(len(call.operands[1].value))),
    "svdf.int8-state": _plainer_state,
    "activation": lambda call: [call.with_options(fused_activation_function=NONE)],
    "svdf.no-bias": _with_bias,
    "weights.hybrid": lambda call: [in_floats(call)],
    "data.": plainer_data,
}
RECIPES = [
    Recipe(
        OP,
        draw,
        reshape,
        BOXES,
        data=lambda factory: draw_input(factory, (draw_outer_size(factory), draw_width(factory))),
        rewrites=REWRITES,
        invalidate=invalidate,
        retype=retype,
        default_cases=CASES,
    )
]
