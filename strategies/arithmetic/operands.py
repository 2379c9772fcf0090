"""Drawing the operands of an operator that computes, and finishing its call."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization, Shape
from ...oracle.arithmetic.activation import NONE, RELU, RELU6, RELU_N1_TO_1
from ...oracle.arithmetic.operand_types import scale_of
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS, data_of
from ..factory import OperandFactory, Unfit
from ..recipe import make_call
from .calibration import calibrated, plainly_calibrated, with_bias_scales
from .numbers import draw_scale, numbers, uniform


def first_operand(factory: OperandFactory, shape: Shape, most: float = np.inf) -> Operand:
    """An operand of the factory's type and flavour."""
    values = numbers(factory.flavour, factory.dtype, shape, factory.take(shape), factory.quantization, most)
    return Operand(values, factory.rarely(4), factory.quantization)


def second_operand(factory: OperandFactory, op: str, x: Operand, shape: Shape, most: float = np.inf) -> Operand:
    """An operand of the type of `x`. It is often a constant."""
    types, quantization = SPECS[op].types, x.quantization
    if quantization and types and not types.keep_quantization and factory.source.chance(75):
        quantization = draw_scale(factory.source, x.dtype, factory.flavour)
    values = numbers(factory.flavour, x.dtype, shape, factory.take(shape), quantization, most)
    return Operand(values, factory.source.chance(40), quantization)


def masked(factory: OperandFactory, x: Operand, percent: int, fills: Sequence[float] = (-np.inf, np.inf)) -> Operand:
    """Sometimes masks elements of `x`, as attention does. The first of each row is kept."""
    if not (x.is_float and x.rank and x.value.size and factory.rarely(percent)):
        return x
    source, (rows, columns) = factory.source, np.divmod(np.arange(x.value.size).reshape(x.shape), x.shape[-1])
    masks = (
        columns > rows % x.shape[-1],  # causal
        columns > x.shape[-1] // 2,  # padding
        (columns > 0) & (uniform(x.shape, 3) > 0),
    )
    mask, fill = source.pick(masks), source.pick(fills)
    return x.holding(np.where(mask, fill if np.isinf(fill) else max(fill, TYPES[x.dtype].min), x.value))


def require_type(op: str, x: Operand) -> None:
    types = SPECS[op].types
    if types and not types.admit(x.dtype, x.quantization is not None):
        raise Unfit


def finished(factory: OperandFactory, op: str, operands: tuple[Operand, ...], **options: Any) -> Call:
    """The call, with a fused activation if the operator has one, and with the scales of its bias and output."""
    source, spec = factory.source, SPECS[op]
    if "fused_activation_function" in spec.options:
        options["fused_activation_function"] = source.weighted({NONE: 14, RELU: 2, RELU6: 2, RELU_N1_TO_1: 2})
    if "asymmetric_quantize_inputs" in spec.options and factory.scheme and factory.scheme.is_hybrid:
        options["asymmetric_quantize_inputs"] = source.chance(60)
    call = make_call(op, *operands, **options)
    if not operands[spec.data_index].quantization or (spec.types and spec.types.keep_quantization):
        return call
    call = with_output_scale(factory, with_bias_scales(call))
    return _far_beyond_range(factory, call) if spec.indices(call, "bias") and factory.rarely(4) else call


def _far_beyond_range(factory: OperandFactory, call: Call) -> Call:
    """Gives one channel a bias of about 2^30 steps. Its result must saturate like any other."""
    weights, bias, quantization = call.operands[1], call.operands[-1], call.output_quantization
    assert quantization is not None
    values = bias.value.copy()
    values[0] = factory.source.pick((1_600_000_000, -1_600_000_000))
    scale = scale_of(data_of(call)) * scale_of(weights) / factory.source.pick((0.75, 0.75, 3))
    return replace(
        call.with_values(len(call.operands) - 1, values),
        output_quantization=Quantization.per_tensor(scale, quantization.zero_point),
    )


def with_output_scale(factory: OperandFactory, call: Call) -> Call:
    source = factory.source
    if factory.is_exact and not source.chance(20):
        return plainly_calibrated(call, source.pick((0, 5, -9, 100)))
    return calibrated(call, 0.4 if source.chance(15) else 1, after_activation=source.chance(30))
