"""CONV_2D and DEPTHWISE_CONV_2D: one product of whole images for each tap of the filter."""

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..arithmetic.sliding_window import Sliding, check_images
from ..arithmetic.weighted import BIAS, Weighted
from ..kernel import DATA, Port


class _Convolution(Sliding, Weighted):
    ports = (DATA, Port("filter"), BIAS)

    def configure(self, image: Shape, filter: Shape, bias: Shape | None = None) -> list[Shape]:
        check_images(image, filter)
        if not self.suits(image[3], filter):
            raise InvalidModelError(f"the filter {list(filter)} does not suit {image[3]} channel(s)")
        self.check_bias(bias, filter[self.unit_axis])
        self.shape = image[0], *self.place(image, filter[1:3]), filter[self.unit_axis]
        return [self.shape]

    def suits(self, channels: int, filter: Shape) -> bool:
        raise NotImplementedError

    def tap(self, pixels: Array, weights: Array) -> Array:
        """What one tap adds to the windows, given its weights as [first axis, last axis] of the filter."""
        raise NotImplementedError

    def products(self, x: Array, weights: Array) -> Array:
        sums = np.zeros(self.shape, x.dtype)
        for i, j, windows, pixels in self.overlaps():
            sums[windows] += self.tap(x[pixels], weights[:, i, j])
        return sums


class Conv2D(_Convolution):
    operators = ("CONV_2D",)

    def suits(self, channels: int, filter: Shape) -> bool:
        return channels % filter[3] == 0 and filter[0] % (channels // filter[3]) == 0

    def tap(self, pixels: Array, weights: Array) -> Array:
        depth = weights.shape[1]
        groups = pixels.shape[3] // depth
        by_group = pixels.reshape(-1, groups, depth).swapaxes(0, 1) @ weights.reshape(groups, -1, depth).swapaxes(1, 2)
        return np.asarray(by_group.swapaxes(0, 1).reshape(*pixels.shape[:3], -1))


class DepthwiseConv2D(_Convolution):
    operators = ("DEPTHWISE_CONV_2D",)
    unit_axis = 3

    def suits(self, channels: int, filter: Shape) -> bool:
        return filter[0] == 1 and filter[3] % channels == 0

    def tap(self, pixels: Array, weights: Array) -> Array:
        return np.asarray(pixels.repeat(weights.size // pixels.shape[3], 3) * weights[0])
