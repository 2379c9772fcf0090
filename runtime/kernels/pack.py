"""PACK: stack inputs of one shape along a new axis."""

from ...model.errors import InvalidModelError
from ...model.graph import Options, Shape
from ..families import Assembly
from ..window import pieces


class Pack(Assembly):
    operators = ("PACK",)

    def load(self, options: Options) -> None:
        super().load(options)
        if options["values_count"] != self.input_count:
            raise InvalidModelError(f"values_count is {options['values_count']}, but it has {self.input_count} inputs")

    def configure(self, shape: Shape, *others: Shape) -> list[Shape]:
        axis = self.wrap_axis(self.axis, len(shape) + 1)
        for position, other in enumerate(others, 1):
            if other != shape:
                raise InvalidModelError(f"input {position} has shape {list(other)}, but input 0 has {list(shape)}")
        packed = (*shape[:axis], self.input_count, *shape[axis:])
        self.windows = pieces(packed, axis, [1] * self.input_count)
        return [packed]
