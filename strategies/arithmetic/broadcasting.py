"""The base of the recipes whose two operands are stretched to one shape."""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call
from ..factory import OperandFactory
from ..recipe import Axes, resized
from ..shape import draw_size, every_shape, not_empty, with_size


def with_unit_axes(factory: OperandFactory, shape: Shape) -> Shape:
    """Sometimes the first operand has axes along which it can be stretched."""
    source = factory.source
    return tuple(1 if source.chance(45) else size for size in shape) if source.chance(35) else shape


def draw_other_shape(factory: OperandFactory, shape: Shape, max_rank: int, room: int) -> Shape:
    """A shape that broadcasts with `shape`. It stretches that to at most `room` elements."""
    source = factory.source
    kind = source.weighted({"same": 5, "single": 3, "suffix": 3, "mixed": 9})
    if kind == "same":
        return shape
    if kind == "single":
        return (1,) * source.below(min(max(len(shape), 1) + 2, max_rank + 1))
    if kind == "suffix":
        return shape[source.below(len(shape) + 1) :]
    rank = source.integer(0, max_rank) if source.chance(35) else len(shape)
    sizes, count = [], prod(not_empty(shape))
    for size in (*[1] * rank, *shape)[len(shape) :]:
        other = draw_size(source) if size == 1 and source.chance(70) else 1 if source.chance(40) else size
        other = 1 if size == 1 and count * other > room else other
        count *= other if size == 1 else 1
        sizes.append(other)
    return tuple(sizes)


def reshaped_second(other: Shape, old: Shape, axes: Axes, new: Shape) -> Shape:
    """The second operand's shape, after the first's went from `old` to `new`, whose axis i was `axes[i]`."""
    extra = len(other) - len(old)
    leading, aligned = (other[:extra], other[extra:]) if extra > 0 else ((), (*[0] * -extra, *other))
    sizes: list[int] = []
    for axis, size in zip(axes, new, strict=True):
        if axis is None:
            sizes.append(size if other == old else 1 if sizes or leading or extra >= 0 else -1)
        elif axis < -extra:
            sizes.append(-1)  # the second operand lacks this axis
        else:
            sizes.append(size if aligned[axis] == old[axis] else aligned[axis] if size == 1 else 1)
    while sizes[:1] == [-1]:
        sizes.pop(0)
    return (*leading, *map(abs, sizes))


def with_shapes(call: Call, *shapes: Shape) -> Call:
    """The call with one new shape for each operand."""
    return call.with_operands(list(map(resized, call.operands, shapes)))


def plainer_pairs(first: Shape, second: Shape) -> Iterator[tuple[Shape, Shape]]:
    """Similar pairs of shapes with less broadcasting, or with a smaller second shape."""
    whole = np.broadcast_shapes(first, second)
    yield from dict.fromkeys([(first, first), (second, second), (whole, whole), (whole, second), (first, whole)])
    yield (1,) * (len(whole) - len(first)) + first, (1,) * (len(whole) - len(second)) + second
    yield second, first
    if len(second) > len(first):
        yield first, second[1:]
    for axis, size in enumerate(second):
        yield from ((first, with_size(second, axis, other)) for other in (2, 1, size // 2) if 0 < other < size)


def shape_pairs(max_rank: int, sizes: tuple[int, ...]) -> list[tuple[Shape, Shape]]:
    """Every pair of shapes that broadcast together."""
    pairs = product(every_shape(range(max_rank + 1), sizes), repeat=2)
    return [(a, b) for a, b in pairs if all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))]
