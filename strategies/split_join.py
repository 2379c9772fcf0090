"""Drawing and simplifying the parts of the operators that join or cut along an axis."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import TypeVar

from ..model.graph import Shape
from ..oracle.call import Operand
from .factory import OperandFactory
from .shape import not_empty, with_size

T = TypeVar("T")

# Around the fixed-size arrays and the 8-bit counters of kernels.
MANY = (7, 8, 9, 10, 11, 12, 16, 17, 33, 65, 128, 129, 130, 256, 257, 260, 300)


def draw_count(factory: OperandFactory, elements: int = 1) -> int:
    """A number of parts that have about this many elements each."""
    count = factory.source.weighted({2: 36, 3: 24, 1: 10, 4: 12, 5: 8, 6: 6})
    if elements <= 400 and factory.rarely(16):
        return factory.source.pick([many for many in MANY if many * elements <= 8000])
    return min(count, max(2, (200 if factory.scope.small else 8000) // max(elements, 1)))


def draw_inputs(factory: OperandFactory, x: Operand, shapes: Sequence[Shape]) -> list[Operand]:
    """x, and further inputs of its type. Often all are constant, since kernels fold such a join."""
    source = factory.source
    percent_constant = source.pick((0, 100, 100, 50)) if x.constant else (50 if factory.rarely(6) else 0)
    return [
        x,
        *(Operand(factory.data(shape).value, source.chance(percent_constant), x.quantization) for shape in shapes),
    ]


def slice_elements(shape: Shape, axis: int) -> int:
    """The elements at one index of the axis, as if no axis were empty."""
    return prod(not_empty(with_size(shape, axis, 1)))


def fewer(parts: Sequence[T]) -> Iterator[list[T]]:
    """Shorter lists: from either end, then without one part."""
    count = len(parts)
    for kept in dict.fromkeys((2, 1, 3, 5, 6, 11, 128, 129, 256, 257, count // 2, count - 1)):
        if 0 < kept < count:
            yield list(parts[:kept])
            yield list(parts[-kept:])
    for dropped in range(1, min(count - 1, 12)):
        yield [*parts[:dropped], *parts[dropped + 1 :]]


def plainer_sizes(sizes: Sequence[int]) -> Iterator[list[int]]:
    """Other sizes for the same number of parts: all equal, or smaller, or none empty."""
    largest = max(sizes)
    yield from ([size] * len(sizes) for size in dict.fromkeys((2, 1, max(sizes[0], 1))))
    yield [size or 1 for size in sizes]
    yield from ([min(size, limit) for size in sizes] for limit in (1, 2, 3) if limit < largest)
    for i in sorted(range(len(sizes)), key=lambda i: -sizes[i])[:6]:
        for size in dict.fromkeys((1, 2, 4, 8, 16, 64, 128, 256, 32768, sizes[i] // 2, sizes[i] - 1)):
            if 0 < size < sizes[i]:
                yield [*sizes[:i], size, *sizes[i + 1 :]]
