"""RANGE and BROADCAST_ARGS."""

from collections.abc import Iterator

import numpy as np

from ...model.dtypes import TYPES
from ...oracle.call import Call, Operand
from ..arithmetic.elementwise import CASES
from ..arithmetic.operands import finished, first_operand, require_type
from ..factory import OperandFactory, Unfit
from ..recipe import Box, Recipe
from ..shape import every_shape

_FRACTIONS = (0.5, 0.1, 0.37)
_FAR = 2**14  # from here on, adding a step to a float32 start loses precision


def alike(factory: OperandFactory, x: Operand, *values: object) -> list[Operand]:
    """Operands of the type of x, which are mostly constant if x is."""
    return [Operand(np.asarray(each, x.dtype), x.constant != factory.source.chance(20)) for each in values]


def draw_start(factory: OperandFactory) -> Operand:
    start = first_operand(factory, ())._replace(constant=factory.source.chance(40))
    is_usable = not start.is_float or start.value == 0 or 2**-20 < abs(start.value) < _FAR
    return start.holding(-0.0) if not is_usable or (start.is_float and factory.rarely(5)) else start


def draw_range(factory: OperandFactory, x: Operand) -> Call:
    require_type("RANGE", x)
    if x.rank or (x.is_float and not abs(x.value) < _FAR):
        raise Unfit
    source, start, type = factory.source, x.value.item(), TYPES[x.dtype]
    count = (
        0 if factory.rarely(8) else source.pick((9, 17, 70, 130, 300)) if factory.rarely(30) else source.integer(2, 5)
    )
    delta: float = source.pick(_FRACTIONS) if x.is_float and factory.rarely(40) else source.weighted({1: 5, 2: 3, 7: 2})
    if not x.is_float and abs(start) > type.max // 2:  # across zero, in large steps
        delta = -2 * start // max(count + 1, 3) if source.chance(70) else -delta if start > 0 else delta
    elif source.chance(35):
        delta = -delta
    is_exact = start % 0.5 == delta % 0.5 == 0
    short = 0 if not count or (is_exact and not source.chance(50)) else delta / 2 if x.is_float else int(delta / 2)
    return finished(factory, "RANGE", (x, *alike(factory, x, start + count * delta - short, delta)))


def with_numbers(call: Call, *values: object) -> Call:
    return call.with_operands([x.holding(value) for x, value in zip(call.operands, values, strict=True)])


def other_ranges(call: Call) -> Iterator[Call]:
    start, limit, delta = (x.value.item() for x in call.operands)
    yield from (with_numbers(call, *each) for each in ((1, 3, 1), (3, 1, -1), (1, 4, 2), (4, 1, -2)))
    if abs(start) + abs(limit) + 2 * abs(delta) < TYPES[call.operands[0].dtype].max:
        yield from (with_numbers(call, limit, start, -delta), with_numbers(call, start, start + 2 * delta, delta))


def all_constant(call: Call) -> Iterator[Call]:
    yield call.with_operands([x._replace(constant=True) for x in call.operands])


def broken_ranges(call: Call) -> Iterator[Call]:
    yield from (with_numbers(call, *each) for each in ((1, 3, 0), (1, 1, 0), (1, 3, -1), (3, 1, 1)))
    if call.operands[0].is_float:
        yield from (with_numbers(call, 1, limit, 1) for limit in (np.nan, np.inf))


def draw_sizes(factory: OperandFactory) -> Operand:
    source, wide = factory.source, TYPES[factory.dtype].wide
    rank = 0 if factory.rarely(6) else source.integer(7, 9) if factory.rarely(10) else source.integer(1, 5)
    sizes = [source.pick((0, wide + 1)) if factory.rarely(8) else source.pick((2, 1, 3, 1, 224)) for _ in range(rank)]
    return Operand(np.array(sizes, np.int64).astype(factory.dtype), source.chance(30))


def draw_broadcast_args(factory: OperandFactory, x: Operand) -> Call:
    require_type("BROADCAST_ARGS", x)
    if x.rank != 1 or (x.value < 0).any():
        raise Unfit
    source = factory.source
    sizes = [source.pick((1, 5, 4)) if size == 1 else source.pick((size, 1)) for size in x.numbers()]
    if source.chance(50):
        sizes = [3, 1, *sizes][source.below(len(sizes) + 3) :]
    return finished(factory, "BROADCAST_ARGS", (x, *alike(factory, x, sizes)))


def other_sizes(call: Call) -> Iterator[Call]:
    first, second = (x.value for x in call.operands)
    pairs = [([2], [2]), (first, first), (first[1:], second), (first, second[1:]), (first[:-1], second[:-1])]
    yield from (with_numbers(call, *pair) for pair in pairs)
    yield with_numbers(call, *(np.where(sizes == 1, 1, 2) for sizes in (first, second)))


def broken_sizes(call: Call) -> Iterator[Call]:
    return (with_numbers(call, *pair) for pair in (([2], [3]), ([2, 1], [0, 1]), ([-1], [1])))


def fed(op: str, dtype: str, *values: object) -> Call:
    return Call(op, tuple(Operand(np.array(each, dtype)) for each in values), {})


_SHAPES = every_shape(range(4), range(3))
_RANGES = Box(
    "int32 and float32, every start and limit from -6 to 6, and every delta from -4 to 4",
    (["RANGE"], ("int32", "float32"), range(-6, 7), range(-6, 7), range(-4, 5)),
    fed,
)
_PAIRS = Box(
    "every pair of shapes up to rank 3 with sizes 0 to 2", (["BROADCAST_ARGS"], ["int32"], _SHAPES, _SHAPES), fed
)
_REWRITTEN_FEATURES = ("range.", "broadcast-args.", "data.", "input.", "output.", "size.", "elements.")
RECIPES = [
    Recipe(
        op,
        draw,
        lambda _call, _axes, _shape: None,
        (box,),
        data=data,
        rewrites=dict.fromkeys(_REWRITTEN_FEATURES, others)
        | ({"range.runtime": all_constant} if op == "RANGE" else {}),
        invalidate=broken,
        default_cases=CASES,
    )
    for op, draw, box, data, others, broken in (
        ("RANGE", draw_range, _RANGES, draw_start, other_ranges, broken_ranges),
        ("BROADCAST_ARGS", draw_broadcast_args, _PAIRS, draw_sizes, other_sizes, broken_sizes),
    )
]
