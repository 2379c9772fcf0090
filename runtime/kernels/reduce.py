"""MEAN, SUM and the REDUCE operators."""

from math import prod
from typing import ClassVar

import numpy as np

from ...model.errors import UnsupportedModelError
from ...model.graph import Array, Shape
from ..arithmetic.base import Arithmetic, scale_of
from ..arithmetic.fixed_point import Multiplier, truncated
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter

_MAX_NAMED = 1024


class _Reduction(Arithmetic):
    ports = (DATA, Port("axis", INT32_64))
    plain_types: ClassVar[tuple[str, ...]] = ("float32", "int32", "int64")

    def configure(self, shape: Shape, axis: Parameter) -> list[Shape]:
        if prod(axis.shape) > _MAX_NAMED:
            raise UnsupportedModelError(f"naming more than {_MAX_NAMED:,} axes is out of scope")
        self.axes = self.resolved(axis.values().tolist() if prod(axis.shape) else [], len(shape))
        self.count = prod(shape[each] for each in self.axes)
        if self.is_quantized:
            self.multiplier = Multiplier.of(self.rescaling(scale_of(self.data[0]), scale_of(self.output)))
        if self.options["keep_dims"]:
            return [tuple(1 if each in self.axes else size for each, size in enumerate(shape))]
        return [tuple(size for each, size in enumerate(shape) if each not in self.axes)]

    def resolved(self, named: list[int], rank: int) -> tuple[int, ...]:
        return tuple({self.wrap_axis(axis, rank) for axis in named})

    def rescaling(self, scale: float, output_scale: float) -> float:
        return scale / output_scale


class Sum(_Reduction):
    operators = ("SUM",)

    def plain(self, x: Array) -> Array:
        return np.asarray(x.sum(self.axes, x.dtype))

    def quantized(self, x: Array) -> Array:
        return self.multiplier.times(np.asarray(x.sum(self.axes)))


class Mean(Sum):
    operators = ("MEAN",)

    def rescaling(self, scale: float, output_scale: float) -> float:
        return scale / output_scale / max(self.count, 1)

    def plain(self, x: Array) -> Array:
        sums = super().plain(x)
        return np.asarray(sums / np.float32(self.count)) if x.dtype == np.float32 else truncated(sums, self.count)


class ReduceMax(_Reduction):
    operators = ("REDUCE_MAX",)
    keeps_quantization = True
    pick: np.ufunc = np.maximum

    def plain(self, x: Array) -> Array:
        return np.asarray(self.pick.reduce(x, self.axes) if self.count else x.sum(self.axes))


class ReduceMin(ReduceMax):
    operators = ("REDUCE_MIN",)
    pick = np.minimum


class ReduceAll(_Reduction):
    operators = ("REDUCE_ALL",)
    plain_types, quantized_types = ("bool",), ()

    def plain(self, x: Array) -> Array:
        return np.asarray(x.all(self.axes))


class ReduceAny(ReduceAll):
    operators = ("REDUCE_ANY",)

    def plain(self, x: Array) -> Array:
        return np.asarray(x.any(self.axes))


class ReduceProd(_Reduction):
    """The quantized product is rescaled after each factor, by an equal share, so that it stays within 32 bits."""

    operators = ("REDUCE_PROD",)

    def rescaling(self, scale: float, output_scale: float) -> float:
        return float(scale / output_scale ** (1 / self.count)) if self.count else 1.0

    def plain(self, x: Array) -> Array:
        return np.asarray(x.prod(self.axes, x.dtype))

    def quantized(self, x: Array) -> Array:
        if not self.count:
            return np.asarray(self.plain(x) * min(round(1 / scale_of(self.output)), 2**31))
        product, *others = np.moveaxis(x, self.axes, range(len(self.axes))).reshape(self.count, -1)
        for factors in others:
            product = self.multiplier.times_wide(product * factors)
        return self.multiplier.times_wide(product)
