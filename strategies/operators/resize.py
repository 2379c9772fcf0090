"""RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from math import prod

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..arithmetic.operands import finished
from ..arithmetic.windows import draw_image, is_same_layout, require_image
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, integers, resized, signed

MODES = [{"align_corners": a, "half_pixel_centers": h} for a, h in ((False, False), (False, True), (True, False))]
MAX_ELEMENTS = 5000


def draw(op: str, factory: OperandFactory, x: Operand) -> Call:
    require_image(op, x)
    source, (batch, *sizes, channels) = factory.source, x.shape

    def draw_count(size: int) -> int:
        kind = source.weighted({"same": 1, "any": 6, "multiple": 2, "aligned": 1, "half": 1})
        factor = source.integer(2, 4) if kind in ("multiple", "aligned") else 1
        counts = {"aligned": (size - 1) * factor + 1, "half": (size + 1) // 2}
        return source.integer(1, 2 * size + 5) if kind == "any" else counts.get(kind, size * factor)

    counts = [2 * size for size in sizes] if source.chance(15) else list(map(draw_count, sizes))
    while max(batch, 1) * channels * prod(counts) > max(MAX_ELEMENTS, 4 * x.value.size) and max(counts) > 1:
        counts = [(count + 1) // 2 for count in counts]
    return finished(factory, op, (x, factory.parameter(counts, "int32")), **source.pick(MODES))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    if not is_same_layout(axes):
        return None
    x, size = call.operands
    if size.numbers() == [2 * each for each in x.shape[1:3]]:
        call = call.with_values(1, [2 * each for each in shape[1:3]])
    return call.with_operand(0, resized(x, shape))


def other_sizes(call: Call) -> Iterator[Call]:
    (_, height, width, _), (rows, columns) = call.operands[0].shape, call.operands[1].numbers()
    for counts in ((height, width), (height, columns), (rows, width), (2 * height, columns), (rows, 2 * width)):
        yield call.with_values(1, counts)


def invalidate(call: Call) -> Iterator[Call]:
    x = call.operands[0]
    yield call.with_options(align_corners=True, half_pixel_centers=True)
    yield call.with_operand(0, resized(x, (x.shape[0], 0, *x.shape[2:])))


def box_call(op: str, sizes: Shape, counts: Shape, mode: dict[str, bool]) -> Call:
    return Call(op, (signed((1, *sizes, 2)), integers(counts)), mode)


def boxes(op: str) -> tuple[Box, ...]:
    def along(step: int, size: int, count: int, mode: dict[str, bool]) -> Call:
        return box_call(op, (size, 13)[::step], (count, 2)[::step], mode)

    sizes, counts = (list(product(range(1, most + 1), repeat=2)) for most in (4, 6))
    return (
        Box(
            "along the height, and along the width: from 1 to 12 pixels to 1 to 25, in each mode",
            ((1, -1), range(1, 13), range(1, 26), MODES),
            along,
        ),
        Box(
            "from images up to 4 by 4 to ones up to 6 by 6, in each mode", (sizes, counts, MODES), partial(box_call, op)
        ),
    )


RECIPES = [
    Recipe(
        op,
        partial(draw, op),
        reshape,
        boxes(op),
        data=draw_image,
        rewrites={"resize.": other_sizes},
        invalidate=invalidate,
    )
    for op in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
]
