"""The geometry of convolutions, pools and resizing: which pixels and channels each output reads."""

from collections.abc import Iterator

import numpy as np

from opsieve.model import Array
from opsieve.model.graph import Shape
from opsieve.runtime.arithmetic.sliding_window import Region, Slide
from opsieve.runtime.kernels.conv_2d import Conv2D, DepthwiseConv2D
from opsieve.runtime.kernels.pool_2d import AveragePool2D, L2Pool2D, MaxPool2D
from opsieve.runtime.kernels.resize import ResizeBilinear, ResizeNearestNeighbor
from opsieve.runtime.kernels.transpose_conv import TransposeConv
from opsieve.runtime.parameter import Parameter

from ..mutant import mutant
from ..witness import VALID, data, fed, floats, ramp, row, single, sliding
from .shared import without_tail


def overhang(slide: Slide) -> int:
    """The padding on both sides together; negative if the last window ends before the image does."""
    return (slide.windows - 1) * slide.stride + (slide.taps - 1) * slide.dilation + 1 - slide.size


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 2, 1), row(1, 2)))
class ConvPadsOddPixelBefore(Conv2D):
    """Puts the larger half of SAME padding first."""

    def slide(self, axis: str, size: int, taps: int) -> Slide:
        slide = super().slide(axis, size, taps)
        return slide._replace(padding=max(0, overhang(slide) + 1) // 2)


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 3, 1), row(1), stride=(1, 3)))
class ConvLetsPaddingGoNegative(Conv2D):
    """Does not clamp SAME padding at 0, so a long stride starts inside the image."""

    def slide(self, axis: str, size: int, taps: int) -> Slide:
        slide = super().slide(axis, size, taps)
        return slide if self.options["padding"] == VALID else slide._replace(padding=int(overhang(slide) / 2))


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 3, 1), row(1, 2), dilation=(1, 2)))
class ConvPadsForUndilatedFilter(Conv2D):
    """Leaves the dilation out of the padding."""

    def slide(self, axis: str, size: int, taps: int) -> Slide:
        slide = super().slide(axis, size, taps)
        return slide._replace(padding=max(0, overhang(slide._replace(dilation=1))) // 2)


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 4, 1), row(1, 2), stride=(1, 2)))
class ConvSwapsStrides(Conv2D):
    """Has the right shape and padding, but steps down by the width's stride and across by the height's."""

    def slide(self, axis: str, size: int, taps: int) -> Slide:
        return super().slide(axis, size, taps)._replace(stride=self.options["stride_w" if axis == "h" else "stride_h"])


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 3, 1), row(1), stride=(1, 2)))
class ConvPointwiseIgnoresStride(Conv2D):
    """Takes a 1x1 filter for a matrix product over consecutive pixels, whatever the strides."""

    def products(self, x: Array, weights: Array) -> Array:
        if weights.shape[1:3] != (1, 1):
            return super().products(x, weights)
        return self.tap(np.resize(x, (*self.shape[:3], x.shape[3])), weights[:, 0, 0])


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 3, 1), row(1, 2, 3)))
class ConvOfWholeImageIgnoresPadding(Conv2D):
    """Takes a filter of the image's size for a fully connected layer, even with SAME padding."""

    def place(self, image: Shape, taps: Shape) -> Shape:
        counts = super().place(image, taps)
        if image[1:3] == taps:
            self.rows, self.columns = (each._replace(padding=0, windows=1) for each in (self.rows, self.columns))
        return counts


@mutant("CONV_2D", sliding("CONV_2D", data(1, 2, 2, 1), row(1, 2)))
class ConvReadsNextRowAsPadding(Conv2D):
    """Checks only the buffer's end on the right, so a window that overhangs reads the start of the next row."""

    def products(self, x: Array, weights: Array) -> Array:
        following = np.concatenate([x[:, 1:], np.zeros_like(x[:, :1])], 1)
        self.columns = self.columns._replace(size=2 * x.shape[2])
        return super().products(np.concatenate([x, following], 2), weights)


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 1, 2), ramp(2, 1, 1, 1)))
class ConvGroupsReadFirstChannels(Conv2D):
    """Gives every group the input channels of the first."""

    def tap(self, pixels: Array, weights: Array) -> Array:
        return super().tap(pixels[..., : weights.shape[1]], weights)


@mutant("CONV_2D", sliding("CONV_2D", data(1, 1, 1, 9), ramp(1, 1, 1, 9)))
class ConvDropsChannelTail(Conv2D):
    """Takes input channels eight at a time if there are that many, and forgets the rest."""

    def tap(self, pixels: Array, weights: Array) -> Array:
        return super().tap(pixels, without_tail(weights, 8))


@mutant("DEPTHWISE_CONV_2D", sliding("DEPTHWISE_CONV_2D", data(1, 1, 1, 2), ramp(1, 1, 1, 4), depth_multiplier=2))
class DepthwiseMultiplierOutermost(DepthwiseConv2D):
    """Orders the output channels by multiplier first, and then by input channel."""

    def tap(self, pixels: Array, weights: Array) -> Array:
        return super().tap(np.tile(pixels, weights.size // pixels.shape[3]), weights)


@mutant(
    "DEPTHWISE_CONV_2D",
    sliding("DEPTHWISE_CONV_2D", data(1, 1, 3, 1), ramp(1, 3, 3, 1), dilation=(2, 2), depth_multiplier=1),
)
class Depthwise3x3IgnoresDilation(DepthwiseConv2D):
    """Picks its 3x3 kernel without looking at the dilation."""

    def place(self, image: Shape, taps: Shape) -> Shape:
        counts = super().place(image, taps)
        if taps == (3, 3):
            self.rows, self.columns = self.rows._replace(dilation=1), self.columns._replace(dilation=1)
        return counts


@mutant(
    "DEPTHWISE_CONV_2D",
    sliding("DEPTHWISE_CONV_2D", data(1, 3, 1, 1), ramp(1, 2, 1, 1), dilation=(2, 1), depth_multiplier=1),
)
class DepthwiseDilatesRowsLikeColumns(DepthwiseConv2D):
    """Spaces the filter's rows by the width's dilation."""

    def slide(self, axis: str, size: int, taps: int) -> Slide:
        return super().slide(axis, size, taps)._replace(dilation=self.options["dilation_w_factor"])


@mutant("DEPTHWISE_CONV_2D", sliding("DEPTHWISE_CONV_2D", data(1, 1, 1, 1), row(1), stride=(2, 1), depth_multiplier=1))
class DepthwiseSkipsStrideBeyondImage(DepthwiseConv2D):
    """Returns early when not one whole stride fits the image, though there is a window."""

    def overlaps(self) -> Iterator[tuple[int, int, Region, Region]]:
        if all(each.size // each.stride for each in (self.rows, self.columns)):
            yield from super().overlaps()


@mutant("DEPTHWISE_CONV_2D", sliding("DEPTHWISE_CONV_2D", data(1, 1, 1, 17), ramp(1, 1, 1, 17), depth_multiplier=1))
class DepthwiseTailReusesFirstWeights(DepthwiseConv2D):
    """Takes channels sixteen at a time, and starts the weights afresh for those that are left."""

    def tap(self, pixels: Array, weights: Array) -> Array:
        tail = weights.size % 16
        return super().tap(pixels, np.concatenate([weights[:, : weights.size - tail], weights[:, :tail]], 1))


@mutant("TRANSPOSE_CONV", sliding("TRANSPOSE_CONV", [1, 1, 2, 1], row(1, 2), data(1, 1, 1, 1), padding=VALID))
class TransposeConvForgetsToFlipFilter(TransposeConv):
    """Runs unit strides as a plain convolution, without turning the filter round."""

    def products(self, x: Array, weights: Array) -> Array:
        return super().products(x, weights[:, ::-1, ::-1] if self.rows.stride == self.columns.stride == 1 else weights)


@mutant("TRANSPOSE_CONV", sliding("TRANSPOSE_CONV", [1, 1, 2, 1], row(1, 2, 3), data(1, 1, 1, 1), stride=(1, 2)))
class TransposeConvPadsByInputSize(TransposeConv):
    """Works out SAME padding from the input's size, as a convolution does, and not from the output's."""

    def slide(self, axis: str, size: int, taps: int) -> Slide:
        slide = super().slide(axis, size, taps)
        if self.options["padding"] == VALID:
            return slide
        return slide._replace(padding=super().slide(axis, slide.windows, taps).padding)


@mutant("TRANSPOSE_CONV", sliding("TRANSPOSE_CONV", [1, 3, 1, 1], ramp(1, 3, 1, 1), data(1, 2, 1, 1), stride=(2, 1)))
class TransposeConvFlushesWholeStrides(TransposeConv):
    """Drops the top padding a stride at a time, so rows are misplaced when it is no multiple of the stride."""

    def slide(self, axis: str, size: int, taps: int) -> Slide:
        slide = super().slide(axis, size, taps)
        return slide._replace(padding=slide.padding - slide.padding % slide.stride) if axis == "h" else slide


@mutant("TRANSPOSE_CONV", sliding("TRANSPOSE_CONV", [1, 2, 2, 1], ramp(1, 2, 2, 1), data(1, 2, 1, 1), stride=(1, 2)))
class TransposeConvOverwritesOverlappingRows(TransposeConv):
    """Stores rather than adds when the stride is the filter's width, though the rows may still overlap."""

    def products(self, x: Array, weights: Array) -> Array:
        if not 1 < self.columns.taps == self.columns.stride:
            return super().products(x, weights)
        sums = np.zeros(self.shape, x.dtype)
        for i, j, windows, pixels in self.overlaps():
            sums[pixels] = x[windows] @ weights[:, i, j].T
        return sums


@mutant("TRANSPOSE_CONV", sliding("TRANSPOSE_CONV", [1, 1, 2, 1], row(1), data(1, 1, 1, 1), floats([5]), stride=(1, 2)))
class TransposeConvLeavesGapsWithoutBias(TransposeConv):
    """Adds the bias only to the pixels that some window reaches."""

    def biased(self, sums: Array, bias: Array) -> Array:
        biased = sums.copy()
        for _, _, _, pixels in self.overlaps():
            biased[pixels] = sums[pixels] + bias
        return biased


@mutant("AVERAGE_POOL_2D", sliding("AVERAGE_POOL_2D", data(1, 1, 1, 1), size=(1, 2)))
class AveragePoolCountsPadding(AveragePool2D):
    """Divides by the whole window's size."""

    def counts(self, x: Array) -> Array:
        return np.asarray(self.rows.taps * self.columns.taps, x.dtype)


@mutant("AVERAGE_POOL_2D", sliding("AVERAGE_POOL_2D", data(1, 1, 3, 1), size=(1, 2), stride=(1, 2), padding=VALID))
class AveragePoolTakesOneWindowForGlobal(AveragePool2D):
    """Averages the whole image whenever the output has one pixel."""

    def place(self, image: Shape, taps: Shape) -> Shape:
        if (counts := super().place(image, taps)) == (1, 1):
            self.rows, self.columns = (each._replace(taps=each.size, padding=0) for each in (self.rows, self.columns))
        return counts


@mutant("MAX_POOL_2D", sliding("MAX_POOL_2D", fed(row(-1)), size=(1, 2)))
class MaxPoolPadsWithZero(MaxPool2D):
    """Lets the padding take part, as 0."""

    def plain(self, x: Array) -> Array:
        largest = super().plain(x)
        return np.where(self.counts(x) < self.rows.taps * self.columns.taps, np.maximum(largest, 0), largest)


@mutant("MAX_POOL_2D", sliding("MAX_POOL_2D", data(1, 2, 2, 1), size=(1, 2), padding=VALID))
class MaxPoolSwapsFilterSides(MaxPool2D):
    """Has the right shape and padding, but loops over a window with its height and width swapped."""

    def place(self, image: Shape, taps: Shape) -> Shape:
        counts = super().place(image, taps)
        self.rows, self.columns = self.rows._replace(taps=taps[1]), self.columns._replace(taps=taps[0])
        return counts


@mutant("L2_POOL_2D", sliding("L2_POOL_2D", data(2, 1, 1, 1), size=(1, 1)))
class L2PoolRereadsFirstImage(L2Pool2D):
    """Does not advance the input from one image of the batch to the next."""

    def plain(self, x: Array) -> Array:
        return super().plain(np.broadcast_to(x[:1], x.shape))


@mutant("RESIZE_BILINEAR", single("RESIZE_BILINEAR", data(1, 1, 2, 1), [1, 4], half_pixel_centers=True))
class BilinearBlendsBeforeFirstPixel(ResizeBilinear):
    """Clamps the index of a negative position but keeps its fraction, so the second pixel leaks into the edge."""

    def blended(self, x: Array, axis: int, positions: Array, one: int) -> Array:
        return super().blended(x, axis, np.where(positions < 0, positions + one, positions), one)


@mutant("RESIZE_BILINEAR", single("RESIZE_BILINEAR", data(1, 1, 2, 1), [2, 4], align_corners=True))
class BilinearDoublingIgnoresAlignCorners(ResizeBilinear):
    """Picks its kernel for twice the height and width without looking at align_corners."""

    def configure(self, image: Shape, size: Parameter) -> list[Shape]:
        shapes = super().configure(image, size)
        self.aligned = self.aligned and shapes[0][1:3] != (2 * image[1], 2 * image[2])
        return shapes


@mutant("RESIZE_BILINEAR", single("RESIZE_BILINEAR", data(1, 1, 2, 1), [1, 1], align_corners=True))
class BilinearAlignsOnePixelByZero(ResizeBilinear):
    """Divides by zero for the scale when align_corners meets an output of one row or column."""

    def ratio(self, size: int, count: int) -> tuple[int, int]:
        return (size - 1, count - 1) if self.aligned else (size, count)


@mutant("RESIZE_NEAREST_NEIGHBOR", single("RESIZE_NEAREST_NEIGHBOR", data(1, 1, 2, 1), [1, 3], align_corners=True))
class NearestRoundsHalvesToEven(ResizeNearestNeighbor):
    """With align_corners, takes the even pixel of two that are equally near."""

    def nearest(self, positions: Array) -> Array:
        return np.asarray(np.rint(positions), int) if self.aligned else super().nearest(positions)


@mutant("RESIZE_NEAREST_NEIGHBOR", single("RESIZE_NEAREST_NEIGHBOR", data(1, 1, 2, 1), [1, 1], half_pixel_centers=True))
class NearestShiftsHalfPixelBack(ResizeNearestNeighbor):
    """With half_pixel_centers, takes half a pixel off as the bilinear kernel does, and still rounds down."""

    def nearest(self, positions: Array) -> Array:
        return super().nearest(np.maximum(positions - self.centred / 2, 0))
