"""DYNAMIC_UPDATE_SLICE."""

from collections.abc import Iterator, Sequence

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, integers, moved_entries, resized
from .slice import Span, draw_window, fitted_span, other_windows

OP = "DYNAMIC_UPDATE_SLICE"


def overshoot(factory: OperandFactory, edge: int, sign: int, size: int) -> int:
    """A start that is clamped to `edge`: just past it, or one that wraps or overflows in careless arithmetic."""
    source, (low, high) = factory.source, factory.index_range
    if not factory.rarely(35):
        return edge + sign * source.pick((1, 1, 2, max(size, 1)))
    distance = source.pick((high + 1, high + 1, high - 1, 256, 65536, 2**31, 2**32, 2**32 + 1))
    return max(low, min(high, sign * max(distance, size + 1)))


def draw(factory: OperandFactory, x: Operand) -> Call:
    source, window = factory.source, draw_window(factory, x.shape)
    percent_clamped, starts = source.pick((0, 0, 35, 75)), []
    for size, (first, length) in zip(x.shape, window, strict=True):
        signs = [sign for sign, edge in ((1, size - length), (-1, 0)) if first == edge]
        clamped = signs and source.chance(percent_clamped)
        starts.append(overshoot(factory, first, source.pick(signs), size) if clamped else first)
    update = factory.data(tuple(length for _, length in window))._replace(quantization=x.quantization)
    return Call(OP, (x, update, factory.parameter(starts)), {})


def read_window(call: Call) -> list[Span]:
    x, update, starts = call.operands
    axes = zip(x.shape, update.shape, starts.numbers(), strict=True)
    return [(max(0, min(start, size - length)), length) for size, length, start in axes]


def with_window(call: Call, window: Sequence[Span], starts: Sequence[int]) -> Call:
    """Those of the starts that are clamped to the window's corner stay as they are."""
    x, update, _ = call.operands
    kept = [
        start if max(0, min(start, size - length)) == first else first
        for size, (first, length), start in zip(x.shape, window, starts, strict=True)
    ]
    return call.with_operand(1, resized(update, tuple(length for _, length in window))).with_values(2, kept)


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, old = call.operands[0], read_window(call)
    lengths = [
        size if axis is None else fitted_span(old[axis], x.shape[axis], size)[1]
        for axis, size in zip(axes, shape, strict=True)
    ]
    # A start that was not clamped must not become so.
    starts = [
        start if start != first else min(start, size - length)
        for start, (first, _), size, length in zip(
            moved_entries(call.operands[2].numbers(), axes, 0),
            moved_entries(old, axes, (0, 0)),
            shape,
            lengths,
            strict=True,
        )
    ]
    update = resized(call.operands[1], tuple(lengths))
    return call.with_operands((resized(x, shape), update, call.operands[2].holding(starts)))


def unclamped(call: Call) -> Iterator[Call]:
    starts, corner = call.operands[2].numbers(), [first for first, _ in read_window(call)]
    yield call.with_values(2, [max(start, 0) for start in starts])
    yield call.with_values(2, list(map(min, starts, corner)))
    yield call.with_values(2, corner)


def moved(call: Call) -> Iterator[Call]:
    x, window, starts = call.operands[0], read_window(call), call.operands[2].numbers()
    for other in other_windows(x.shape, window):
        yield with_window(call, other, starts)
    if x.rank:  # the same window, with more data beside it
        yield with_window(call.with_operand(0, resized(x, (*x.shape[:-1], x.shape[-1] + 1))), window, starts)


def box(rank: int, sizes: range, shortest: int, margin: int) -> Box:
    def make(*axes: tuple[int, int, int]) -> Call:
        shape, lengths, starts = zip(*axes, strict=True)
        return Call(OP, (floats(shape), floats(lengths, 100), integers(starts)), {})

    axis = [
        (d, n, start) for d in sizes for n in range(shortest, d + 1) for start in range(-margin, d - n + margin + 1)
    ]
    return Box(
        f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every update size from {shortest} up, "
        f"every start from {margin} before the first that fits to {margin} after the last",
        (axis,) * rank,
        make,
    )


BOXES = box(1, range(7), 0, 7), box(2, range(5), 0, 1), box(3, range(1, 4), 1, 1)
RECIPES = [Recipe(OP, draw, reshape, BOXES, rewrites={"update.start-": unclamped, "window.": moved})]
