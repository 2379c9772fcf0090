"""The base of the recipes with weights and a bias: drawing those, and giving them another shape."""

from collections.abc import Iterator

import numpy as np

from ...model.graph import Quantization, Shape
from ...oracle.arithmetic.weights import BIAS_TYPES, WEIGHT_TYPES
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS, data_of
from ..factory import OperandFactory
from ..layers import CHANNELS
from ..recipe import floats, resized
from .numbers import EXACT_FLAVOURS, counting, draw_scale, numbers, uniform

# Around the widths of the tiles in which kernels compute their outputs.
_MANY = (5, 7, 8, 9, 12, 15, 16, 17, 24, 32, 33, 64, 67, 130)


def draw_channels(factory: OperandFactory, room: int) -> int:
    """At most `room`, or else 1."""
    source = factory.source
    if factory.scope.is_layer:
        count = source.pick(CHANNELS)
    else:
        count = source.pick(_MANY) if factory.rarely(35) else source.weighted({1: 5, 2: 5, 3: 4, 4: 3})
    return count if count <= room else max([1, *(other for other in (2, 3, 4, *_MANY) if other <= room)])


def draw_weights(
    factory: OperandFactory, x: Operand, shape: Shape, axis: int, *, asymmetric: bool = False
) -> tuple[Operand, ...]:
    """The weights, and mostly a bias. `axis` is that of the output channels."""
    source, dtype, units = factory.source, WEIGHT_TYPES[x.dtype], shape[axis]
    quantization = x.quantization and _draw_weight_scales(factory, dtype, units, axis, asymmetric)
    # A NaN among the weights spoils its whole channel, and so leaves little to test.
    flavour = "rough" if factory.flavour == "special" and not source.chance(25) else factory.flavour
    values = numbers(flavour, dtype, shape, factory.take(shape), quantization)
    values = np.maximum(values, -127) if dtype == "int8" else values  # a converter never writes -128
    is_fed = factory.scope.fed_parameters and source.chance(4 if factory.scope.small else 15)
    weights = Operand(values, not is_fed, quantization)
    if source.chance(18):
        return (weights,)
    bias_type = BIAS_TYPES[x.dtype][-source.chance(20)]
    most = 2.0 ** (8 * x.value.itemsize + 5)  # about what a few products come to
    most = 2.0**40 if bias_type == "int64" and source.chance(30) else most  # or what only that type holds
    flavour = "rough" if x.quantization and flavour == "special" else flavour
    values = numbers(flavour, bias_type, (units,), factory.take((units,)), None, most)
    return weights, Operand(values, not (factory.scope.fed_parameters and source.chance(60 if is_fed else 4)))


def _draw_weight_scales(factory: OperandFactory, dtype: str, units: int, axis: int, asymmetric: bool) -> Quantization:
    drawn = draw_scale(factory.source, dtype, factory.flavour)
    if dtype == "uint8" or asymmetric:
        return drawn
    if units == 1 or not factory.source.chance(60):
        return Quantization(drawn.scales, (0,))
    spread = uniform((units,), factory.take((units,)))
    factors = 2.0 ** -(np.arange(units) % 3) if factory.flavour in EXACT_FLAVOURS else 3.0 ** (spread - 1)
    return Quantization(tuple((drawn.scale * factors).astype(np.float32).tolist()), (0,) * units, axis)


def weights_index(call: Call) -> int:
    return SPECS[call.op].indices(call, "weights")[0]


def with_weight_shape(call: Call, shape: Shape, axis: int) -> Call:
    """The scales and the bias follow the number of output channels."""
    index, units = weights_index(call), shape[axis]
    if shape == (weights := call.operands[index]).shape:
        return call
    if (used := weights.quantization) and len(used.scales) > 1:
        scales = tuple(np.resize(used.scales, units).tolist())
        weights = weights._replace(quantization=Quantization(scales, (0,) * units, axis if units > 1 else 0))
    call = call.with_operand(index, resized(weights, shape))
    for bias in SPECS[call.op].indices(call, "bias"):
        call = call.with_operand(bias, resized(call.operands[bias], (units,)))
    return call


def smaller(number: int) -> list[int]:
    """Sizes to try in its place, the plainest first."""
    return [other for other in dict.fromkeys((1, 2, 3, number // 2, number - 1)) if 0 < other != number]


def with_bias(call: Call, axis: int) -> Iterator[Call]:
    spec = SPECS[call.op]
    if not spec.indices(call, "bias"):
        units, dtype = call.operands[weights_index(call)].shape[axis], data_of(call).dtype
        yield call.with_operands((*call.operands, Operand(counting(BIAS_TYPES[dtype][0], (units,), 0, None), True)))


def broken_weights(call: Call, axis: int) -> Iterator[Call]:
    """Weights with a scale too many or hybrid ones, and an int16 bias. The common edits make none of these."""
    index = weights_index(call)
    weights = call.operands[index]
    if used := weights.quantization:
        count = weights.shape[axis] + 1
        too_many = Quantization((used.scale,) * count, (0,) * count, axis)
        yield call.with_operands(
            (
                *call.operands[:index],
                weights._replace(quantization=too_many),
                *call.operands[index + 1 : len(SPECS[call.op].inputs) - 1],
            )
        )
    else:
        hybrid = Operand(counting("int8", weights.shape, 0, None), True, Quantization.per_tensor(1, 0))
        yield call.with_operand(index, hybrid)
    for bias in SPECS[call.op].indices(call, "bias"):
        yield call.with_operand(bias, Operand(np.asarray(call.operands[bias].value.astype(np.int16)), True))


def box_weights(shape: Shape, axis: int) -> tuple[Operand, Operand]:
    """Whole numbers of both signs, since counting ones would hide a swap of two taps behind a small difference."""
    weights = numbers("signed", "float32", shape, 0, None)
    return Operand(weights, True), floats((shape[axis],))._replace(constant=True)
