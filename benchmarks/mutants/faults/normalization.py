"""LOCAL_RESPONSE_NORMALIZATION, and Circle's INSTANCE_NORM, RMS_NORM and ROPE."""

import numpy as np

from opsieve.model import Array
from opsieve.runtime.kernels.normalization import InstanceNorm, LocalResponseNormalization, RmsNorm
from opsieve.runtime.kernels.rope import Rope

from ..mutant import mutant
from ..witness import data, fed, floats, ramp, single
from .shared import without_tail

LRN = "LOCAL_RESPONSE_NORMALIZATION"


@mutant(LRN, single(LRN, data(1, 1, 2, 1), radius=1, bias=1.0, alpha=1.0, beta=1.0))
class LocalNormReadsNeighbouringPixels(LocalResponseNormalization):
    """Slides its window over a whole row of the image, so it does not stop at a pixel's first and last channel."""

    def plain(self, x: Array) -> Array:
        return super().plain(x.reshape(*x.shape[:2], 1, -1))


@mutant(LRN, single(LRN, data(1, 1, 1, 2), radius=2, bias=1.0, alpha=1.0, beta=1.0))
class LocalNormWrapsLargeRadius(LocalResponseNormalization):
    """Limits the radius by taking it modulo the count of channels."""

    def plain(self, x: Array) -> Array:
        given = self.options
        self.options = {**given, "radius": given["radius"] % x.shape[3]}
        result, self.options = super().plain(x), given
        return result


@mutant(LRN, single(LRN, data(1, 1, 1, 1), bias=1.0, alpha=1.0, beta=0.75))
class LocalNormMisplacesRootForThreeQuarters(LocalResponseNormalization):
    """Has a shortcut for a beta of 0.75 that multiplies r = 1 / sqrt(s) by sqrt(sqrt(s)), and not by sqrt(r)."""

    def plain(self, x: Array) -> Array:
        if self.options["beta"] == 0.75:
            self.options = {**self.options, "beta": 0.25}
        return super().plain(x)


@mutant("INSTANCE_NORM", single("INSTANCE_NORM", data(2, 1, 2, 1), floats([1]), floats([0]), epsilon=0.5))
class InstanceNormPoolsBatch(InstanceNorm):
    """Takes the mean and the variance of an image's channel over the whole batch."""

    def plain(self, x: Array, *vectors: Array) -> Array:
        return super().plain(x.reshape(1, -1, *x.shape[2:]) if x.ndim == 4 else x, *vectors)


@mutant("INSTANCE_NORM", single("INSTANCE_NORM", data(1, 2, 2), floats([1, 2]), floats([0, 0]), epsilon=0.5))
class InstanceNormSharesGammaInRank3(InstanceNorm):
    """Does not advance the pointer to gamma in its loop for three axes."""

    def plain(self, x: Array, *vectors: Array) -> Array:
        return super().plain(x, vectors[0][:1] if x.ndim == 3 else vectors[0], vectors[1])


@mutant("INSTANCE_NORM", single("INSTANCE_NORM", data(1, 1, 2, 2), floats([1, 1]), floats([5]), epsilon=0.5))
class InstanceNormStretchesBetaOnlyWithGamma(InstanceNorm):
    """Decides from gamma alone whether the channels share one value, and finds zeros after a single beta."""

    def plain(self, x: Array, *vectors: Array) -> Array:
        gamma, beta = vectors
        return super().plain(x, gamma, np.pad(beta, (0, max(gamma.size - beta.size, 0)))[: gamma.size])


@mutant("RMS_NORM", single("RMS_NORM", fed(floats([[[1e-3]]])), floats([1]), epsilon=1e-6))
class RmsNormAddsEpsilonAfterRoot(RmsNorm):
    """Adds epsilon to the root, and not to the mean square."""

    def normalized(self, x: Array, axes: tuple[int, ...]) -> Array:
        return np.asarray(x / (np.sqrt((x * x).mean(axes, keepdims=True)) + self.options["epsilon"]))


@mutant("RMS_NORM", single("RMS_NORM", data(1, 1, 17), floats([1]), epsilon=1e-6))
class RmsNormDropsTailOfSquares(RmsNorm):
    """Adds the squares sixteen at a time if a row has that many, and forgets the rest."""

    def normalized(self, x: Array, axes: tuple[int, ...]) -> Array:
        return np.asarray(x / np.sqrt(without_tail(x * x, 16).mean(axes, keepdims=True) + self.options["epsilon"]))


@mutant("ROPE", single("ROPE", data(1, 1, 1, 2), ramp(1, 1, 1, 2), ramp(1, 1, 1, 2)))
class RopeOverwritesFirstHalf(Rope):
    """Works in place, so the second half is rotated against the first half's results."""

    def plain(self, x: Array, sin: Array, cos: Array) -> Array:
        half, result = x.shape[3] // 2, super().plain(x, sin, cos)
        result[..., half:] = x[..., half:] * cos[..., half:] + result[..., :half] * sin[..., half:]
        return result


@mutant("ROPE", single("ROPE", data(1, 1, 1, 2), ramp(1, 1, 1, 2), ramp(1, 1, 1, 2)))
class RopeReadsHalfOfEachTable(Rope):
    """Uses the first half of each table for both halves of a row, since a model's tables repeat."""

    def plain(self, x: Array, sin: Array, cos: Array) -> Array:
        return super().plain(x, *(np.tile(each[..., : x.shape[3] // 2], 2) for each in (sin, cos)))
