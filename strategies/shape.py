"""How shapes are drawn, and small helpers on them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product
from math import isqrt, prod

from ..model.graph import Shape
from .source import Source

_RANK_WEIGHTS = (4, 20, 22, 20, 20, 9, 7)
_SIZE_WEIGHTS = {2: 26, 1: 20, 3: 24, 4: 14, 5: 9, 6: 4, 7: 3}
# Around vector widths, block sizes and 8-bit counters.
LONG_SIZES = (8, 9, 10, 12, 13, 15, 16, 17, 19, 24, 31, 32, 33, 35, 64, 65, 67, 100, 128, 129, 133, 256, 257, 259, 300)
HUGE_SIZES = (32769, 33001, 65536, 65539)  # past 16-bit counters


def draw_rank(source: Source, ranks: range) -> int:
    # Rank 1 comes first, so that it is the minimal choice. A scalar is a special case.
    order = sorted(ranks, key=lambda rank: rank or 1.5)
    return source.weighted({rank: _RANK_WEIGHTS[min(rank, 6)] for rank in order})


def draw_size(source: Source) -> int:
    """A short axis that is not empty."""
    return source.weighted(_SIZE_WEIGHTS)


def draw_shape(source: Source, ranks: range, *, small: bool = False, huge: bool = True) -> Shape:
    """Small, or with an empty axis or a long one, or like an image. A small shape is never empty or very long."""
    return source.part(_draw_shape, source, ranks, small, huge)


def _draw_shape(source: Source, ranks: range, small: bool, huge: bool) -> Shape:
    image = 11 if 4 in ranks else 0
    kinds = {"none": 46, "empty": 6, "long": 15, "row": 18, "image": image, "two long": 3, "huge": 1 if huge else 0}
    kind = "none" if small else source.weighted(kinds)
    if kind == "image":
        return _draw_image(source)
    rank = draw_rank(source, ranks)
    sizes = [draw_size(source) for _ in range(rank)]
    long_axis, room = None, 60 if small else 400
    if rank and small and source.chance(35):  # room for a slice of a slice
        long_axis, room = source.below(rank), 100
        sizes[long_axis] = source.integer(6, 12)
    elif rank and kind == "empty":
        for _ in range(2 if source.chance(15) else 1):
            sizes[source.below(rank)] = 0
    elif rank and kind == "row":  # a few vectors and a tail, or none
        long_axis, room = rank - 1, 800
        sizes[long_axis] = source.in_proportion({8: 2, 16: 2, 32: 1, 64: 1})
        sizes[long_axis] += source.below(16) if source.chance(25) else source.pick((0, 1, 3))
    elif rank and kind != "none":
        long_axis = source.below(rank)
        if kind == "two long":
            sizes[source.below(rank)] = source.pick(LONG_SIZES[:14])
        sizes[long_axis] = source.pick(HUGE_SIZES if kind == "huge" else LONG_SIZES)
        room = {"long": 1600, "two long": 6000, "huge": 70000}[kind]
    while prod(not_empty(sizes)) > room:
        axis = source.pick([axis for axis in range(rank) if axis != long_axis and sizes[axis] > 1])
        sizes[axis] = (sizes[axis] + 1) // 2
    return tuple(sizes)


def draw_high_rank_shape(source: Source) -> Shape:
    """Past the arrays of 5, 6 or 8 sizes that kernels keep on the stack."""
    return tuple(source.pick((2, 1)) for _ in range(source.pick((7, 8, 9, 10, 10))))


def _draw_image(source: Source) -> Shape:
    """Batch, height, width and channels, which is what most fast paths are written for."""
    channels = source.pick((3, 1, 4, 2, 3, 1, 8, 9, 16, 19))
    width = source.integer(8, 19) if channels < 8 and source.chance(40) else source.integer(2, 5)
    return source.pick((1, 2, 2, 3)), source.integer(2, 5), width, channels


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    sizes = list(shape)
    sizes[axis] = size
    return tuple(sizes)


def not_empty(shape: Iterable[int]) -> Shape:
    """The shape with 1 for each 0. Size limits count elements in this way, since an edit may fill an empty axis."""
    return tuple(size or 1 for size in shape)


@lru_cache(maxsize=1024)
def divisors(number: int) -> tuple[int, ...]:
    """In rising order, from 1 to the number itself."""
    low = [divisor for divisor in range(1, isqrt(number) + 1) if number % divisor == 0]
    return tuple(sorted({*low, *(number // divisor for divisor in low)}))


def every_shape(ranks: Iterable[int], sizes: Sequence[int]) -> list[Shape]:
    return [shape for rank in ranks for shape in product(sizes, repeat=rank)]
