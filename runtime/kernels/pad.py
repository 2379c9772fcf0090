"""PAD and PADV2: surround the input with zeros, or with a given value."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..fast_copy import copy
from ..kernel import DATA, INT16_32_64, Kernel, Port
from ..parameter import Parameter
from ..window import surround


class Pad(Kernel):
    operators = ("PAD", "PADV2")
    ports = (DATA, Port("paddings", ("int8", *INT16_32_64)), Port("constant_values", optional=True))

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        if fill is None:
            self.default = self.zero()
        elif prod(fill) != 1:
            raise InvalidModelError(f"constant_values must have one element, but has shape {list(fill)}")
        padded, self.interior, self.borders = surround(shape, paddings.margins(len(shape)))
        return [padded]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        copy(self.interior.view(outputs[0]), inputs[0].reshape(self.interior.shape))
        fill = self.fill(inputs)
        for border in self.borders:
            copy(border.window.view(outputs[0]), fill)

    def fill(self, inputs: Sequence[Array]) -> Array:
        return inputs[1].reshape(()) if len(inputs) > 1 else np.array(self.default, inputs[0].dtype)

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        if position == 0:
            return self.interior.view(gradients[0]).ravel()
        return np.array([sum(border.window.view(gradients[0]).sum() for border in self.borders)], np.float64)
