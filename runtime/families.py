"""Three ways of moving data. A kernel of one of these families has only to say where things go."""

from collections.abc import Sequence

from ..model.errors import InvalidModelError
from ..model.graph import Array, Options, Shape
from .fast_copy import copy, copy_pieces
from .kernel import DATA, Kernel
from .window import Window, pieces


class Relabelling(Kernel):
    """The output is the input under another shape."""

    in_place = True

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Only needed for a constant input, which is not in the arena."""
        copy(outputs[0], inputs[0])

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        return gradients[0]


class Selection(Kernel):
    """Each output is one window on the input, read in order. The windows do not overlap each other."""

    windows: Sequence[Window]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        pairs = zip(self.windows, outputs, strict=True)
        copy_pieces([(output.reshape(window.shape), window.view(inputs[0])) for window, output in pairs])

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        result = self.zero_gradient()
        for window, gradient in zip(self.windows, gradients, strict=True):
            gradient = gradient.reshape(window.shape)
            if repeated := tuple(axis for axis, stride in enumerate(window.strides) if stride == 0):
                gradient = gradient.sum(repeated, keepdims=True)
            copy(window._replace(shape=gradient.shape).view(result), gradient)
        return result

    def cut(self, shape: Shape, axis: int, sizes: Sequence[int]) -> list[Shape]:
        """Select consecutive pieces of one axis."""
        self.windows = pieces(shape, axis, sizes)
        return [(*shape[:axis], size, *shape[axis + 1 :]) for size in sizes]


class Assembly(Kernel):
    """Any number of inputs, each written in order to one window on the output."""

    windows: Sequence[Window]

    def load(self, options: Options) -> None:
        if not self.input_count:
            raise InvalidModelError("it needs at least one input")
        self.ports = [DATA] * self.input_count
        self.axis: int = options["axis"]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        pairs = zip(self.windows, inputs, strict=True)
        copy_pieces([(window.view(outputs[0]), source.reshape(window.shape)) for window, source in pairs])

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        return self.windows[position].view(gradients[0]).ravel()
