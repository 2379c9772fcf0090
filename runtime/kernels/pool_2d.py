"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D: fold each tap's pixels into the windows."""

import numpy as np

from ...model.graph import Array, Shape
from ..arithmetic.base import Arithmetic
from ..arithmetic.fixed_point import divided
from ..arithmetic.sliding_window import Sliding, check_images


class _Pool(Sliding, Arithmetic):
    keeps_quantization = True

    def configure(self, image: Shape) -> list[Shape]:
        check_images(image)
        return [(image[0], *self.place(image, (self.options["filter_height"], self.options["filter_width"])), image[3])]

    def folded(self, fold: np.ufunc, x: Array, start: float) -> Array:
        """The rows and then the columns, so that a pool costs its height plus its width, not their product."""
        for slide in (self.rows, self.columns):
            result = np.full((len(x), slide.windows, *x.shape[2:]), start, x.dtype)
            for _, windows, pixels in slide.overlaps():
                fold(result[:, windows], x[:, pixels], out=result[:, windows])
            x = result.swapaxes(1, 2)
        return x

    def counts(self, x: Array) -> Array:
        """How many pixels of each window lie on the image."""
        return self.folded(np.add, np.ones((1, *x.shape[1:3], 1), x.dtype), 0)


class AveragePool2D(_Pool):
    operators = ("AVERAGE_POOL_2D",)

    def plain(self, x: Array) -> Array:
        return np.asarray(self.folded(np.add, x, 0) / self.counts(x))

    def quantized(self, x: Array) -> Array:
        return divided(self.folded(np.add, x, 0), self.counts(x))


class MaxPool2D(_Pool):
    operators = ("MAX_POOL_2D",)

    def plain(self, x: Array) -> Array:
        return self.folded(np.maximum, x, -(2**17) if self.is_quantized else -np.inf)


class L2Pool2D(_Pool):
    operators = ("L2_POOL_2D",)
    quantized_types = ()

    def plain(self, x: Array) -> Array:
        return np.asarray(np.sqrt(self.folded(np.add, x * x, 0) / self.counts(x)))
