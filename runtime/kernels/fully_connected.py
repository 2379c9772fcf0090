"""FULLY_CONNECTED: one matrix product."""

from math import prod

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Shape
from ..arithmetic.hybrid import Int8Rows, to_int8
from ..arithmetic.weighted import BIAS, Weighted
from ..kernel import DATA, Port


class FullyConnected(Weighted):
    operators = ("FULLY_CONNECTED",)
    ports = (DATA, Port("weights"), BIAS)

    def configure(self, shape: Shape, weights: Shape, bias: Shape | None = None) -> list[Shape]:
        if len(weights) != 2:
            raise InvalidModelError(f"the weights must be a matrix, but have shape {list(weights)}")
        if self.options["weights_format"] or 0 in weights:
            raise UnsupportedModelError("shuffled or empty weights are out of scope")
        (units, depth), keeps = weights, self.options["keep_num_dims"]
        if shape[-1:] != (depth,) if keeps else prod(shape) % depth:
            raise InvalidModelError(f"the input {list(shape)} does not consist of rows of {depth}")
        self.check_bias(bias, units)
        return [(*shape[:-1], units) if keeps else (prod(shape) // depth, units)]

    def as_int8(self, x: Array) -> Int8Rows:
        return to_int8(x.reshape(-1, self.input_shapes[1][1]), asymmetric=self.options["asymmetric_quantize_inputs"])

    def products(self, x: Array, weights: Array) -> Array:
        return np.asarray(x.reshape(-1, weights.shape[1]) @ weights.T)
