"""TRANSPOSE_CONV: each tap scatters the whole input over the output."""

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..arithmetic.sliding_window import Sliding, check_images
from ..arithmetic.weighted import BIAS, Weighted
from ..kernel import DATA, INT32, Port
from ..parameter import Parameter


class TransposeConv(Sliding, Weighted):
    operators = ("TRANSPOSE_CONV",)
    ports = (Port("output_shape", INT32), Port("filter"), DATA, BIAS)
    data_position = 1

    def configure(self, wanted: Parameter, filter: Shape, image: Shape, bias: Shape | None = None) -> list[Shape]:
        check_images(image, filter)
        if filter[3] != image[3]:
            raise InvalidModelError(f"the filter {list(filter)} does not suit {image[3]} channel(s)")
        self.check_bias(bias, filter[0])
        self.shape = tuple(wanted.vector(4, at_least=0))
        if (self.shape[0], *self.place(self.shape, filter[1:3]), self.shape[3]) != (*image[:3], filter[0]):
            raise InvalidModelError(f"output_shape {list(self.shape)} does not suit the input {list(image)}")
        return [self.shape]

    def products(self, x: Array, weights: Array) -> Array:
        sums = np.zeros(self.shape, x.dtype)
        for i, j, windows, pixels in self.overlaps():
            sums[pixels] += x[windows] @ weights[:, i, j].T
        return sums
