"""SHAPE, FILL and ZEROS_LIKE."""

from collections.abc import Sequence

import numpy as np

from ...model.dtypes import DTYPES
from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape, Tensor
from ..arithmetic.base import Arithmetic, index_type
from ..arithmetic.elementwise import Elementwise
from ..kernel import INT32_64, Port
from ..parameter import Parameter


class ShapeOf(Arithmetic):
    operators = ("SHAPE",)
    plain_types = DTYPES
    reads_data = False

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        return [("the output", self.output, (index_type(self.options, "out_type"),))]

    def per_tensor(self) -> list[Tensor]:
        return []

    def configure(self, shape: Shape) -> list[Shape]:
        return [(len(shape),)]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][:] = self.input_shapes[0]


class Fill(Arithmetic):
    operators = ("FILL",)
    ports = (Port("dims", INT32_64), Port("value"))
    plain_types = ("float32", "float16", "int32", "int64", "bool")
    quantized_types = ("int8", "int16")
    keeps_quantization = True

    def configure(self, dims: Parameter, value: Shape) -> list[Shape]:
        if set(value) - {1}:
            raise InvalidModelError(f"value must have one element, but has shape {list(value)}")
        return [tuple(dims.vector(dims.length(), at_least=0))]

    def plain(self, value: Array) -> Array:
        return value


class ZerosLike(Elementwise):
    operators = ("ZEROS_LIKE",)
    plain_types = ("float32", "int32", "int64")

    def plain(self, x: Array) -> Array:
        return np.zeros_like(x)
