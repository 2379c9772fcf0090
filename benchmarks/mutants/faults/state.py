"""State left from the last invocation: each of these gets the first one right."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from opsieve.model import Array
from opsieve.model.graph import Shape
from opsieve.runtime.kernels.dynamic_update_slice import DynamicUpdateSlice
from opsieve.runtime.kernels.gather import Gather
from opsieve.runtime.kernels.pad import Pad
from opsieve.runtime.kernels.reshape import Reshape
from opsieve.runtime.kernels.split import SplitV
from opsieve.runtime.kernels.strided_slice import Entry, StridedSlice
from opsieve.runtime.parameter import Parameter

from ..mutant import Runtime, mutant
from ..witness import data, fed, ramp, single
from .shared import Buffers


@mutant("STRIDED_SLICE", single("STRIDED_SLICE", data(2), fed([0], [1]), fed([1], [2]), [1]))
class StridedSliceKeepsFirstParameters(StridedSlice):
    """Reads its run-time vectors once."""

    first: list[Entry] | None = None

    def entries(self, begin: Parameter, end: Parameter, strides: Parameter) -> list[Entry]:
        self.first = self.first or super().entries(begin, end, strides)
        return self.first


@mutant("PADV2", single("PADV2", data(1), [[1, 0]], fed(np.float32(7), np.float32(8))))
class PadV2KeepsFirstValue(Pad):
    """Reads a run-time fill value once."""

    first: Array | None = None

    def fill(self, inputs: Buffers) -> Array:
        if self.first is None:
            self.first = super().fill(inputs).copy()
        return self.first


@mutant("PAD", single("PAD", data(1), fed([[1, 0]], [[0, 1]])))
class PadFillsOncePerShape(Pad):
    """Fills the border only when a shape has changed, though the border may have moved."""

    filled: tuple[Sequence[Shape], Shape] | None = None

    def configure(self, shape: Shape, paddings: Parameter, fill: Shape | None = None) -> list[Shape]:
        (self.padded,) = super().configure(shape, paddings, fill)
        return [self.padded]

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        if self.filled == (self.input_shapes, self.padded):
            self.borders = []
        self.filled = self.input_shapes, self.padded
        super().execute(inputs, outputs)


@mutant("GATHER", single("GATHER", fed(ramp(1), -ramp(1)), [0], axis=0))
class GatherCachesForConstantIndices(Gather):
    """Keeps its result until it is configured again, as if the table were constant."""

    def configure(self, shape: Shape, indices: Parameter) -> list[Shape]:
        self.result: Array | None = None
        return super().configure(shape, indices)

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        if self.result is None:
            super().execute(inputs, outputs)
            self.result = outputs[0].copy()
        outputs[0][:] = self.result


@mutant("DYNAMIC_UPDATE_SLICE", single("DYNAMIC_UPDATE_SLICE", fed(ramp(2), -ramp(2)), data(1), [0]))
class UpdateCopiesInputOnce(DynamicUpdateSlice):
    """Copies the input only into a new output buffer, as if that were a persistent cache."""

    output: Array | None = None

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        known = self.output is not None and np.shares_memory(self.output, outputs[0])
        self.output = outputs[0]
        super().execute([outputs[0] if known else inputs[0], inputs[1]], outputs)


@mutant("RESHAPE", single("RESHAPE", fed(ramp(1), ramp(2)), [-1]))
class ReshapeKeepsInferredSize(Reshape):
    """Works out the -1 once, and gives that shape after a resize too."""

    first: tuple[list[int], list[Shape]] | None = None

    def configure(self, shape: Shape, target: Parameter | None = None) -> list[Shape]:
        shapes, sizes = super().configure(shape, target), self.requested(shape, target)
        if self.first is None or self.first[0] != sizes:
            self.first = sizes, shapes
        return self.first[1]


@mutant("SPLIT_V", single("SPLIT_V", fed(ramp(2), ramp(3)), [1, -1], 0, num_splits=2))
class SplitVKeepsInferredSize(SplitV):
    """Overwrites the -1 with what it stood for the first time."""

    first: tuple[list[int], list[int]] | None = None

    def resolve(self, sizes: list[int], total: int) -> list[int]:
        resolved = super().resolve(sizes, total)
        if self.first is None or self.first[0] != sizes:
            self.first = sizes, resolved
        return self.first[1]


@mutant("TRANSPOSE", single("TRANSPOSE", fed(ramp(2, 3), ramp(3, 2)), [1, 0]))
class ResizeComparesElementCounts(Runtime):
    """Configures again after a resize only if an input's number of elements has changed."""

    def _is_stale(self, input_shapes: Mapping[int, Shape], fed: Mapping[int, Array]) -> bool:
        before = self._configured_for
        return bool(fed) or before is None or any(prod(before[i]) != prod(shape) for i, shape in input_shapes.items())


@mutant("CONCATENATION", single("CONCATENATION", data(1), fed(ramp(1), ramp(2)), axis=0))
class ResizeWatchesFirstInput(Runtime):
    """Configures again only when the first input is resized."""

    def _is_stale(self, input_shapes: Mapping[int, Shape], fed: Mapping[int, Array]) -> bool:
        before = self._configured_for
        return bool(fed) or before is None or any(before[i] != input_shapes[i] for i in self._graph.inputs[:1])


@mutant("CONCATENATION", single("CONCATENATION", fed(ramp(2), ramp(20)), fed(-ramp(1)), axis=0))
class ResizeKeepsOffsets(Runtime):
    """Updates the sizes of its tensors after a resize, but not their places, so that they overlap once they grow."""

    def _configure(self, input_shapes: Mapping[int, Shape], fed: Mapping[int, Array]) -> None:
        old = self._plan
        super()._configure(input_shapes, fed)
        if old and (new := self._plan) is not old and new:
            places = {index: place._replace(offset=old.tensors[index].offset) for index, place in new.tensors.items()}
            self._plan = new._replace(arena_size=old.arena_size + new.arena_size, tensors=places)
