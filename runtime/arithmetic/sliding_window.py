"""A window sliding over an image, as one pair of slices for each tap. The padding is never stored, only skipped."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, TypeAlias

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Options, Shape

Region: TypeAlias = tuple[slice, slice, slice]  # of the batch, the rows and the columns

_SAME, _VALID = 0, 1


class Slide(NamedTuple):
    """Along one axis."""

    size: int
    taps: int
    stride: int
    dilation: int
    windows: int
    padding: int  # before the first pixel

    def overlaps(self) -> Iterator[tuple[int, slice, slice]]:
        """Each tap, with the windows in which it lies on the image, and the pixels that it lies on."""
        earliest = max(0, -((self.windows - 1) * self.stride - self.padding) // self.dilation)
        for tap in range(earliest, min(self.taps, (self.size - 1 + self.padding) // self.dilation + 1)):
            offset = tap * self.dilation - self.padding
            first, last = (
                max(0, -(offset // self.stride)),
                min(self.windows - 1, (self.size - 1 - offset) // self.stride),
            )
            if first <= last:
                pixels = slice(first * self.stride + offset, last * self.stride + offset + 1, self.stride)
                yield tap, slice(first, last + 1), pixels


class Sliding:
    """For the kernels that have a padding and strides among their options."""

    options: Options

    def place(self, image: Shape, taps: Shape) -> Shape:
        """Lay the windows over an image, and return how many rows and columns of them there are."""
        self.rows, self.columns = map(self.slide, "hw", image[1:3], taps)
        return self.rows.windows, self.columns.windows

    def slide(self, axis: str, size: int, taps: int) -> Slide:
        stride, dilation = self.options[f"stride_{axis}"], self.options.get(f"dilation_{axis}_factor", 1)
        if min(stride, dilation, taps) < 1:
            raise InvalidModelError(f"a stride, a dilation or a size is {min(stride, dilation, taps)}")
        if self.options["padding"] not in (_SAME, _VALID):
            raise InvalidModelError(f"the padding {self.options['padding']} is neither SAME nor VALID")
        reach = (taps - 1) * dilation
        count = (size - (reach if self.options["padding"] == _VALID else 0) + stride - 1) // stride
        if count < 1:
            raise UnsupportedModelError("an image without a window is out of scope")
        return Slide(size, taps, stride, dilation, count, max(0, (count - 1) * stride + reach + 1 - size) >> 1)

    def overlaps(self) -> Iterator[tuple[int, int, Region, Region]]:
        """Each tap's row and column, its windows, and its pixels."""
        for (i, rows, ys), (j, columns, xs) in product(self.rows.overlaps(), self.columns.overlaps()):
            yield i, j, (slice(None), rows, columns), (slice(None), ys, xs)


def check_images(*shapes: Shape) -> None:
    for shape in shapes:
        if len(shape) != 4:
            raise InvalidModelError(f"an image or a filter needs four axes, but has shape {list(shape)}")
        if 0 in shape[1:]:
            raise UnsupportedModelError("an empty image or filter is out of scope")
