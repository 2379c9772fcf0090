"""Scales that follow from the operands: that of the bias, and an output scale that fits the results."""

from dataclasses import replace
from math import ceil, log2

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization
from ...oracle.arithmetic.operand_types import fixed_scale
from ...oracle.arithmetic.result import Computed, is_quantized
from ...oracle.arithmetic.weights import STATED_BIAS_TYPES
from ...oracle.call import Call
from ...oracle.common_checks import check_operands
from ...oracle.notes import Notes, Stop
from ...oracle.registry import SPECS, data_of
from .numbers import SYMMETRIC

_LARGEST_MULTIPLIER = 16
_FINEST_STEP = 2.0**-20


def with_bias_scales(call: Call) -> Call:
    """Sets the bias's scales. For int16 data it also sets `quantized_bias_type`, which some kernels read."""
    spec = SPECS[call.op]
    data = data_of(call)
    if "quantized_bias_type" in spec.options:
        # Without a bias, the converter states whichever type it was asked for.
        stated = call.options.get("quantized_bias_type") or STATED_BIAS_TYPES["int64"]
        for bias in spec.indices(call, "bias"):
            stated = STATED_BIAS_TYPES.get(call.operands[bias].dtype, 0)
        call = call.with_options(quantized_bias_type=stated if data.dtype == "int16" else 0)
    for weights, bias in zip(spec.indices(call, "weights"), spec.indices(call, "bias"), strict=False):
        if data.quantization and (own := call.operands[weights].quantization):
            scales = (np.float32(data.quantization.scale) * np.array(own.scales, np.float32)).tolist()
            quantization = Quantization(tuple(scales), (0,) * len(scales))
            return call.with_operand(bias, call.operands[bias]._replace(quantization=quantization))
    return call


def calibrated(call: Call, share: float = 1, *, after_activation: bool = False) -> Call:
    """Fits the output's scale as a converter would. With a `share` below 1, some results saturate."""
    if (found := _range(call, after_activation)) is None:
        return _with_given_scale(call)
    output, low, high = found
    type, least = TYPES[output.dtype], _unit(output) / _LARGEST_MULTIPLIER
    if output.dtype in SYMMETRIC:
        scale, zero_point = max(share * max(-low, high) / type.max, least), 0
    else:
        scale = max(share * (high - low) / (type.max - type.min), least)
        zero_point = min(round(type.min - share * low / scale), int(type.max))
    return replace(call, output_quantization=Quantization.per_tensor(scale, zero_point))


def plainly_calibrated(call: Call, zero_point: int = 0) -> Call:
    """Gives the output the accumulator's scale, times the least power of two at which the results fit."""
    if (found := _range(call, after_activation=False)) is None:
        return _with_given_scale(call)
    output, low, high = found
    type, unit = TYPES[output.dtype], _unit(output)
    # The zero point must leave a step on each side that has results.
    lowest, highest = type.min + 1 if low else type.min, type.max - 1 if high else type.max
    if output.dtype in SYMMETRIC or not lowest <= zero_point <= highest:
        zero_point = 128 if output.dtype == "uint8" and low else 0
    needed = max(high / (type.max - zero_point) if high else 0, low / (type.min - zero_point) if low else 0, unit)
    return replace(call, output_quantization=Quantization.per_tensor(unit * 2 ** ceil(log2(needed / unit)), zero_point))


def _unit(output: Computed) -> float:
    """A function that does not just rescale may have results that are far finer than its data."""
    return (output.unit or 1) if output.rescales else _FINEST_STEP


def _with_given_scale(call: Call) -> Call:
    """Gives the output the scale that the quantization scheme fixes for the operator, or else the data's."""
    types = SPECS[call.op].types
    if types and types.output_range and is_quantized(data_of(call)):
        return replace(call, output_quantization=fixed_scale(call, types))
    return replace(call, output_quantization=None)


def _range(call: Call, after_activation: bool) -> tuple[Computed, float, float] | None:
    """The output with the ends of its real values, 0 included; None if it has no scale of its own, or no values.

    A range taken before the activation is wider than the results, so only then does a missing clamp show.
    """
    spec, notes = SPECS[call.op], Notes()
    if not spec.types or spec.types.keep_quantization or spec.types.output_range:
        return None
    if not (spec.types.converts or is_quantized(data_of(call))):
        return None
    bare = replace(call, output_quantization=None)
    if not after_activation and "fused_activation_function" in call.options:
        bare = bare.with_options(fused_activation_function=0)
    try:
        check_operands(spec, bare, notes)
        (output,) = spec.outputs(bare, notes)
    except Stop:
        return None
    if notes.breaches or notes.gaps or not (isinstance(output, Computed) and output.quantization):
        return None
    values = output.estimate.value
    values = values[abs(values) < 1e30]
    return output, float(values.min(initial=0)), float(values.max(initial=0))
