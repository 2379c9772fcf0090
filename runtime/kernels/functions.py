"""ABS, NEG, SIGN, SQUARE, SQRT, RSQRT, EXP, LOG, SIN, COS, CEIL, FLOOR, ROUND and LOGICAL_NOT."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.elementwise import Elementwise, Rescaling


class _Tabled(Elementwise):
    quantized_types = ("int8", "int16")


class Abs(Rescaling):
    operators = ("ABS",)
    plain_types = ("float32", "int32", "int16")
    quantized_types = ("int8", "int16")

    def plain(self, x: Array) -> Array:
        return np.asarray(np.abs(x))


class Neg(Elementwise):
    operators = ("NEG",)
    plain_types = ("float32", "int32", "int64")

    def plain(self, x: Array) -> Array:
        return np.asarray(-x)


class Sign(Elementwise):
    operators = ("SIGN",)
    plain_types = ("float32", "int32")

    def plain(self, x: Array) -> Array:
        return np.asarray((x > 0).astype(x.dtype) - (x < 0))


class Square(Elementwise):
    operators = ("SQUARE",)

    def plain(self, x: Array) -> Array:
        return np.asarray(x * x)


class Sqrt(_Tabled):
    operators = ("SQRT",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.sqrt(x))


class Rsqrt(_Tabled):
    operators = ("RSQRT",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.reciprocal(np.sqrt(x)))


class Exp(_Tabled):
    operators = ("EXP",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.exp(x))


class Log(_Tabled):
    operators = ("LOG",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.log(x))


class Sin(Elementwise):
    operators = ("SIN",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.sin(x))


class Cos(Elementwise):
    operators = ("COS",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.cos(x))


class Ceil(Elementwise):
    operators = ("CEIL",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.ceil(x))


class Floor(Elementwise):
    operators = ("FLOOR",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.floor(x))


class Round(Elementwise):
    operators = ("ROUND",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.round(x))


class LogicalNot(Elementwise):
    operators = ("LOGICAL_NOT",)
    plain_types = ("bool",)

    def plain(self, x: Array) -> Array:
        return np.asarray(~x)
