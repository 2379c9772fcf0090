"""The base of the operators that slide a window over an image: which pixels each output reads."""

from typing import NamedTuple

import numpy as np

from ...model.graph import Array, Shape
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Gap, Meaning, Validity
from .estimate import check_elements

SAME, VALID = 0, 1
SLIDING = {"padding": SAME, "stride_w": 0, "stride_h": 0}
UNIT_STRIDES = {"stride_w": 1, "stride_h": 1}
DILATION = {"dilation_w_factor": 1, "dilation_h_factor": 1}
_OUTSIDE = -1
MAX_READS = 2**24

IMAGE_RULES = (
    Meaning(
        "image.layout",
        "An image is [batch, height, width, channels], and each image of the batch is treated alone.",
        {
            "image.batch": "The batch has more than one image.",
            "image.channels": "The input has more than one channel.",
            "image.unequal": "Its height is not its width.",
        },
    ),
    Validity("image.rank", "The input has four axes, and so has a filter."),
    Gap(
        "image.empty",
        "An image, a filter or a result without a row, a column or a channel, as when a VALID window is larger than "
        "the image. TensorFlow refuses some of these and gives an empty tensor for others. So does LiteRT, "
        "but its resizing crashes.",
    ),
)
WINDOW_RULES = (
    *IMAGE_RULES,
    Meaning(
        "filter.place",
        "Along each axis, output i reads the pixels i * stride + k * dilation - before, for each tap k of the filter.",
        {
            "filter.tall": "The filter has more than one row.",
            "filter.wide": "The filter has more than one column.",
            "filter.unequal": "Its height is not its width.",
            "filter.large": "It has more than three rows or columns.",
            "filter.whole-image": "It has the height and the width of the image, which is not one pixel.",
            "filter.beyond-image": "It spans more than the image along an axis.",
            "strided": "A stride is above 1.",
            "strided.unequal": "The two strides differ.",
            "strided.beyond-filter": "A stride is longer than the filter spans, so pixels are skipped.",
            "strided.beyond-image": "A stride is longer than the image.",
            "strided.remainder": "The last window ends before the image does.",
        },
    ),
    Meaning(
        "padding.size",
        "VALID has the windows that fit inside the image. SAME has ceil(size / stride), and pads as much as those "
        "need: the smaller half before, and the rest after.",
        {
            "padding.same": "The padding is SAME.",
            "padding.same.after": "A window reaches past the end of the image.",
            "padding.same.after.before": "A window also starts before the image.",
            "padding.same.after.uneven": "There is more padding after than before.",
        },
    ),
    Validity("padding.kind", "The padding is SAME or VALID."),
    Validity("filter.steps", "Strides, dilations and a pool's sizes are at least 1."),
)
DILATION_RULE = Meaning(
    "filter.dilate",
    "A filter of k taps with dilation d spans (k - 1) d + 1 pixels.",
    {"dilated": "A dilation is above 1.", "dilated.unequal": "The two dilations differ."},
)
IMAGE_INCIDENTAL = ("image.channels", "image.unequal")  # not the batch, since a bug that needs one is often distinct
WINDOW_INCIDENTAL = (
    *IMAGE_INCIDENTAL, "filter.tall", "filter.wide", "filter.unequal", "filter.large", "strided.unequal",
    "dilated.unequal", "units.several",
)  # fmt: skip


class Axis(NamedTuple):
    """The windows along the height or the width of an image."""

    size: int
    taps: int
    stride: int
    dilation: int
    is_same: bool

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def windows(self) -> int:
        return -(-self.size // self.stride) if self.is_same else (self.size - self.span) // self.stride + 1

    @property
    def overhang(self) -> int:
        """How far the last window would reach past the image, were there no padding before."""
        return (self.windows - 1) * self.stride + self.span - self.size

    @property
    def before(self) -> int:
        return max(self.overhang, 0) // 2

    def pixels(self) -> Array:
        """For each window and tap, the pixel that it reads; -1 in the padding."""
        check_elements((self.windows, self.taps), "what the windows read", MAX_READS)
        at = np.arange(self.windows)[:, None] * self.stride + np.arange(self.taps) * self.dilation - self.before
        return np.where((at >= 0) & (at < self.size), at, _OUTSIDE)

    def covered(self) -> Array:
        """`pixels` for a pool, which may be far larger than the image: without the taps that add only padding."""
        check_elements((self.windows, min(self.taps, self.size)), "what the windows read", MAX_READS)
        starts = np.arange(self.windows)[:, None] * self.stride - self.before
        at = np.maximum(starts, 0) + np.arange(min(self.taps, self.size))
        return np.where(at < np.minimum(starts + self.taps, self.size), at, _OUTSIDE)

    def readers(self) -> Array:
        """For each pixel and tap, the window that reads it there; -1 if none does."""
        check_elements((self.size, self.taps), "what the windows read", MAX_READS)
        offset = np.arange(self.size)[:, None] + self.before - np.arange(self.taps) * self.dilation
        window, rest = np.divmod(offset, self.stride)
        return np.where((rest == 0) & (window >= 0) & (window < self.windows), window, _OUTSIDE)


def patches(image: Array, rows: Array, columns: Array, fill: float = 0) -> Array:
    """[batch, row, row tap, column, column tap, channel], given the pixels along each axis."""
    batch, height, width, channels = image.shape
    check_elements((batch, *rows.shape, *columns.shape, channels), "what the windows read", MAX_READS)
    padded = np.full((batch, height + 1, width + 1, channels), fill, image.dtype)  # the index -1 reads the fill
    padded[:, :height, :width] = image
    if rows.size * width <= columns.size * height:  # the order with the smaller intermediate array
        return padded.take(rows, 1).take(columns, 3)
    return padded.take(columns, 2).take(rows, 1)


def convolved(read: Array, filters: Array) -> Array:
    """[batch, row, column, output], from `patches` and [group, output, row tap, column tap, channel]."""
    (batch, rows, tall, columns, wide, _), (groups, units, *_, depth) = read.shape, filters.shape
    windows = read.reshape(batch, rows, tall, columns, wide, groups, depth).transpose(5, 0, 1, 3, 2, 4, 6)
    sums = windows.reshape(groups, -1, tall * wide * depth) @ filters.reshape(groups, units, -1).transpose(0, 2, 1)
    return np.asarray(sums.transpose(1, 0, 2).reshape(batch, rows, columns, groups * units))


def row(*values: float) -> Array:
    """An image or a filter of one row, for an example."""
    return np.array(values, np.float32).reshape(1, 1, -1, 1)


def check_image(image: Operand, notes: Notes, *filters: Operand) -> None:
    for name, operand in zip(("the input", "the filter"), (image, *filters), strict=False):
        if operand.rank != 4:
            notes.stop("image.rank", f"{name} has rank {operand.rank}")
    batch, height, width, channels = image.shape
    if 0 in (height, width, channels) or any(0 in each.shape for each in filters):
        notes.give_up("image.empty")
    notes.feature("image.batch", batch > 1)
    notes.feature("image.channels", channels > 1)
    notes.feature("image.unequal", height != width)


def slide(call: Call, sizes: Shape, taps: Shape, notes: Notes) -> tuple[Axis, Axis]:
    """The windows along the height and along the width of an image."""
    options = {**DILATION, **call.options}
    strides, dilations = (
        (options["stride_h"], options["stride_w"]),
        (options["dilation_h_factor"], options["dilation_w_factor"]),
    )
    if options["padding"] not in (SAME, VALID):
        notes.stop("padding.kind", f"padding is {options['padding']}")
    if (least := min(*strides, *dilations, *taps)) < 1:
        notes.stop("filter.steps", f"a stride, a dilation or a size is {least}")
    rows, columns = (
        Axis(*each, options["padding"] == SAME) for each in zip(sizes, taps, strides, dilations, strict=True)
    )
    if min(rows.windows, columns.windows) < 1:
        notes.give_up("image.empty")
    _note_features(rows, columns, notes)
    return rows, columns


def _note_features(rows: Axis, columns: Axis, notes: Notes) -> None:
    notes.feature("filter.tall", rows.taps > 1)
    notes.feature("filter.wide", columns.taps > 1)
    notes.feature("filter.unequal", rows.taps != columns.taps)
    notes.feature("filter.whole-image", (rows.taps, columns.taps) == (rows.size, columns.size) != (1, 1))
    notes.feature("strided.unequal", rows.stride != columns.stride)
    notes.feature("dilated.unequal", rows.dilation != columns.dilation)
    notes.feature("padding.same", rows.is_same)
    for axis in (rows, columns):
        notes.feature("filter.large", axis.taps > 3)
        notes.feature("filter.beyond-image", axis.span > axis.size)
        notes.feature("dilated", axis.dilation > 1)
        notes.feature("strided", axis.stride > 1)
        notes.feature("strided.beyond-filter", axis.stride > axis.span)
        notes.feature("strided.beyond-image", axis.stride > axis.size)
        notes.feature("strided.remainder", axis.overhang < 0)
        notes.feature("padding.same.after", axis.overhang > 0)
        notes.feature("padding.same.after.before", axis.before)
        notes.feature("padding.same.after.uneven", axis.overhang > 0 and axis.overhang % 2)
