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
    function = np.abs


class Neg(Elementwise):
    operators = ("NEG",)
    plain_types = ("float32", "int32", "int64")
    function = np.negative


class Sign(Elementwise):
    operators = ("SIGN",)
    plain_types = ("float32", "int32")

    def plain(self, x: Array) -> Array:
        return np.asarray((x > 0).astype(x.dtype) - (x < 0))


class Square(Elementwise):
    operators = ("SQUARE",)
    function = np.square


class Sqrt(_Tabled):
    operators = ("SQRT",)
    function = np.sqrt


class Rsqrt(_Tabled):
    operators = ("RSQRT",)

    def plain(self, x: Array) -> Array:
        return np.asarray(np.reciprocal(np.sqrt(x)))


class Exp(_Tabled):
    operators = ("EXP",)
    function = np.exp


class Log(_Tabled):
    operators = ("LOG",)
    function = np.log


class Sin(Elementwise):
    operators = ("SIN",)
    function = np.sin


class Cos(Elementwise):
    operators = ("COS",)
    function = np.cos


class Ceil(Elementwise):
    operators = ("CEIL",)
    function = np.ceil


class Floor(Elementwise):
    operators = ("FLOOR",)
    function = np.floor


class Round(Elementwise):
    operators = ("ROUND",)
    function = np.rint


class LogicalNot(Elementwise):
    operators = ("LOGICAL_NOT",)
    plain_types = ("bool",)
    function = np.logical_not
