"""PAD and PADV2."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from ...model.dtypes import FLOATS
from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory
from ..padding import draw_paddings
from ..recipe import Axes, Box, Recipe, floats, integers, moved_entries, resized
from ..values import awkward_values


def draw_fill(factory: OperandFactory) -> Operand:
    source = factory.source
    zero = factory.quantization.zero_point if factory.quantization else 0
    kind = source.weighted({"zero": 1, "plain": 3, "awkward": 5, "-0.0": 1 if factory.dtype in FLOATS else 0})
    number = (
        source.pick(list(awkward_values(factory.dtype)))
        if kind == "awkward"
        else {"zero": zero, "plain": 99}.get(kind, -0.0)
    )
    value = np.full((1,) if source.chance(25) else (), number, factory.dtype)
    return Operand(value, not (factory.scope.fed_parameters and source.chance(25)), factory.quantization)


def rows(paddings: object) -> object:
    """Keeps the shape [0, 2] of a scalar's paddings."""
    return np.array(paddings, np.int64).reshape(-1, 2)


def draw(op: str, factory: OperandFactory, x: Operand) -> Call:
    paddings = factory.parameter(rows(draw_paddings(factory, x.shape)))
    return Call(op, (x, paddings, draw_fill(factory)) if op == "PADV2" else (x, paddings), {})


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    paddings = rows(moved_entries(call.operands[1].numbers(), axes, [0, 0]))
    return call.with_operand(0, resized(call.operands[0], shape)).with_values(1, paddings)


def other_paddings(call: Call) -> Iterator[Call]:
    """Each axis left alone, or padded on its other side; then all padding on the last axis."""
    paddings = call.operands[1].numbers()
    for axis, (before, after) in enumerate(paddings):
        for pair in ([0, 0], [after, before], [0, 1]):
            yield call.with_values(1, [*paddings[:axis], pair, *paddings[axis + 1 :]])
    for pair in paddings[:-1]:
        yield call.with_values(1, [[0, 0]] * (len(paddings) - 1) + [pair])


def plainer_fill(call: Call) -> Iterator[Call]:
    fill = call.operands[2]
    for value in (fill.quantization.zero_point if fill.quantization else 0, 99):
        yield call.with_values(2, np.full(fill.shape, value))


def with_surplus_fill(call: Call) -> Iterator[Call]:
    """A PAD with PADV2's third input."""
    x = call.operands[0]
    yield call.with_operands((*call.operands, Operand(np.ones((), x.dtype), True, x.quantization)))


def boxes(op: str) -> tuple[Box, ...]:
    fill = (Operand(np.array(99, np.float32), constant=True),) if op == "PADV2" else ()

    def box(rank: int, sizes: range, amounts: range) -> Box:
        return Box(
            f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every padding from 0 to {amounts[-1]}",
            ([floats(shape) for shape in product(sizes, repeat=rank)], list(product(amounts, repeat=2 * rank))),
            lambda x, paddings: Call(op, (x, integers(rows(paddings)), *fill), {}),
        )

    return (
        box(1, range(7), range(7)),
        box(2, range(4), range(4)),
        box(3, range(3), range(3)),
        box(4, range(1, 3), range(2)),
    )


RECIPES = [
    Recipe(
        "PAD",
        partial(draw, "PAD"),
        reshape,
        boxes("PAD"),
        rewrites={"pad.": other_paddings},
        invalidate=with_surplus_fill,
    ),
    Recipe(
        "PADV2",
        partial(draw, "PADV2"),
        reshape,
        boxes("PADV2"),
        rewrites={"pad.": other_paddings, "fill.": plainer_fill},
    ),
]
