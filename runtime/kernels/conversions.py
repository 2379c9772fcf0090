"""QUANTIZE, DEQUANTIZE and CAST: the output has another type than the input."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ...model.dtypes import DTYPES, QUANTIZABLE
from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Quantization, Shape, Tensor
from ..arithmetic.base import dequantized, require_fit, require_scales, scale_of
from ..arithmetic.elementwise import Rescaling
from ..arithmetic.fixed_point import Multiplier


class _Conversion(Rescaling):
    output_types: ClassVar[tuple[str, ...]]

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        return [("the output", self.output, self.output_types)]

    def per_tensor(self) -> list[Tensor]:
        return [*self.data]


class _Scaling(_Conversion):
    scales: Quantization | None  # of the output, or else of the input

    def configure(self, shape: Shape) -> list[Shape]:
        if self.scales:
            require_fit(self.scales, shape)
        return [shape]


class Quantize(_Scaling):
    operators = ("QUANTIZE",)
    quantized_types = output_types = ("int8", "uint8", "int16", "int32")
    scales: Quantization

    def check_quantization(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().check_quantization(data, outputs)
        if self.output.quantization is None:
            raise InvalidModelError("the output has no scale")
        if self.output.dtype == "int32" and not self.is_quantized:
            raise UnsupportedModelError("quantizing float32 to int32 is out of scope")
        self.scales = require_scales(self.output, several=not self.is_quantized)

    def prepare(self) -> None:
        ratio = scale_of(self.element) / scale_of(self.output)
        self.multiplier = Multiplier.of(ratio, 2**30) if self.output.dtype == "int32" else Multiplier.of(ratio)

    def plain(self, x: Array) -> Array:
        scales, zero_points = self.scales.laid_over(x.shape)
        return np.asarray(np.nan_to_num(np.rint(x / np.asarray(scales, np.float32))) + zero_points)

    def quantized(self, x: Array) -> Array:
        return self.multiplier.times(x)


class Dequantize(_Scaling):
    operators = ("DEQUANTIZE",)
    plain_types = ("float16",)
    quantized_types = QUANTIZABLE
    output_types = ("float32",)

    def check_quantization(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self.scales = require_scales(data[0], several=True) if self.is_quantized else None

    def prepare(self) -> None:
        """It needs no multiplier."""

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        x = inputs[0].reshape(self.input_shapes[0])
        with np.errstate(all="ignore"):
            outputs[0][:] = (dequantized(x, self.scales) if self.scales else x).ravel()


class Cast(_Conversion):
    operators = ("CAST",)
    plain_types = output_types = DTYPES
    quantized_types = ()

    def plain(self, x: Array) -> Array:
        return x.astype(self.output.dtype)

    def clamped(self, result: Array) -> Array:
        return result
