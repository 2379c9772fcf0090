"""TRANSPOSE: output axis i is input axis perm[i]."""

from ...model.graph import Shape
from ..families import Selection
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter
from ..window import Window


class Transpose(Selection):
    operators = ("TRANSPOSE",)
    ports = (DATA, Port("perm", INT32_64))

    def configure(self, shape: Shape, perm: Parameter) -> list[Shape]:
        order = self.distinct_axes(perm.vector(len(shape)), len(shape), "perm")
        self.windows = [Window.whole(shape).permute(order)]
        return [self.windows[0].shape]
