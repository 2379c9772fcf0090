"""SOFTMAX, LOG_SOFTMAX, L2_NORMALIZATION and CUMSUM, where each result depends on its whole row."""

import numpy as np

from opsieve.model import Array
from opsieve.runtime.kernels.cumsum import Cumsum
from opsieve.runtime.kernels.softmax import L2Normalization, LogSoftmax, Softmax

from ..mutant import mutant
from ..witness import data, fed, floats, single


@mutant("SOFTMAX", single("SOFTMAX", fed(floats([[200, 201], [0, 1]])), beta=1.0))
class SoftmaxCarriesMaximumOver(Softmax):
    """Does not reset the maximum between rows, so a row far below an earlier one underflows."""

    def below_top(self, x: Array) -> Array:
        tops = x.max(-1, keepdims=True)
        return np.asarray(np.fmax.accumulate(tops.ravel()).reshape(tops.shape) - x)


@mutant("LOG_SOFTMAX", single("LOG_SOFTMAX", fed(floats([100, 101]))))
class LogSoftmaxKeepsMaximumIn(LogSoftmax):
    """Takes float32 exponentials without subtracting the row's maximum."""

    def plain(self, x: Array) -> Array:
        return np.asarray(x - np.log(np.exp(x).sum(-1, keepdims=True)))


@mutant("L2_NORMALIZATION", single("L2_NORMALIZATION", fed(floats([3e-4, 4e-4]))))
class L2NormalizationBoundsSquaredLength(L2Normalization):
    """Applies the lower bound of 10^-6 to the sum of squares, and not to its root."""

    def plain(self, x: Array) -> Array:
        return np.asarray(x / np.sqrt(np.maximum((x * x).sum(-1, keepdims=True), np.float32(1e-6))))


@mutant("CUMSUM", single("CUMSUM", data(2), 0, exclusive=True, reverse=True))
class CumsumIgnoresExclusiveInReverse(Cumsum):
    """Reads the option exclusive only in its forward loop."""

    def plain(self, x: Array) -> Array:
        sums = super().plain(x)
        return np.asarray(sums + x) if self.options["exclusive"] and self.options["reverse"] else sums
