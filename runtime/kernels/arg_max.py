"""ARG_MAX and ARG_MIN. Quantization keeps the order, so the stored values are compared."""

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape, Tensor
from ..arithmetic.base import Arithmetic, index_type
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter


class ArgMax(Arithmetic):
    operators = ("ARG_MAX",)
    ports = (DATA, Port("axis", INT32_64))
    plain_types = ("float32", "int32", "int8", "uint8", "bool")
    quantized_types = ("int8", "uint8")

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        return [("the output", self.output, (index_type(self.options, "output_type"),))]

    def per_tensor(self) -> list[Tensor]:
        return [*self.data]

    def configure(self, shape: Shape, axis: Parameter) -> list[Shape]:
        self.axis = self.wrap_axis(axis.scalar(), len(shape))
        if not shape[self.axis]:
            raise InvalidModelError(f"axis {self.axis} is empty")
        return [shape[: self.axis] + shape[self.axis + 1 :]]

    def plain(self, x: Array) -> Array:
        return np.asarray(x.argmax(self.axis))


class ArgMin(ArgMax):
    operators = ("ARG_MIN",)

    def plain(self, x: Array) -> Array:
        return np.asarray(x.argmin(self.axis))
