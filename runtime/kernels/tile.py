"""TILE: repeat the whole input along each axis."""

from ...model.graph import Shape
from ..families import Selection
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter
from ..window import Window


class Tile(Selection):
    operators = ("TILE",)
    ports = (DATA, Port("multiples", INT32_64))

    def configure(self, shape: Shape, multiples: Parameter) -> list[Shape]:
        counts = multiples.vector(len(shape), at_least=0)
        sizes: list[int] = []
        strides: list[int] = []
        for count, size, stride in zip(counts, shape, Window.whole(shape).strides, strict=True):
            sizes += count, size  # each axis becomes two: which copy, and where in it
            strides += 0, stride
        self.windows = [Window(0, tuple(sizes), tuple(strides))]
        return [tuple(count * size for count, size in zip(counts, shape, strict=True))]
