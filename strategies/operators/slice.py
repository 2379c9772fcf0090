"""SLICE."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, integers, resized

Span: TypeAlias = tuple[int, int]  # the first index and the length of a window on one axis


def draw_span(factory: OperandFactory, size: int) -> Span:
    source = factory.source
    if size < 2:
        return 0, size
    if size > 16 and source.chance(50):  # a large begin or a large length, to overflow a narrow counter
        margin = source.pick((1, 1, 2, 3))
        return source.pick(((size - margin, margin), (margin, size - margin), (0, size - margin)))
    if size > 2 and source.chance(45):  # only a margin is left out, so that much is copied
        return source.pick(((1, size - 1), (0, size - 1), (1, size - 2)))
    first = source.below(size) if source.chance(65) else 0
    return first, size - first if first and source.chance(40) else source.integer(1, size - max(first, 1))


def draw_window(factory: OperandFactory, shape: Shape) -> list[Span]:
    """Often whole on some axes, and on the inner ones together, since kernels copy those in one piece."""
    source, rank = factory.source, len(shape)
    percent_whole = source.pick((0, 25, 40, 60))
    cut_axes = source.integer(1, rank - 1) if rank > 1 and source.chance(22) else rank
    window = [
        (0, size) if axis >= cut_axes or (rank > 1 and source.chance(percent_whole)) else draw_span(factory, size)
        for axis, size in enumerate(shape)
    ]
    if rank and factory.rarely(9):
        axis = source.below(rank)
        window[axis] = source.pick((0, shape[axis], source.integer(0, shape[axis]))), 0
    return window


def fitted_span(span: Span, old_size: int, size: int) -> Span:
    """A similar span on an axis of another size: the same if it fits, or else one with similar margins."""
    first, length = span
    if length == old_size and (size < old_size or not old_size):
        return 0, size
    if not length or not size:
        return min(first, size), 0
    if first + length <= size:
        return span
    late = min(first, 1, size - 1)
    length = max(1, min(length, size - late - (first + length < old_size)))
    return min(first, size - length), length


def other_windows(shape: Shape, window: Sequence[Span]) -> Iterator[list[Span]]:
    """One axis taken whole, or moved to either end, or cut down; then one axis cut, and the others whole."""
    whole = [(0, size) for size in shape]
    for axis, (size, (first, length)) in enumerate(zip(shape, window, strict=True)):
        spans = (0, size), (0, length), (size - length, length), (min(first, size - 1), 1), (first, length // 2), (0, 1)
        for span in dict.fromkeys(spans):
            if span != window[axis] and min(span) >= 0 and sum(span) <= size:
                yield [*window[:axis], span, *window[axis + 1 :]]
    for axis in range(len(shape)):
        yield [*whole[:axis], window[axis], *whole[axis + 1 :]]


def draw(factory: OperandFactory, x: Operand) -> Call:
    window, percent_open = draw_window(factory, x.shape), factory.source.pick((0, 0, 50, 100))
    sizes = [
        -1 if first + length == size and factory.source.chance(percent_open) else length
        for size, (first, length) in zip(x.shape, window, strict=True)
    ]
    return Call("SLICE", (x, factory.parameter([first for first, _ in window]), factory.parameter(sizes)), {})


def draw_long(factory: OperandFactory, x: Operand) -> Call:
    size = factory.source.pick((2, -1))
    return Call("SLICE", (x, factory.parameter([x.shape[0] - 2]), factory.parameter([size])), {})


def read_window(call: Call) -> list[Span]:
    x, begin, size = call.operands
    return [(b, d - b if s == -1 else s) for d, b, s in zip(x.shape, begin.numbers(), size.numbers(), strict=True)]


def with_window(call: Call, window: Sequence[Span], open_ended: Sequence[bool]) -> Call:
    """A size stays -1 where the window still reaches the end."""
    axes = zip(call.operands[0].shape, window, open_ended, strict=True)
    sizes = [-1 if is_open and first + length == size else length for size, (first, length), is_open in axes]
    return call.with_values(1, [first for first, _ in window]).with_values(2, sizes)


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, old, sizes = call.operands[0], read_window(call), call.operands[2].numbers()
    open_ended = [axis is not None and sizes[axis] == -1 for axis in axes]
    window = []
    for axis, size, is_open in zip(axes, shape, open_ended, strict=True):
        first, length = (0, size) if axis is None else fitted_span(old[axis], x.shape[axis], size)
        window.append((first, size - first if is_open else length))
    return with_window(call.with_operand(0, resized(x, shape)), window, open_ended)


def spelled_out(call: Call) -> Iterator[Call]:
    yield call.with_values(2, [length for _, length in read_window(call)])


def moved(call: Call) -> Iterator[Call]:
    x, window, open_ended = call.operands[0], read_window(call), [size == -1 for size in call.operands[2].numbers()]
    for other in other_windows(x.shape, window):
        yield with_window(call, other, open_ended)
    if x.rank:  # the same window, with more data beside it
        yield with_window(call.with_operand(0, resized(x, (*x.shape[:-1], x.shape[-1] + 1))), window, open_ended)


def invalidate(call: Call) -> Iterator[Call]:
    x, begin, size = call.operands
    other_type = np.int64 if size.dtype == "int32" else np.int32
    yield call.with_operand(2, size._replace(value=size.value.astype(other_type)))
    if x.rank:  # begin + size overflows, to a sum that looks small enough
        largest = np.iinfo(size.dtype).max
        yield call.with_values(1, [1, *begin.numbers()[1:]]).with_values(2, [largest, *size.numbers()[1:]])


def box(rank: int, sizes: range) -> Box:
    def make(*axes: tuple[int, int, int]) -> Call:
        shape, begin, size = zip(*axes, strict=True)
        return Call("SLICE", (floats(shape), integers(begin), integers(size)), {})

    axis = [(d, begin, size) for d in sizes for begin in range(d + 1) for size in range(-1, d - begin + 1)]
    return Box(f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every begin and size", (axis,) * rank, make)


BOXES = box(1, range(10)), box(2, range(5)), box(3, range(3)), box(4, range(2, 3))
RECIPES = [
    Recipe(
        "SLICE",
        draw,
        reshape,
        BOXES,
        rewrites={"slice.to-end": spelled_out, "window.": moved},
        invalidate=invalidate,
        draw_long=draw_long,
    )
]
