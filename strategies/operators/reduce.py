"""MEAN, SUM and the REDUCE operators."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from math import prod

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization, Shape
from ...oracle.call import Call, Operand
from ..arithmetic.numbers import numbers, stored, uniform
from ..arithmetic.operands import finished, first_operand, masked, require_type
from ..axis import spell_axis
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, integers, moved_axis, resized
from ..values import awkward_values

PROD, ALL, ANY = "REDUCE_PROD", "REDUCE_ALL", "REDUCE_ANY"
MAX_FACTORS = 24


def draw_data(op: str, factory: OperandFactory) -> Operand:
    shape = factory.shape(huge=op != PROD)
    is_summed = op in ("SUM", "MEAN") and not factory.quantization
    x = first_operand(factory, shape, TYPES[factory.dtype].max // max(prod(shape), 1) if is_summed else np.inf)
    if op in (ALL, ANY) and factory.rarely(8):  # a kernel that counts in a byte comes back to 0
        return x.holding(np.full((factory.source.pick((1, 2)), 256), factory.source.chance(50)))
    if op in (ALL, ANY):  # few elements decide, so that both results come up
        share = factory.source.pick((1, 0.3)) / max((*shape, 2))
        return x.holding((uniform(shape, factory.take(shape)) < 2 * share - 1) != (op == ALL))
    if op != PROD:
        return masked(factory, x, 12)
    factors = as_factors(x, factory)
    if factory.flavour != "special":
        return factors
    return factors.holding(
        np.where(np.isin(x.value, awkward_values(x.dtype)) | (x.value != x.value), x.value, factors.value)
    )


def as_factors(x: Operand, factory: OperandFactory) -> Operand:
    """Values around 1, whose product neither overflows nor vanishes."""
    noise = uniform(x.shape, factory.take(x.shape))
    signs = 1 if factory.flavour == "plain" else np.where(uniform(x.shape, 5) < -0.4, -1, 1)
    if factory.is_exact or not (x.quantization or x.dtype == "float32"):
        return x.holding(stored(signs * np.ceil(np.maximum(3 * noise, 0.5)), x.dtype, x.quantization))
    if x.quantization is None:
        return x.holding(signs * 2**noise)
    unit = TYPES[x.dtype].wide // 4
    values = stored(signs * np.rint(unit * 1.5**noise), x.dtype, x.quantization)
    return Operand(values, x.constant, Quantization.per_tensor(1.1 / unit, x.quantization.zero_point))


def draw(op: str, factory: OperandFactory, x: Operand) -> Call:
    require_type(op, x)
    source = factory.source
    kinds = {"one": 8, "some": 8, "all": 2, "image": 8 if x.rank == 4 else 0, "none": 1}
    kind = source.weighted(kinds) if x.rank else "none"
    if kind == "image":
        axes = [1, 2]
    else:
        order = source.shuffled(range(x.rank))
        axes = order[: source.integer(1, x.rank) if kind == "some" else {"one": 1, "all": x.rank, "none": 0}[kind]]
    axes = axes if source.chance(35) else sorted(axes)
    while op == PROD and len(axes) > 1 and prod(x.shape[axis] for axis in axes) > MAX_FACTORS:
        axes.pop()
    if axes and factory.rarely(8):
        axes.append(source.pick(axes))
    spelled = [spell_axis(source, axis, x.rank) for axis in axes]
    axis = factory.parameter(spelled[0] if len(spelled) == 1 and source.chance(35) else spelled)
    return finished(factory, op, (x, axis), keep_dims=source.chance(45))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, named = call.operands
    moved = [moved_axis(axis, x.rank, axes) for axis in named.value.ravel().tolist()]
    kept = [axis for axis in moved if axis is not None]
    return call.with_operand(0, resized(x, shape)).with_values(1, kept[0] if kept and not named.rank else kept)


def other_axes(call: Call) -> Iterator[Call]:
    rank, named = call.operands[0].rank, call.operands[1].value.ravel().tolist()
    yield call.with_values(1, named)
    yield call.with_values(1, list({axis % rank: axis for axis in named}.values()))
    yield call.with_values(1, sorted(named, key=lambda axis: axis % rank))
    yield from (call.with_values(1, [*named[:i], *named[i + 1 :]]) for i in range(len(named)))
    yield from (call.with_values(1, [axis]) for axis in range(rank))
    if not rank:
        yield call.with_operand(0, resized(call.operands[0], (2,))).with_values(1, [0])


def invalidate(call: Call) -> Iterator[Call]:
    yield call.with_operand(0, resized(call.operands[0], ())).with_values(1, [0])


def box_call(op: str, shape: Shape, chosen: tuple[bool, ...], keeps: bool) -> Call:
    values = numbers("signed", "float32", shape, 0, None)
    x = Operand(np.asarray(values % 2 + 1) if op == PROD else values)
    x = Operand(np.asarray((values > 5) != (op == ALL))) if op in (ALL, ANY) else x
    return Call(op, (x, integers([axis for axis, is_in in enumerate(chosen) if is_in])), {"keep_dims": keeps})


def boxes(op: str) -> tuple[Box, ...]:
    return tuple(
        Box(
            f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every set of axes, with and without keep_dims",
            (list(product(sizes, repeat=rank)), list(product((False, True), repeat=rank)), (False, True)),
            partial(box_call, op),
        )
        for rank, sizes in ((1, range(70)), (2, range(10)), (3, range(4)), (4, range(1, 4)), (5, range(1, 3)))
    )


RECIPES = [
    Recipe(
        op,
        partial(draw, op),
        reshape,
        boxes(op),
        data=partial(draw_data, op),
        rewrites={"reduce.": other_axes},
        invalidate=invalidate,
        default_cases=250 if op in (ALL, ANY) else 500,
    )
    for op in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", PROD, ALL, ANY)
]
