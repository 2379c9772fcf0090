"""BROADCAST_TO: repeat axes of size 1, and add leading ones."""

from ...model.errors import InvalidModelError
from ...model.graph import Shape
from ..families import Selection
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter
from ..window import Window


class BroadcastTo(Selection):
    operators = ("BROADCAST_TO",)
    ports = (DATA, Port("shape", INT32_64))

    def configure(self, shape: Shape, target: Parameter) -> list[Shape]:
        sizes = tuple(target.vector(target.length(), at_least=0))
        aligned = (1,) * (len(sizes) - len(shape)) + shape
        if len(aligned) > len(sizes) or any(have not in (1, want) for have, want in zip(aligned, sizes, strict=True)):
            raise InvalidModelError(f"{list(shape)} cannot be broadcast to {list(sizes)}")
        strides = zip(aligned, Window.whole(aligned).strides, strict=True)
        self.windows = [Window(0, sizes, tuple(0 if size == 1 else stride for size, stride in strides))]
        return [sizes]
