"""Hybrid calls: float32 data and quantized weights. A kernel may quantize the data while it runs."""

from functools import reduce

import numpy as np

from ...model.dtypes import NUMPY_TYPES
from ...model.graph import Array
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Meaning
from .estimate import Estimate, relative_error
from .precision import precision
from .result import real

HYBRID_RULES = (
    Meaning(
        "hybrid.result",
        "float32 data may have quantized weights, whose zero point is 0. The bias and the output are float32, and the "
        "result is that of the weights' real values.",
        {
            "weights.hybrid": "The data is float32, and the weights are quantized.",
            "weights.hybrid.one-scale": "Several output channels share one scale.",
            "weights.hybrid.asymmetric": "asymmetric_quantize_inputs is set.",
        },
        only_values=True,
    ),
    Meaning(
        "hybrid.error",
        "A kernel may round each row of the data to 8 bits. A row of an image is the whole image, or one pixel. The "
        "step is the row's largest magnitude divided by 127, or its range, with 0 included, divided by 255. Either is "
        "allowed whatever the options say, since XNNPACK always takes the second. So each element may move to its "
        "nearest step of either kind, and a row that holds only 0 and one other value stays as it is. In a sum of n "
        "products, scaling and taking off the zero point may move each element by n + 8 roundings of the range. A row "
        "gives anything if it holds NaN or an infinity, if its step is subnormal, or if its sum can overflow before "
        "the weights' scale is applied.",
    ),
)
_SYMMETRIC_STEPS, _ASYMMETRIC_STEPS = 127, 255
_SCALING_ROUNDINGS, _LARGEST_WEIGHT = 8, 128
_BFLOAT16_ERROR = 2.0**-7  # if it is cut off, and not rounded


def note_hybrid(call: Call, weights: Operand, units: int, notes: Notes) -> None:
    notes.feature("weights.hybrid")
    notes.feature("weights.hybrid.one-scale", weights.quantization and weights.quantization.is_per_tensor and units > 1)
    notes.feature("weights.hybrid.asymmetric", call.options.get("asymmetric_quantize_inputs"))


def rounded_to_int8(x: Estimate, row_length: int, terms: int) -> Estimate:
    """`hybrid.error`, for rows of so many consecutive elements, or for those along the last axis."""
    if not x.value.size:
        return x
    return x.widened(reduce(np.maximum, (_error(x, length, terms) for length in {row_length, *x.value.shape[-1:]})))


def _error(x: Estimate, row_length: int, terms: int) -> Array:
    rows = x.mapped(lambda part: part.reshape(-1, row_length))
    low, high = rows.low.min(1, initial=0, keepdims=True), rows.high.max(1, initial=0, keepdims=True)
    span = high - low
    steps = (np.maximum(-low, high) / _SYMMETRIC_STEPS, span / _ASYMMETRIC_STEPS)
    error = np.maximum(*(_to_nearest(rows.value, step) for step in steps))
    if not x.is_exact:  # the steps of a row that is known only roughly may lie anywhere
        error = np.where((rows.low == rows.high).all(1, keepdims=True), error, steps[0] / 2)
    has_step = (steps[1] >= precision().smallest_normal) & (span * terms * _LARGEST_WEIGHT <= precision().largest)
    error = np.where(has_step | (span == 0), error + relative_error(terms + _SCALING_ROUNDINGS) * span, np.nan)
    return error.reshape(x.value.shape)


def _to_nearest(x: Array, step: Array) -> Array:
    return np.asarray(abs(x - step * np.rint(x / np.where(step == 0, 1, step))))


def hybrid_weights(weights: Operand) -> Estimate:
    """`weights.blocks` lets a kernel keep a block's scale in bfloat16."""
    value, quant = real(weights), weights.quantization
    if not (quant and quant.block):
        return value
    scales = np.reshape(quant.scales, (*weights.shape[:-1], -1))
    is_cut = np.repeat(scales.astype(NUMPY_TYPES["bfloat16"]).astype(np.float64) != scales, quant.block, -1)
    return value.widened(_BFLOAT16_ERROR * is_cut * value.magnitude) if is_cut.any() else value
