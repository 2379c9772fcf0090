"""LOCAL_RESPONSE_NORMALIZATION, INSTANCE_NORM and RMS_NORM."""

from collections.abc import Sequence

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..arithmetic.base import Arithmetic
from ..kernel import DATA, Port


class LocalResponseNormalization(Arithmetic):
    operators = ("LOCAL_RESPONSE_NORMALIZATION",)
    quantized_types = ()

    def configure(self, shape: Shape) -> list[Shape]:
        if len(shape) != 4:
            raise InvalidModelError(f"the input needs four axes, but has shape {list(shape)}")
        if self.options["radius"] < 0:
            raise InvalidModelError(f"radius is {self.options['radius']}")
        return [shape]

    def plain(self, x: Array) -> Array:
        squares = x * x
        sums = squares.copy()
        for distance in range(1, min(self.options["radius"], x.shape[3] - 1) + 1):
            sums[..., distance:] += squares[..., :-distance]
            sums[..., :-distance] += squares[..., distance:]
        return np.asarray(x * (self.options["bias"] + self.options["alpha"] * sums) ** -self.options["beta"])


class RmsNorm(Arithmetic):
    operators = ("RMS_NORM",)
    ports: Sequence[Port] = (DATA, Port("gamma"))
    quantized_types = ()

    def channels(self, shape: Shape) -> int:
        return shape[-1]

    def configure(self, shape: Shape, *vectors: Shape) -> list[Shape]:
        if len(shape) not in (3, 4):
            raise InvalidModelError(f"the input needs three or four axes, but has shape {list(shape)}")
        if misfits := set(vectors) - {(1,), (self.channels(shape),)}:
            raise InvalidModelError(f"the shape {list(min(misfits))} does not suit {self.channels(shape)} channel(s)")
        return [shape]

    def normalized(self, x: Array, axes: tuple[int, ...]) -> Array:
        return np.asarray(x / np.sqrt((x * x).mean(axes, keepdims=True) + self.options["epsilon"]))

    def plain(self, x: Array, *vectors: Array) -> Array:
        return np.asarray(self.normalized(x, (-1,)) * vectors[0])


class InstanceNorm(RmsNorm):
    operators = ("INSTANCE_NORM",)
    ports = (DATA, Port("gamma"), Port("beta"))

    def channels(self, shape: Shape) -> int:
        return shape[3 if len(shape) == 4 else 1]

    def plain(self, x: Array, *vectors: Array) -> Array:
        pixels, (gamma, beta) = ((1, 2), vectors) if x.ndim == 4 else ((2,), [each[:, None] for each in vectors])
        return np.asarray(self.normalized(x - x.mean(pixels, keepdims=True), pixels) * gamma + beta)
