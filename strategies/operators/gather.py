"""GATHER."""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np

from ...model.graph import Array, Shape
from ...oracle.call import Call, Operand
from ..axis import spell_axis
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, integers, moved_axis, resized
from ..shape import HUGE_SIZES, LONG_SIZES, draw_size, every_shape, not_empty, with_size
from ..split_join import slice_elements

_FEWER = (1, 2, 3, 4, 8, 16, 64, 128, 129, 256, 257, 32768, 32769)


def draw_layout(factory: OperandFactory, other_axes: int, unit: int, *, empty: bool) -> Shape:
    """The shape of the indices, for an output with `other_axes` more axes and `unit` elements for each index."""
    source, scope = factory.source, factory.scope
    highest = scope.max_output_rank - other_axes
    rank = min(source.weighted({1: 50, 0: 14, 2: 24, 3: 8, 4: 3, 5: 1}), max(highest, 1))
    sizes = [draw_size(source) if source.chance(85) else 1 for _ in range(max(rank, 1) if empty else rank)]
    while prod(sizes) > max(2, (200 if scope.small else 3000) // unit):
        sizes[sizes.index(max(sizes))] -= 1
    if sizes and (empty or factory.rarely(4)):
        sizes[source.below(len(sizes))] = 0
    elif sizes and unit * prod(sizes) <= 60 and factory.rarely(20):
        huge = unit * prod(sizes) <= 2 and source.chance(12)
        sizes[source.below(len(sizes))] = source.pick(HUGE_SIZES if huge else LONG_SIZES)
    return tuple(sizes)


def draw_positions(factory: OperandFactory, size: int, count: int) -> list[int]:
    """`count` numbers below `size`: at random, or in the runs that kernels merge into one copy, or nearly so."""
    source = factory.source
    if not count:
        return []
    kind = source.weighted({"any": 10, "run": 3, "broken run": 3, "backwards": 1, "same": 1, "sorted": 1, "ends": 3})
    if kind in ("run", "broken run", "backwards"):
        first = source.pick((0, source.integer(0, max(size - count, 0)), max(size - count, 0)))
        run = [(first + i) % size for i in range(count)]
        if kind == "broken run" and count > 2:  # its ends still look like a run's
            run[source.integer(1, count - 2)] = source.below(size)
        return run[::-1] if kind == "backwards" else run
    if kind == "same":
        return [source.below(size)] * count
    # At most 61, a prime, are drawn and then repeated: a draw for each of thousands would be slow.
    drawn = [source.pick((size - 1, 0)) if kind == "ends" else source.below(size) for _ in range(min(count, 61))]
    positions = [drawn[i % len(drawn)] for i in range(count)]
    return sorted(positions) if kind == "sorted" else positions


def draw(factory: OperandFactory, x: Operand) -> Call:
    source = factory.source
    if not x.rank:
        raise Unfit
    axis = x.shape.index(max(x.shape)) if factory.rarely(70 if max(x.shape) > 127 else 10) else source.below(x.rank)
    batch = source.integer(1, axis) if axis and source.chance(50) else 0
    layout = draw_layout(factory, x.rank - 1, slice_elements(x.shape, axis), empty=not x.shape[axis])
    shape = (*x.shape[:batch], *layout)
    size, batches = min(x.shape[axis], factory.index_range[1] + 1), prod(x.shape[:batch])
    rows = [draw_positions(factory, size, prod(layout)) for _ in range(min(batches, 7))]
    indices = np.array([rows[i % len(rows)] for i in range(batches)], np.int64).reshape(shape)
    if layout and source.chance(25 if batch else 5):
        batch -= len(shape)
    return Call(
        "GATHER", (x, factory.parameter(indices)), {"axis": spell_axis(source, axis, x.rank), "batch_dims": batch}
    )


def read_batch(call: Call) -> int:
    batch: int = call.options["batch_dims"]
    return batch + call.operands[1].rank if batch < 0 else batch


def with_indices(call: Call, indices: Array, batch: int) -> Call:
    """batch_dims stays negative where it can."""
    negative = call.options["batch_dims"] < 0 and batch < indices.ndim
    return call.with_values(1, indices).with_options(batch_dims=batch - indices.ndim if negative else batch)


def leading(axes: Axes, count: int) -> int:
    """How many axes it takes to cover what is left of the first `count`."""
    return max((new + 1 for new, old in enumerate(axes) if old is not None and old < count), default=0)


def within(indices: Array, size: int) -> Array:
    """The indices on an axis that may have become shorter."""
    return np.asarray(np.minimum(indices.astype(np.int64), max(size - 1, 0)))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    (x, indices), old_batch = call.operands, read_batch(call)
    axis, batch = moved_axis(call.options["axis"], x.rank, axes), leading(axes, old_batch)
    if axis is None:
        return None
    values = within(np.resize(indices.value, (*shape[:batch], *indices.shape[old_batch:])), shape[axis])
    return with_indices(call.with_operand(0, resized(x, shape)).with_options(axis=axis), values, batch)


def other_layouts(indices: Array, start: int, stop: int) -> Iterator[Array]:
    """The indices with axes `start` to `stop` made into one, filled, cut short from either end, or dropped."""
    before, layout, after = indices.shape[:start], indices.shape[start:stop], indices.shape[stop:]
    if len(layout) != 1:
        yield indices.reshape((*before, prod(layout), *after))
    if 0 in layout:
        yield np.zeros((*before, *not_empty(layout), *after), indices.dtype)
    for axis, size in enumerate(layout, start):
        for kept in dict.fromkeys((*_FEWER, size // 2, size - 1)):
            if 0 < kept < size:
                yield indices.take(range(kept), axis)
                yield indices.take(range(size - kept, size), axis)
        if size and len(layout) > 1:
            yield indices.take(0, axis)


def other_orders(count: int) -> Iterator[Array]:
    """Different indices: with gaps, in a run, and backwards."""
    if 1 < count <= LONG_SIZES[-1]:
        run = np.arange(count)
        yield from (np.where(run > 0, run + 1, 0), run, run[::-1])


def fewer_indices(call: Call) -> Iterator[Call]:
    indices, batch = call.operands[1].value, read_batch(call)
    return (with_indices(call, other, batch) for other in other_layouts(indices, batch, indices.ndim))


def other_indices(call: Call) -> Iterator[Call]:
    (x, indices), axis, batch = call.operands, call.options["axis"], read_batch(call)
    size = x.shape[axis]
    yield call.with_operand(0, resized(x, with_size(x.shape, axis, size + 1)))
    yield call.with_values(1, within(indices.value, size - 1))
    for order in other_orders(prod(indices.shape[batch:])):
        longer = resized(x, with_size(x.shape, axis, max(size, int(order.max()) + 2)))
        yield call.with_operand(0, longer).with_values(1, np.resize(order, indices.shape))
    yield from fewer_indices(call)


def filled(call: Call, shape: Shape) -> Iterator[Call]:
    """The call on data without empty axes, and with indices of this shape. An empty axis has no index to name."""
    x = call.operands[0]
    if not x.value.size:
        yield call.with_operand(0, resized(x, not_empty(x.shape))).with_values(1, np.zeros(shape, int))


def some_indices(call: Call) -> Iterator[Call]:
    return filled(call, not_empty(call.operands[1].shape))


def other_batches(call: Call) -> Iterator[Call]:
    (x, indices), batch = call.operands, read_batch(call)
    yield call.with_options(batch_dims=batch)
    for kept in range(batch):  # the first batch's indices serve for all
        yield with_indices(call, np.resize(indices.value, (*indices.shape[:kept], *indices.shape[batch:])), kept)
    if 0 < batch < (axis := call.options["axis"] % x.rank):
        yield with_indices(call, np.resize(indices.value, (*x.shape[:axis], *indices.shape[batch:])), axis)


def far_indices(call: Call) -> Iterator[Call]:
    """Indices that come into range when they are cut to fewer bits, or multiplied until they overflow."""
    indices = call.operands[1]
    for dtype, offset in (("int32", 2**16), ("int32", 2**30), ("int32", -(2**31)), ("int64", 2**32)):
        values = indices.value.astype(dtype)
        values.reshape(-1)[-1:] += offset
        yield call.with_operand(1, indices._replace(value=values))


def invalidate(call: Call) -> Iterator[Call]:
    yield from far_indices(call)
    x, axis = call.operands[0], call.options["axis"] % call.operands[0].rank
    stray = np.full(call.operands[1].shape, x.shape[axis])
    yield call.with_operand(0, resized(x, (*x.shape, 0))).with_values(1, stray).with_options(axis=axis)


def box_call(shape: Shape, axis: int, batch: int, layout: Shape, step: int) -> Call | None:
    if not -len(shape) <= axis < len(shape) or batch > axis % len(shape) or (step == -1 and shape[axis] < 2):
        return None
    full = (*shape[:batch], *layout)
    indices = (np.arange(prod(full)) if step == 1 else -1 - np.arange(prod(full))) % shape[axis]
    return Call("GATHER", (floats(shape), integers(indices.reshape(full))), {"axis": axis, "batch_dims": batch})


BOXES = (
    Box(
        "a vector of 1 to 5 elements, every list of up to 4 indices",
        ([(d, indices) for d in range(1, 6) for n in range(5) for indices in product(range(d), repeat=n)],),
        lambda case: Call("GATHER", (floats((case[0],)), integers(case[1])), {"axis": 0, "batch_dims": 0}),
    ),
    Box(
        "ranks 2 to 4, sizes 1 to 3, every axis, every batch_dims from 0 up, indices that count up or down "
        "and add the axes [], [1], [2], [3] or [2, 2]",
        (
            every_shape((2, 3, 4), (1, 2, 3)),
            range(-4, 4),
            range(4),
            ((), (1,), (2,), (3,), (2, 2)),
            (1, -1),
        ),
        box_call,
    ),
)
REWRITES = {"gather.": other_batches, "indices.": other_indices, "indices.none": some_indices}
RECIPES = [Recipe("GATHER", draw, reshape, BOXES, rewrites=REWRITES, invalidate=invalidate)]
