"""RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR: an image sampled on another grid."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from ...model.graph import Array
from ..arithmetic.estimate import Estimate, hull, relative_error
from ..arithmetic.operand_types import QUANTIZED, scale_of
from ..arithmetic.precision import precision
from ..arithmetic.result import Computed, is_quantized, real
from ..arithmetic.windows import IMAGE_INCIDENTAL, IMAGE_RULES, check_image, row
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Rule, Spec, Types, Validity, parameter

GRID_RULES = (
    Meaning(
        "resize.grid",
        "size is the output's height and width. Along each axis the scale is input size / output size, or with "
        "align_corners (input size - 1) / (output size - 1) where the output has several pixels. Output i lies at "
        "i * scale; with half_pixel_centers, its centre lies at (i + 1/2) * scale.",
        {
            "resize.align-corners": "align_corners is set.",
            "resize.half-pixel": "half_pixel_centers is set.",
            "resize.up": "An axis grows.",
            "resize.up.doubled": "The height and the width are both doubled.",
            "resize.down": "An axis shrinks.",
            "resize.down.to-one": "It shrinks to one pixel.",
            "resize.fraction": "An axis changes by a factor that is neither whole nor the inverse of a whole number.",
        },
    ),
    *IMAGE_RULES,
    *SHAPE_RULES,
    Validity("resize.positive", "Both sizes are at least 1."),
    Gap(
        "resize.both-modes",
        "Both options are set. TensorFlow refuses that, LiteRT only for RESIZE_BILINEAR, and its tests of "
        "RESIZE_NEAREST_NEIGHBOR give it a meaning.",
    ),
)
BILINEAR_RULE = Meaning(
    "bilinear.result",
    "Each output is interpolated linearly, along each axis, between the two pixels around its position. That is half "
    "a pixel less with half_pixel_centers, and is clamped to the image. In float32 the position passes through four "
    "roundings, and the value through eight for each axis. Either axis may come first, so those are relative to the "
    "largest of the pixels around the position. A quantized kernel may keep the scale in 10 fractional bits, as "
    "TFLite's does, so output i may be misplaced by (i + 2) 2^-11 pixels. The interval holds the values at all those "
    "positions. An output that may be misplaced by half a pixel, as a quantized one from about i = 1022 on, may be "
    "anything.",
)
NEAREST_RULE = Meaning(
    "nearest.result",
    "Each output is the pixel at its position rounded down, or with align_corners to the nearest, halves upwards; "
    "and at most the last. Where the scale or a position needs more bits than float32 has, three roundings of the "
    "position may pick the other neighbour, so the interval holds both.",
)
_FIXED_POINT_ERROR = 2.0**-11


class Grid(NamedTuple):
    """Where the outputs lie along one axis of the input."""

    size: int
    outputs: int
    align_corners: bool
    half_pixel: bool

    @property
    def scale(self) -> Fraction:
        aligned = self.align_corners and self.outputs > 1
        return Fraction(self.size - aligned, self.outputs - aligned)

    @property
    def positions(self) -> Array:
        return (np.arange(self.outputs) + self.half_pixel / 2) * self.scale.numerator / self.scale.denominator


def _along(axis: int, values: Array) -> Array:
    return values.reshape(-1, *[1] * (3 - axis))


def nearest(x: Estimate, _image: Operand, axis: int, grid: Grid) -> Estimate:
    is_float32 = float(np.float32(float(grid.scale))) == grid.scale and grid.scale.numerator * grid.outputs < 2**22

    def picked(part: Array, positions: Array) -> Array:
        pixels = np.floor(positions + grid.align_corners / 2).astype(int)
        return np.asarray(part.take(np.clip(pixels, 0, grid.size - 1), axis))

    if is_float32:
        return x.mapped(lambda part: picked(part, grid.positions))
    error = relative_error(3) * grid.positions
    ends = [picked(part, grid.positions + shift) for part in (x.low, x.high) for shift in (-error, error)]
    return hull(picked(x.value, grid.positions), ends)


def _places(image: Operand, grid: Grid) -> tuple[Array, Array]:
    """Where each output is interpolated, and how far a kernel may misplace it."""
    error = relative_error(4) * (grid.positions + 1)
    error = error + (np.arange(grid.outputs) + 2) * _FIXED_POINT_ERROR if is_quantized(image) else error
    return grid.positions - grid.half_pixel / 2, error


def bilinear(x: Estimate, image: Operand, axis: int, grid: Grid) -> Estimate:
    def sampled(part: Array, positions: Array) -> Array:
        positions = np.clip(positions, 0, grid.size - 1)
        before = np.floor(positions).astype(int)
        a, b = part.take(before, axis), part.take(np.minimum(before + 1, grid.size - 1), axis)
        return np.asarray(a + (b - a) * _along(axis, positions - before))

    at, error = _places(image, grid)
    # Between two pixels the value is linear, so its extremes lie at the ends of the range, or at a pixel inside it.
    places = at - error, np.clip(np.rint(at), at - error, at + error), at + error
    result = hull(sampled(x.value, at), [sampled(part, each) for part in (x.low, x.high) for each in places])
    return result.undefined_where(_along(axis, error >= 0.5))


def _with_rounding(result: Estimate, image: Operand, axes: list[tuple[int, Grid]]) -> Estimate:
    largest = real(image).magnitude
    for axis, grid in axes:
        at, error = _places(image, grid)
        pixels = np.clip([np.floor(at - error), np.rint(at), np.ceil(at + error)], 0, grid.size - 1).astype(int)
        largest = largest.take(pixels, axis).max(axis)
    # A difference of two pixels can be twice the larger, and overflow.
    return result.widened(relative_error(16) * largest + 8 * precision().smallest_normal).undefined_where(
        largest > 1 / precision().smallest_normal
    )


def outputs(sample: Callable[[Estimate, Operand, int, Grid], Estimate], call: Call, notes: Notes) -> list[Computed]:
    image, size = call.operands
    check_shape(size, "size", (2,), notes)
    check_image(image, notes)
    counts, modes = size.numbers(), (call.options["align_corners"], call.options["half_pixel_centers"])
    if min(counts) < 1:
        notes.invalid("resize.positive", f"size is {counts}")
    if all(modes):
        notes.unspecified("resize.both-modes")
    grids = [Grid(*pair, *modes) for pair in zip(image.shape[1:3], counts, strict=True)]
    notes.feature("resize.align-corners", grids[0].align_corners)
    notes.feature("resize.half-pixel", grids[0].half_pixel)
    notes.feature("resize.up.doubled", all(grid.outputs == 2 * grid.size for grid in grids))
    for grid in grids if min(counts) > 0 else ():
        notes.feature("resize.up", grid.outputs > grid.size)
        notes.feature("resize.down", grid.outputs < grid.size)
        notes.feature("resize.down.to-one", grid.outputs == 1 < grid.size)
        notes.feature("resize.fraction", grid.outputs % grid.size and grid.size % grid.outputs)

    def compute() -> Estimate:
        # An axis that shrinks goes first, so that nothing on the way is larger than both the input and the output.
        result, axes = real(image), sorted(enumerate(grids, 1), key=lambda each: each[1].outputs > each[1].size)
        for axis, grid in axes:
            result = sample(result, image, axis, grid)
        return _with_rounding(result, image, axes) if sample is bilinear else result

    unit = scale_of(image) if sample is bilinear else None
    return [Computed(call, image, (image.shape[0], *counts, image.shape[3]), compute, unit)]


def spec(op: str, sample: Callable[[Estimate, Operand, int, Grid], Estimate], rule: Rule) -> Spec:
    return Spec(
        op,
        inputs=(Input("input"), parameter("size", "int32")),
        options={"align_corners": False, "half_pixel_centers": False},
        outputs=partial(outputs, sample),
        rules=(rule, *GRID_RULES),
        ranks=range(4, 5),
        family="windows",
        types=Types(("float32",), QUANTIZED, keep_quantization=True),
        only_picks=sample is nearest,
        incidental=(*IMAGE_INCIDENTAL, "resize.up", "resize.down", "resize.fraction"),
        examples=(
            Example("By default the first pixels coincide", row(0, 12), [1, 4]),
            Example("With aligned corners the last ones do too", row(0, 12), [1, 5], align_corners=True),
            Example("With half-pixel centres the edges do", row(0, 12), [1, 4], half_pixel_centers=True),
        ),
    )


SPECS = [spec("RESIZE_BILINEAR", bilinear, BILINEAR_RULE), spec("RESIZE_NEAREST_NEIGHBOR", nearest, NEAREST_RULE)]
