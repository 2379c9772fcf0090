"""The base of the recipes with weights and a bias: drawing those, and giving them another shape."""

from collections.abc import Iterator

import numpy as np

from ...model.dtypes import PACKED
from ...model.graph import Quantization, Shape
from ...oracle.arithmetic.weights import BIAS_TYPES, WEIGHT_TYPES
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS, data_of
from ...oracle.spec import Scheme
from ..factory import OperandFactory
from ..layers import CHANNELS
from ..recipe import floats, resized, signed
from .numbers import counting, draw_scale, numbers
from .scales import signed_weights

# Around the widths of the tiles in which kernels compute their outputs.
_MANY = (5, 7, 8, 9, 12, 15, 16, 17, 24, 32, 33, 64, 67, 130)


def draw_channels(factory: OperandFactory, room: int) -> int:
    """A number of channels: at most `room`, but at least 1."""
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
    source, units = factory.source, shape[axis]
    scheme = factory.scheme or Scheme(x.dtype, WEIGHT_TYPES[x.dtype])
    # A NaN among the weights spoils its whole channel, and so leaves little to test.
    flavour = "rough" if factory.flavour == "special" and not source.chance(25) else factory.flavour
    if x.quantization and scheme.weights not in PACKED and (asymmetric or x.dtype == "uint8"):
        quantization = draw_scale(source, scheme.weights, factory.flavour)
        values = numbers(flavour, scheme.weights, shape, factory.take(shape), quantization)
        weights = Operand(np.maximum(values, -127) if asymmetric else values, True, quantization)
    elif x.quantization or scheme.is_hybrid:
        weights = signed_weights(factory, scheme.weights, shape, axis, flavour, has_blocks=scheme.has_blocks)
    else:
        weights = Operand(numbers(flavour, x.dtype, shape, factory.take(shape), None), True)
    may_be_fed = factory.scope.fed_parameters and scheme.weights not in PACKED
    is_fed = may_be_fed and source.chance(4 if factory.scope.small else 15)
    weights = weights._replace(constant=not is_fed)
    if source.chance(18) or not factory.scope.biases:
        return (weights,)
    bias_type = BIAS_TYPES[x.dtype][-1 if source.chance(20) else 0]
    most = 2.0 ** (8 * x.value.itemsize + 5)  # about what a few products come to
    most = 2.0**40 if bias_type == "int64" and source.chance(30) else most  # or what only that type holds
    flavour = "rough" if x.quantization and flavour == "special" else flavour
    values = numbers(flavour, bias_type, (units,), factory.take((units,)), None, most)
    return weights, Operand(values, not (factory.scope.fed_parameters and source.chance(60 if is_fed else 4)))


def weights_index(call: Call) -> int:
    return SPECS[call.op].indices(call, "weights")[0]


def with_weight_shape(call: Call, shape: Shape, axis: int) -> Call:
    """The scales and the bias follow the number of output channels."""
    index, units = weights_index(call), shape[axis]
    if shape == (weights := call.operands[index]).shape:
        return call
    call = call.with_operand(index, resized(weights, shape))
    for bias in SPECS[call.op].indices(call, "bias"):
        call = call.with_operand(bias, resized(call.operands[bias], (units,)))
    return call


def smaller(number: int) -> list[int]:
    """Sizes to try in place of `number`, the simplest first."""
    return [other for other in dict.fromkeys((1, 2, 3, number // 2, number - 1)) if 0 < other != number]


def with_bias(call: Call, axis: int) -> Iterator[Call]:
    spec = SPECS[call.op]
    if not spec.indices(call, "bias"):
        units, dtype = call.operands[weights_index(call)].shape[axis], data_of(call).dtype
        yield call.with_operands((*call.operands, Operand(counting(BIAS_TYPES[dtype][0], (units,), 0, None), True)))


def with_wrong_scales(weights: Operand, axis: int) -> Iterator[Operand]:
    """Two int8 versions: with one scale too many, and with per-axis scales and a zero point."""
    count, values = weights.shape[axis], counting("int8", weights.shape, 0, None)
    for scales, zero_point in ((count + 1, 0), (count, 1)):
        yield Operand(values, True, Quantization((0.5,) * scales, (zero_point,) * scales, axis if scales > 1 else 0))


def broken_weights(call: Call, axis: int) -> Iterator[Call]:
    """Calls with wrong weight scales, or an int16 bias. The common edits make none of these."""
    index, unbiased = weights_index(call), call.with_operands(call.operands[: len(SPECS[call.op].inputs) - 1])
    yield from (unbiased.with_operand(index, weights) for weights in with_wrong_scales(call.operands[index], axis))
    for bias in SPECS[call.op].indices(call, "bias"):
        yield call.with_operand(bias, Operand(np.asarray(call.operands[bias].value.astype(np.int16)), True))


def box_weights(shape: Shape, axis: int) -> tuple[Operand, Operand]:
    """Weights and a bias. With weights that count up, a swap of two taps would change the result too little."""
    return signed(shape)._replace(constant=True), floats((shape[axis],))._replace(constant=True)
