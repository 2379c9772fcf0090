"""UNPACK: one output for each position of an axis."""

from ...model.errors import InvalidModelError
from ...model.graph import Options, Shape
from ..families import Selection


class Unpack(Selection):
    operators = ("UNPACK",)

    def load(self, options: Options) -> None:
        self.output_count = options["num"]
        self.axis: int = options["axis"]

    def configure(self, shape: Shape) -> list[Shape]:
        axis = self.wrap_axis(self.axis, len(shape))
        if self.output_count != shape[axis]:
            raise InvalidModelError(f"num is {self.output_count}, but axis {axis} has size {shape[axis]}")
        self.cut(shape, axis, [1] * self.output_count)
        return [shape[:axis] + shape[axis + 1 :]] * self.output_count
