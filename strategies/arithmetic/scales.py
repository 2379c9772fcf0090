"""Weights as converters store them: signed, sometimes packed, and with a scale for each slice or block."""

from math import prod

import numpy as np

from ...model.dtypes import NUMPY_TYPES
from ...model.graph import Array, Quantization, Shape
from ...oracle.call import Operand
from ..factory import OperandFactory
from .numbers import draw_scale, numbers, uniform

BLOCKS = (32, 32, 64, 128, 16)  # ai-edge-quantizer's sizes, and one that XNNPACK leaves to the builtin kernel
_SUBNORMAL = 2.0**-15  # in float16


def _spread(factory: OperandFactory, scale: float, count: int) -> Array:
    spread = uniform((count,), factory.take((count,)))
    return scale * (2.0 ** -(np.arange(count) % 3) if factory.is_exact else 3.0 ** (spread - 1))


def per_axis(factory: OperandFactory, quantization: Quantization, shape: Shape, axis: int) -> Quantization:
    """Per-axis scales near the given one. Every second zero point is halved."""
    if (count := shape[axis]) < 2:
        return quantization
    scales = _spread(factory, quantization.scale, count).astype(np.float32).tolist()
    return Quantization(tuple(scales), tuple(quantization.zero_point // (1 + i % 2) for i in range(count)), axis)


def in_blocks(factory: OperandFactory, quantization: Quantization, shape: Shape) -> Quantization:
    """Per-block scales, if a block size divides the last axis. Most are rounded to bfloat16, as quantizers do."""
    if not (sizes := [size for size in BLOCKS if shape[-1] % size == 0 and 0 not in shape]):
        return quantization
    block = factory.source.pick(sizes)
    scales = _spread(factory, quantization.scale, prod(shape) // block)
    scales = scales / scales.max() * _SUBNORMAL if factory.source.chance(15) else scales
    scales = scales if factory.source.chance(15) else scales.astype(NUMPY_TYPES["bfloat16"]).astype(np.float32)
    return Quantization(tuple(scales.astype(np.float16).tolist()), (0,), block=block)


def signed_weights(
    factory: OperandFactory, dtype: str, shape: Shape, axis: int, flavour: str, *, has_blocks: bool = False
) -> Operand:
    """Constant symmetric weights. `axis` is that of the output channels."""
    quantization = Quantization(draw_scale(factory.source, "int8", factory.flavour).scales, (0,))
    if has_blocks:
        quantization = in_blocks(factory, quantization, shape)
    elif factory.source.chance(60):
        quantization = per_axis(factory, quantization, shape, axis)
    values = numbers(flavour, dtype, shape, factory.take(shape), None)
    return Operand(
        np.asarray(np.maximum(values, -127)) if dtype == "int8" else values, True, quantization
    )  # never -128


def draw_packed_type(factory: OperandFactory) -> str:
    return "int2" if factory.scope.int2 and factory.source.chance(35) else "int4"


def hybrid_data(factory: OperandFactory, x: Operand, *, by_row: bool) -> Operand:
    """For a hybrid call: mostly 0 and one other value in each row or image, which 8 bits hold exactly."""
    scheme, source = factory.scheme, factory.source
    if not (scheme and scheme.is_hybrid):
        return x
    if factory.flavour == "special":  # a NaN spoils all that shares its scale, which in a layer would be everything
        return x.holding(4 * uniform(x.shape, factory.take(x.shape))) if factory.scope.is_layer else x
    if source.chance(30):
        return x
    outer = x.shape[:-1] if by_row else x.shape[: min(1, x.rank - 1)]
    levels = numbers(factory.flavour, "float32", (*outer, *[1] * (x.rank - len(outer))), factory.take(outer), None)
    noise = uniform(x.shape, factory.take(x.shape))
    if source.chance(20):  # as after a clip at both ends. An asymmetric kernel's zero point then falls on a half
        return x.holding(np.sign(noise) * levels)
    return x.holding(np.where(noise > -0.3, levels, 0))
