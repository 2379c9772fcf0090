"""SQUEEZE: drop the listed axes of size 1, or all of them."""

from ...model.errors import InvalidModelError
from ...model.graph import Options, Shape
from ..families import Relabelling


class Squeeze(Relabelling):
    operators = ("SQUEEZE",)

    def load(self, options: Options) -> None:
        self.axes: set[int] = set(options["squeeze_dims"] or ())

    def configure(self, shape: Shape) -> list[Shape]:
        if not self.axes:
            return [tuple(size for size in shape if size != 1)]
        dropped = {self.wrap_axis(axis, len(shape)) for axis in self.axes}
        for axis in dropped:
            if shape[axis] != 1:
                raise InvalidModelError(f"axis {axis} has size {shape[axis]}, not 1")
        return [tuple(size for axis, size in enumerate(shape) if axis not in dropped)]
