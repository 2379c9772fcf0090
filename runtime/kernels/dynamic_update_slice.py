"""DYNAMIC_UPDATE_SLICE: the input, with one box replaced."""

from collections.abc import Sequence

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..fast_copy import copy
from ..kernel import DATA, INT32_64, Kernel, Port
from ..parameter import Parameter
from ..window import Window


class DynamicUpdateSlice(Kernel):
    operators = ("DYNAMIC_UPDATE_SLICE",)
    ports = (DATA, Port("update"), Port("start_indices", INT32_64))

    def configure(self, shape: Shape, update: Shape, start: Parameter) -> list[Shape]:
        if len(update) != len(shape) or any(part > size for part, size in zip(update, shape, strict=True)):
            raise InvalidModelError(f"an update of shape {list(update)} does not fit into {list(shape)}")
        start.expect(len(shape))
        if start.buffer is not None:  # the shape is known without it
            self.box = Window.whole(shape).box(map(self.clamp, start.vector(len(shape)), update, shape), update)
        return [shape]

    def clamp(self, start: int, part: int, size: int) -> int:
        """The box is pushed inside. A negative start does not count from the end."""
        return min(max(start, 0), size - part)

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        copy(outputs[0], inputs[0])
        copy(self.box.view(outputs[0]), inputs[1].reshape(self.box.shape))

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        if position == 1:
            return self.box.view(gradients[0]).ravel()
        kept = gradients[0].copy()
        self.box.view(kept).fill(0)
        return kept
