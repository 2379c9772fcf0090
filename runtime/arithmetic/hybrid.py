"""Quantizing float32 data while the model runs, so that its products with quantized weights are integers."""

from typing import NamedTuple

import numpy as np

from ...model.errors import UnsupportedModelError
from ...model.graph import Array, Quantization, Tensor
from .base import require_scales


class Int8Rows(NamedTuple):
    """Rows of int8 values, each with a scale and a zero point of its own."""

    values: Array
    scales: Array
    zero_points: Array

    @property
    def steps(self) -> Array:
        return np.asarray(self.values - self.zero_points)


def to_int8(rows: Array, *, asymmetric: bool) -> Int8Rows:
    """Quantizes each row along the last axis."""
    low, high = rows.min(-1, initial=0, keepdims=True), rows.max(-1, initial=0, keepdims=True)
    scales = (high - low) / np.float32(255) if asymmetric else np.maximum(-low, high) / np.float32(127)
    scales = np.where(scales == 0, np.float32(1), scales)
    zero_points = _nearest_int8(-128 - low / scales if asymmetric else np.zeros_like(scales))
    return Int8Rows(_nearest_int8(rows / scales + zero_points), scales, zero_points)


def _nearest_int8(numbers: Array) -> Array:
    return np.asarray(np.clip(np.rint(np.nan_to_num(numbers)), -128, 127), np.int64)


def weight_scales(weights: Tensor, axis: int) -> Quantization:
    """`axis` is that of the output channels."""
    quant = require_scales(weights, several=True)
    if not (quant.is_per_tensor or quant.block or (quant.axis == axis and len(set(quant.zero_points)) == 1)):
        raise UnsupportedModelError("weights that are quantized along another axis are out of scope")
    return quant


def hybrid_scales(weights: Tensor, axis: int) -> Quantization:
    if any((quant := weight_scales(weights, axis)).zero_points):
        raise UnsupportedModelError("weights with a zero point beside float32 data are out of scope")
    return quant
