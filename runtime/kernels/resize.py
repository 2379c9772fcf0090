"""RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR: one axis, and then the other."""

import numpy as np

from ...model.errors import UnsupportedModelError
from ...model.graph import Array, Shape
from ..arithmetic.base import Arithmetic
from ..arithmetic.fixed_point import divided
from ..arithmetic.sliding_window import check_images
from ..kernel import DATA, INT32, Port
from ..parameter import Parameter

_ONE = 1 << 10  # in the fixed-point positions of the quantized kernel


class _Resize(Arithmetic):
    ports = (DATA, Port("size", INT32))
    keeps_quantization = True

    def configure(self, image: Shape, size: Parameter) -> list[Shape]:
        check_images(image)
        self.aligned, self.centred = self.options["align_corners"], self.options["half_pixel_centers"]
        if self.aligned and self.centred:
            raise UnsupportedModelError("align_corners with half_pixel_centers is out of scope")
        height, width = size.vector(2, at_least=1)
        # By axis, in the order of resizing. One that shrinks goes first, or the image in between could be huge.
        self.counts = {2: width, 1: height} if height > image[1] and width < image[2] else {1: height, 2: width}
        return [(image[0], height, width, image[3])]

    def ratio(self, size: int, count: int) -> tuple[int, int]:
        """The distance between outputs, as a fraction of pixels."""
        return (size - 1, count - 1) if self.aligned and count > 1 else (size, count)

    def positions(self, size: int, count: int) -> Array:
        """From the image's edge, or with aligned corners from the first pixel."""
        pixels, outputs = map(np.float32, self.ratio(size, count))
        return np.asarray((np.arange(count, dtype=np.float32) + np.float32(self.centred / 2)) * (pixels / outputs))


class ResizeNearestNeighbor(_Resize):
    operators = ("RESIZE_NEAREST_NEIGHBOR",)

    def plain(self, x: Array) -> Array:
        for axis, count in self.counts.items():
            x = x.take(np.minimum(self.nearest(self.positions(x.shape[axis], count)), x.shape[axis] - 1), axis)
        return x

    def nearest(self, positions: Array) -> Array:
        return np.asarray(positions.astype(np.float64) + self.aligned / 2, int)


class ResizeBilinear(_Resize):
    operators = ("RESIZE_BILINEAR",)

    def plain(self, x: Array) -> Array:
        for axis, count in self.counts.items():
            x = self.blended(x, axis, self.positions(x.shape[axis], count) - np.float32(self.centred / 2), 1)
        return x

    def quantized(self, x: Array) -> Array:
        for axis, count in self.counts.items():
            pixels, outputs = self.ratio(x.shape[axis], count)
            step = divided(np.asarray(_ONE * pixels), outputs)
            x = self.blended(x, axis, np.arange(count) * step + self.centred * (step - _ONE) // 2, _ONE)
        return divided(x, _ONE * _ONE)

    def blended(self, x: Array, axis: int, positions: Array, one: int) -> Array:
        """Between the two pixels around each position. Both the positions and the result count in 1 / `one`."""
        last = x.shape[axis] - 1
        whole, share = np.divmod(np.clip(positions, 0, last * one), one)
        before, share = whole.astype(int), share.reshape(-1, *[1] * (3 - axis))
        return np.asarray(x.take(before, axis) * (one - share) + x.take(np.minimum(before + 1, last), axis) * share)
