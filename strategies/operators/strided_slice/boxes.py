"""The slices that a sweep enumerates."""

from itertools import product

from ....model.graph import Shape
from ....oracle.call import Call
from ....oracle.operators.strided_slice import MASKS
from ...recipe import Box, floats, integers

_BITS = list(product((0, 1), repeat=len(MASKS)))
_BOUNDS = [integers([bound]) for bound in range(-8, 9)]


def mask_box(count: int, shapes: list[Shape]) -> Box:
    vectors = [integers(values[:count]) for values in ([1, 0, 1], [2, 2, 3], [1, 1, 1])]
    return Box(
        f"every combination of the five masks over {count} entries, at ranks 0 to {len(shapes[-1])}",
        ([floats(shape) for shape in shapes], *[range(2**count)] * len(MASKS)),
        lambda x, *bits: Call("STRIDED_SLICE", (x, *vectors), dict(zip(MASKS, bits, strict=True), offset=False)),
    )


_SHAPES: list[Shape] = [(), (3,), (3, 4), (3, 4, 4), (3, 4, 4, 3)]
BOXES = (
    Box(
        "one axis of size 0 to 6, begin and end from -8 to 8, strides from -8 to 8, under all masks",
        (
            [floats((size,)) for size in range(7)],
            [dict(zip(MASKS, bits, strict=True), offset=False) for bits in _BITS],
            [integers([stride]) for stride in range(-8, 9)],
            _BOUNDS,
            _BOUNDS,
        ),
        lambda x, options, stride, begin, end: Call("STRIDED_SLICE", (x, begin, end, stride), options),
    ),
    mask_box(2, _SHAPES),
    mask_box(3, _SHAPES),
)
