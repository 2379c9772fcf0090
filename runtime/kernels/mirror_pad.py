"""MIRROR_PAD: surround the input with its own reflection."""

from collections.abc import Sequence

from ...model.errors import InvalidModelError
from ...model.graph import Array, Options, Shape
from ..fast_copy import copy
from ..kernel import DATA, INT32_64, Kernel, Port
from ..parameter import Parameter
from ..window import Border, Window, surround

REFLECT, SYMMETRIC = 0, 1


class MirrorPad(Kernel):
    operators = ("MIRROR_PAD",)
    ports = (DATA, Port("paddings", INT32_64))

    def load(self, options: Options) -> None:
        if options["mode"] not in (REFLECT, SYMMETRIC):
            raise InvalidModelError(f"mode {options['mode']} is neither REFLECT nor SYMMETRIC")
        self.skip = 1 if options["mode"] == REFLECT else 0  # REFLECT leaves out the edge element

    def configure(self, shape: Shape, paddings: Parameter) -> list[Shape]:
        margins = paddings.margins(len(shape))
        self.check_margins(shape, margins)
        padded, self.interior, borders = surround(shape, margins)
        self.reflections = [(border.window, self.original(border)) for border in borders]
        return [padded]

    def check_margins(self, shape: Shape, margins: Sequence[tuple[int, int]]) -> None:
        for axis, (size, margin) in enumerate(zip(shape, margins, strict=True)):
            if max(margin) > size - self.skip:
                mode = "REFLECT" if self.skip else "SYMMETRIC"
                raise InvalidModelError(f"paddings {list(margin)} are too wide to {mode} axis {axis}, of size {size}")

    def original(self, border: Border) -> Window:
        """The part of the output that a border mirrors, walked backwards."""
        width = border.window.shape[border.axis]
        first = 2 * width - 1 + self.skip if border.leading else -1 - self.skip
        return border.window.narrow(border.axis, first, width, -1)

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        copy(self.interior.view(outputs[0]), inputs[0].reshape(self.interior.shape))
        # Inner axes first: the border of an outer axis mirrors theirs too.
        for border, original in reversed(self.reflections):
            copy(border.view(outputs[0]), original.view(outputs[0]))

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        folded = gradients[0].copy()
        for border, original in self.reflections:
            original.view(folded)[...] += border.view(folded)
        return self.interior.view(folded).ravel()
