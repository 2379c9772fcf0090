"""RANGE and BROADCAST_ARGS."""

import numpy as np

from opsieve.model.graph import Shape
from opsieve.runtime.kernels.range import BroadcastArgs, Range
from opsieve.runtime.parameter import Parameter

from ..mutant import mutant
from ..witness import fed, floats, single
from .shared import Buffers


@mutant("RANGE", single("RANGE", fed(4), 0, -2))
class RangeRoundsUpAsIfAscending(Range):
    """Counts integers as (limit - start + delta - 1) / delta, which rounds up only for a positive delta."""

    def configure(self, *parameters: Parameter) -> list[Shape]:
        shapes = super().configure(*parameters)
        start, limit, delta = (each.values().item() for each in parameters)
        return shapes if isinstance(delta, float) else [((limit - start + delta - 1) // delta,)]


@mutant("RANGE", single("RANGE", fed(np.int64(2**53 + 1)), np.int64(2**53 + 2), np.int64(1)))
class RangeTakesInt64ThroughDouble(Range):
    """Computes start + i * delta as a double for every integer type."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        super().execute(inputs, outputs)
        with np.errstate(invalid="ignore"):
            outputs[0][:] = outputs[0].astype(np.float64)


@mutant("RANGE", single("RANGE", fed(floats(0)), floats(1.25), floats(1)))
class RangeRoundsFloatCountToNearest(Range):
    """Rounds a float32 count to the nearest whole number, to be safe from a quotient that is just above one."""

    def configure(self, *parameters: Parameter) -> list[Shape]:
        shapes = super().configure(*parameters)
        start, limit, delta = (each.values().item() for each in parameters)
        return [(int((limit - start) / delta + 0.5),)] if isinstance(delta, float) else shapes


@mutant("BROADCAST_ARGS", single("BROADCAST_ARGS", fed([0]), [1]))
class BroadcastArgsTakesLarger(BroadcastArgs):
    """Takes the larger of two sizes, so 0 and 1 give 1."""

    def configure(self, *parameters: Parameter) -> list[Shape]:
        shapes = super().configure(*parameters)
        for each in parameters:
            for place, size in enumerate(each.vector(each.shape[0]), len(self.sizes) - each.shape[0]):
                self.sizes[place] = max(self.sizes[place], size)
        return shapes


@mutant("BROADCAST_ARGS", single("BROADCAST_ARGS", fed([3]), [2, 3]))
class BroadcastArgsCopiesRestOfFirstOnly(BroadcastArgs):
    """Copies the leading sizes of a longer first shape, but leaves those of a longer second shape 1."""

    def configure(self, *parameters: Parameter) -> list[Shape]:
        shapes = super().configure(*parameters)
        extra = len(self.sizes) - parameters[0].shape[0]
        self.sizes[:extra] = [1] * extra
        return shapes
