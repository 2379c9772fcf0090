"""RESHAPE: the same elements under another shape."""

from math import prod

from ...model.errors import InvalidModelError, LimitError
from ...model.graph import Options, Shape
from ...model.limits import MAX_RANK
from ..families import Relabelling
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter


class Reshape(Relabelling):
    operators = ("RESHAPE",)
    ports = (DATA, Port("shape", INT32_64, optional=True))

    def load(self, options: Options) -> None:
        self.new_shape: Shape | None = options["new_shape"]

    def configure(self, shape: Shape, target: Parameter | None = None) -> list[Shape]:
        sizes = self.requested(shape, target)
        if min(sizes, default=0) < -1 or sizes.count(-1) > 1:
            raise InvalidModelError(f"the shape {sizes} may hold one -1, and no other negative size")
        result = tuple(self.infer(shape, sizes) if size == -1 else size for size in sizes)
        if prod(result) != prod(shape):
            raise InvalidModelError(f"the {prod(shape)} elements of {list(shape)} do not fit the shape {sizes}")
        return [result]

    def requested(self, shape: Shape, target: Parameter | None) -> list[int]:
        if target is not None and len(target.shape) == 1:
            return target.vector(target.length())
        if self.new_shape is None:
            raise InvalidModelError("it has neither a shape vector nor new_shape")
        if len(self.new_shape) > MAX_RANK:
            raise LimitError(f"new_shape has rank {len(self.new_shape)}; the limit is {MAX_RANK}")
        # Old converters could not write an empty list, and wrote [0] for a scalar.
        return [] if self.new_shape == (0,) and prod(shape) == 1 else list(self.new_shape)

    def infer(self, shape: Shape, sizes: list[int]) -> int:
        """The size that -1 stands for. Next to a 0, the empty axes of both sides are left out, as in TensorFlow."""
        elements = prod(size for size in shape if size) if 0 in sizes else prod(shape)
        return elements // prod(size for size in sizes if size > 0)
