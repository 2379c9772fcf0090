"""REVERSE_V2: walk some axes backwards."""

from ...model.graph import Shape
from ..families import Selection
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter
from ..window import Window


class ReverseV2(Selection):
    operators = ("REVERSE_V2",)
    ports = (DATA, Port("axes", INT32_64))

    def configure(self, shape: Shape, axes: Parameter) -> list[Shape]:
        count, window = axes.length(at_most=len(shape)), Window.whole(shape)
        if axes.buffer is not None:  # the shape is known without them
            for axis in self.distinct_axes(axes.vector(count), len(shape), "axes"):
                window = window.narrow(axis, shape[axis] - 1, shape[axis], -1)
        self.windows = [window]
        return [shape]
