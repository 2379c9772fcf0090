"""STRIDED_SLICE: Python's basic indexing, spelled as three vectors and five masks."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.errors import InvalidModelError
from ...model.graph import Array, Options, Shape
from ...model.limits import MAX_RANK
from ..families import Selection
from ..kernel import DATA, INT16_32_64, Port
from ..parameter import Parameter
from ..window import Window

MASK_BITS = 32


class Entry(NamedTuple):
    """One position of the index vectors, with its bit of each mask."""

    begin: int
    end: int
    stride: int
    begin_mask: bool = False
    end_mask: bool = False
    ellipsis: bool = False
    new_axis: bool = False
    shrink: bool = False


WHOLE_AXIS = Entry(0, 0, 1, begin_mask=True, end_mask=True)


class StridedSlice(Selection):
    operators = ("STRIDED_SLICE",)
    ports = (DATA, Port("begin", INT16_32_64), Port("end", INT16_32_64), Port("strides", INT16_32_64))
    same_index_type = True

    def load(self, options: Options) -> None:
        names = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
        self.masks: list[int] = [options[name] % 2**MASK_BITS for name in names]
        self.offset: bool = options["offset"]

    def configure(self, shape: Shape, begin: Parameter, end: Parameter, strides: Parameter) -> list[Shape]:
        window, sizes, axis = Window.whole(shape), [], 0
        for entry in self.expand(self.entries(begin, end, strides), len(shape)):
            if entry.new_axis:
                sizes.append(1)
                continue
            if entry.shrink:
                window = window.narrow(axis, self.index(entry, shape[axis]), 1)
            else:
                first, stop = self.bounds(entry, shape[axis])
                sizes.append(self.count(first, stop, entry.stride))
                window = window.narrow(axis, first, sizes[-1], entry.stride)
            axis += 1
        self.windows = [window]
        return [tuple(sizes)]

    def entries(self, begin: Parameter, end: Parameter, strides: Parameter) -> list[Entry]:
        length = begin.length(at_most=MASK_BITS + MAX_RANK)
        end.expect(length)
        strides.expect(length)
        rows = zip(begin.vector(length), end.vector(length), strides.vector(length), strict=True)
        return [Entry(*row, *[mask >> i & 1 == 1 for mask in self.masks]) for i, row in enumerate(rows)]

    def expand(self, entries: list[Entry], rank: int) -> list[Entry]:
        """Spell out the ellipsis, which may cover no axis. Without one, it is understood at the end."""
        ellipses = [i for i, entry in enumerate(entries) if entry.ellipsis]
        if len(ellipses) > 1:
            raise InvalidModelError(f"there can be one ellipsis, but entries {ellipses} are marked")
        indexed = sum(not (entry.ellipsis or entry.new_axis) for entry in entries)
        if indexed > rank:
            raise InvalidModelError(f"{indexed} entries index an input of rank {rank}")
        at = ellipses[0] if ellipses else len(entries)
        return [*entries[:at], *[WHOLE_AXIS] * (rank - indexed), *entries[at + 1 :]]

    def index(self, entry: Entry, size: int) -> int:
        """The one position that a shrunk axis keeps. It is never clamped."""
        if entry.stride <= 0:
            raise InvalidModelError(f"a shrunk axis needs a positive stride, not {entry.stride}")
        return self.wrap_axis(entry.begin, size, "the shrunk index")

    def bounds(self, entry: Entry, size: int) -> tuple[int, int]:
        if entry.stride == 0:
            raise InvalidModelError("a stride is 0")
        first, stop = (0, size) if entry.stride > 0 else (size - 1, -1)
        if not entry.begin_mask:
            first = self.clamp(entry.begin, size, entry.stride)
        if not entry.end_mask:
            stop = self.clamp(first + entry.end if self.offset else entry.end, size, entry.stride)
        return first, stop

    def clamp(self, bound: int, size: int, stride: int) -> int:
        """Wrap once, then clamp. Walking backwards, -1 is the place before the first element."""
        if bound < 0:
            bound += size
        return min(max(bound, 0), size) if stride > 0 else min(max(bound, -1), size - 1)

    def count(self, first: int, stop: int, stride: int) -> int:
        return max(0, -((first - stop) // stride))

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        return gradients[0] if self.is_reshape() else super().backward(gradients, position)

    def is_reshape(self) -> bool:
        """Whether every element stays in place. Equal sizes are not enough: a reversal has them too."""
        return self.windows[0] == Window.whole(self.input_shapes[0])
