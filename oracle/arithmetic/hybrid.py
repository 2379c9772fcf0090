"""Hybrid calls: float32 data and quantized weights. A kernel may quantize the data while it runs."""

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
        "A kernel may round each row of the data, or each image, to 8 bits. Its step is the largest magnitude "
        "divided by 127, or the range, with 0 included, divided by 255. Either is allowed whatever the options say, "
        "since XNNPACK always takes the second. So each element may move to its nearest step of either kind. A row "
        "that holds only 0 and one other value stays as it is. Scaling, and taking the zero point off in float32, may "
        "move each element by n + 8 roundings of the range. A row gives anything if it holds NaN or an infinity, or if "
        "its range overflows or its step is subnormal.",
    ),
)
_SYMMETRIC_STEPS, _ASYMMETRIC_STEPS = 127, 255
_SCALING_ROUNDINGS = 8
_BFLOAT16_ERROR = 2.0**-7  # if it is cut off, and not rounded


def note_hybrid(call: Call, weights: Operand, units: int, notes: Notes) -> None:
    notes.feature("weights.hybrid")
    notes.feature("weights.hybrid.one-scale", weights.quantization and weights.quantization.is_per_tensor and units > 1)
    notes.feature("weights.hybrid.asymmetric", call.options.get("asymmetric_quantize_inputs"))


def rounded_to_bytes(x: Estimate, row_length: int, terms: int) -> Estimate:
    """`hybrid.error`, for rows of so many consecutive elements."""
    if not x.value.size:
        return x
    rows = x.mapped(lambda part: part.reshape(-1, row_length))
    low, high = rows.low.min(1, initial=0, keepdims=True), rows.high.max(1, initial=0, keepdims=True)
    span = high - low
    steps = (np.maximum(-low, high) / _SYMMETRIC_STEPS, span / _ASYMMETRIC_STEPS)
    if x.is_exact:
        error = np.maximum(*(_to_nearest(rows.value, step) for step in steps))
    else:
        error = np.broadcast_to(steps[0] / 2, rows.value.shape)
    is_sound = (span == 0) | ((steps[1] >= precision().smallest_normal) & (span <= precision().largest))
    error = np.where(is_sound, error + relative_error(terms + _SCALING_ROUNDINGS) * span, np.nan)
    return x.widened(error.reshape(x.value.shape))


def _to_nearest(x: Array, step: Array) -> Array:
    return np.asarray(abs(x - step * np.rint(x / np.where(step == 0, 1, step))))


def hybrid_weights(weights: Operand) -> Estimate:
    """`weights.blocks` lets a kernel keep a block's scale in bfloat16."""
    value, used = real(weights), weights.quantization
    if not (used and used.block):
        return value
    scales = np.reshape(used.scales, (*weights.shape[:-1], -1))
    is_cut = np.repeat(scales.astype(NUMPY_TYPES["bfloat16"]).astype(np.float64) != scales, used.block, -1)
    return value.widened(_BFLOAT16_ERROR * is_cut * value.magnitude) if is_cut.any() else value
