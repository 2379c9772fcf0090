"""GATHER_ND: pick blocks by their coordinates on the leading axes."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..kernel import DATA, INT16_32_64, Kernel, Port
from ..parameter import Parameter
from ..window import Window


class GatherNd(Kernel):
    operators = ("GATHER_ND",)
    ports = (DATA, Port("indices", INT16_32_64))

    def configure(self, shape: Shape, indices: Parameter) -> list[Shape]:
        if not shape or not indices.shape:
            raise InvalidModelError("neither the input nor the indices can be a scalar")
        depth = indices.shape[-1]
        if depth > len(shape):
            raise InvalidModelError(f"indices have {depth} coordinates, but the input has rank {len(shape)}")
        if 0 in shape and 0 not in indices.shape:
            raise InvalidModelError("an empty input needs empty indices")
        self.indices, self.grid, self.block = indices, shape[:depth], prod(shape[depth:])
        if indices.buffer is not None:  # the shape is known without them
            for axis, size in enumerate(self.grid):
                self.check_indices(indices.buffer[axis::depth], size)
        return [indices.shape[:-1] + shape[depth:]]

    def rows(self) -> Array:
        """The number of each picked block."""
        coordinates = self.indices.values().reshape(prod(self.indices.shape[:-1]), len(self.grid))
        return coordinates @ np.array(Window.whole(self.grid).strides, np.intp)

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        source, target = inputs[0].reshape(-1, self.block), outputs[0].reshape(-1, self.block)
        source.take(self.rows(), axis=0, out=target, mode="clip")

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        result = self.zero_gradient()
        np.add.at(result.reshape(-1, self.block), self.rows(), gradients[0].reshape(-1, self.block))
        return result
