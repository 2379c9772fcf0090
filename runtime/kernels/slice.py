"""SLICE: a box, given by its corner and its sizes."""

from ...model.errors import InvalidModelError
from ...model.graph import Shape
from ..families import Selection
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter
from ..window import Window


class Slice(Selection):
    operators = ("SLICE",)
    ports = (DATA, Port("begin", INT32_64), Port("size", INT32_64))
    same_index_type = True

    def configure(self, shape: Shape, begin: Parameter, size: Parameter) -> list[Shape]:
        corner, sizes = begin.vector(len(shape), at_least=0), size.vector(len(shape), at_least=-1)
        self.windows = [Window.whole(shape).box(corner, map(self.count, corner, sizes, shape))]
        return [self.windows[0].shape]

    def count(self, begin: int, size: int, available: int) -> int:
        """A size of -1 means "to the end"."""
        if begin + max(size, 0) > available:
            raise InvalidModelError(f"begin {begin} with size {size} overruns an axis of size {available}")
        return available - begin if size == -1 else size
