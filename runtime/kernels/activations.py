"""RELU and its clamped variants, LEAKY_RELU, ELU, GELU, HARD_SWISH, LOGISTIC and TANH."""

from math import erf

import numpy as np

from ...model.errors import UnsupportedModelError
from ...model.graph import Array, Options
from ..arithmetic.base import scale_of
from ..arithmetic.elementwise import Elementwise, Rescaling
from ..arithmetic.fixed_point import Multiplier


class Relu(Rescaling):
    """The clamp that every kernel ends with does all the work."""

    operators = ("RELU",)
    own_range = (0.0, np.inf)

    def plain(self, x: Array) -> Array:
        return x


class Relu6(Relu):
    operators = ("RELU6",)
    own_range = (0.0, 6.0)


class Relu0To1(Relu):
    operators = ("RELU_0_TO_1",)
    own_range = (0.0, 1.0)


class ReluN1To1(Relu):
    operators = ("RELU_N1_TO_1",)
    own_range = (-1.0, 1.0)


class LeakyRelu(Rescaling):
    operators = ("LEAKY_RELU",)

    def load(self, options: Options) -> None:
        self.alpha = np.float32(options["alpha"])
        if not np.isfinite(self.alpha):
            raise UnsupportedModelError(f"an alpha of {self.alpha} is out of scope")

    def prepare(self) -> None:
        super().prepare()
        self.slope = Multiplier.of(abs(float(self.alpha)) * scale_of(self.element) / scale_of(self.output))

    def plain(self, x: Array) -> Array:
        return np.where(x < 0, x * self.alpha, x)

    def quantized(self, x: Array) -> Array:
        return np.where(x < 0, self.slope.times(x if self.alpha > 0 else -x), self.multiplier.times(x))


class Elu(Elementwise):
    operators = ("ELU",)
    quantized_types = ("int8",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.maximum(x, 0) + (np.exp(np.minimum(x, 0)) - 1))


class Gelu(Elementwise):
    operators = ("GELU",)
    quantized_types = ("int8", "uint8", "int16")

    def plain(self, x: Array) -> Array:
        if self.options["approximate"]:
            curve = np.tanh((2 / np.pi) ** 0.5 * x * (1 + 0.044715 * x * x))
        else:
            curve = np.vectorize(erf, [x.dtype])(x * 0.5**0.5)
        return np.asarray(x * ((1 + curve) / 2))


class HardSwish(Elementwise):
    operators = ("HARD_SWISH",)
    quantized_types = ("int8", "uint8")

    def plain(self, x: Array) -> Array:
        return np.asarray(x * np.clip(x / 6 + 0.5, 0, 1))


class Tanh(Elementwise):
    operators = ("TANH",)
    quantized_types = ("int8", "uint8", "int16")
    function = np.tanh


class Logistic(Elementwise):
    operators = ("LOGISTIC",)
    quantized_types = ("int8", "uint8", "int16")

    def plain(self, x: Array) -> Array:
        return np.asarray((np.tanh(x / 2) + 1) / 2)
