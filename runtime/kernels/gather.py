"""GATHER: pick positions of one axis, separately for each batch."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Options, Shape
from ..fast_copy import LARGE, copy
from ..kernel import DATA, INT16_32_64, Kernel, Port
from ..parameter import Parameter


class Gather(Kernel):
    operators = ("GATHER",)
    ports = (DATA, Port("indices", INT16_32_64))

    def load(self, options: Options) -> None:
        self.axis: int = options["axis"]
        self.batch_dims: int = options["batch_dims"]

    def configure(self, shape: Shape, indices: Parameter) -> list[Shape]:
        axis = self.wrap_axis(self.axis, len(shape))
        batch = self.batch_rank(axis, len(indices.shape))
        if shape[:batch] != indices.shape[:batch]:
            raise InvalidModelError(f"the batch sizes {list(shape[:batch])} and {list(indices.shape[:batch])} differ")
        self.layout = (prod(shape[:batch]), prod(shape[batch:axis]), shape[axis], prod(shape[axis + 1 :]))
        self.indices = indices
        if indices.buffer is not None:  # the shape is known without them
            self.check_indices(indices.buffer, shape[axis])
        return [shape[:axis] + indices.shape[batch:] + shape[axis + 1 :]]

    def batch_rank(self, axis: int, index_rank: int) -> int:
        batch = self.batch_dims + index_rank if self.batch_dims < 0 else self.batch_dims
        if not 0 <= batch <= min(axis, index_rank):
            raise InvalidModelError(
                f"batch_dims {self.batch_dims} does not fit axis {axis} and rank-{index_rank} indices"
            )
        return batch

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        batches, outer, _, inner = self.layout
        source, target = inputs[0].reshape(self.layout), outputs[0].reshape(batches, outer, -1, inner)
        if batches > 1 and target[0].size < LARGE:
            copy(target.swapaxes(1, 2), source.swapaxes(1, 2)[self.picks()])
            return
        for batch, indices in enumerate(self.indices.values().reshape(batches, -1)):
            # The indices are known to be in range; NumPy's own check would cost a copy of the output.
            source[batch].take(indices, axis=1, out=target[batch], mode="clip")

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        batches, outer, _, inner = self.layout
        result, gradient = self.zero_gradient(), gradients[0].reshape(batches, outer, -1, inner)
        np.add.at(result.reshape(self.layout).swapaxes(1, 2), self.picks(), gradient.swapaxes(1, 2))
        return result

    def picks(self) -> tuple[Array, Array]:
        """Each index, with the batch that it belongs to."""
        batches = self.layout[0]
        return np.arange(batches)[:, None], self.indices.values().reshape(batches, -1)
