"""The operators of two operands that are stretched to one shape: arithmetic, comparisons and logic."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization, Shape
from ...oracle.arithmetic.operand_types import scale_of
from ...oracle.arithmetic.result import zero_of
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ..arithmetic.broadcasting import (
    draw_other_shape,
    plainer_pairs,
    reshaped_second,
    shape_pairs,
    with_shapes,
    with_unit_axes,
)
from ..arithmetic.numbers import numbers, uniform
from ..arithmetic.operands import finished, first_operand, masked, require_type, second_operand
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, Rewrite, counted
from ..values import awkward_values, plain

MAX_RANK, MAX_ELEMENTS = 6, 3000
DIVISIONS = ("DIV", "FLOOR_DIV", "FLOOR_MOD")
COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")


def max_value(op: str, dtype: str, is_quantized: bool) -> float:
    """The largest magnitude of an unquantized operand at which the result still fits its type."""
    limit = TYPES[dtype].max
    limits = {"MUL": limit**0.5 // 1, "SQUARED_DIFFERENCE": limit**0.5 // 2, "ADD": limit // 2, "SUB": limit // 2}
    limits["POW"] = 60
    return np.inf if is_quantized else limits.get(op, limit)


def draw_data(op: str, factory: OperandFactory) -> Operand:
    source, ranks = factory.source, range(min(MAX_RANK, factory.scope.max_rank) + 1)
    if factory.rarely(12):  # kernels have a path of their own for one element, whatever its rank
        shape = (1,) * source.pick([rank for rank in (0, 0, 1, 2) if rank in ranks])
    else:
        shape = with_unit_axes(factory, factory.shape(huge=False))
    x = first_operand(factory, shape, max_value(op, factory.dtype, bool(factory.quantization)))
    if op in COMPARISONS and x.is_float and factory.rarely(25):  # each of these has one right answer here
        return x.holding(np.resize(source.shuffled(awkward_values(x.dtype)), shape))
    if op in ("ADD", "SUB", "MUL", "DIV") and x.is_float and factory.rarely(25 if x.dtype == "float16" else 5):
        return x.holding(uniform(shape, factory.take(shape)) * TYPES[x.dtype].max)  # some results overflow
    if op == "POW" and x.is_float and source.chance(50):
        return x.holding(abs(x.value))
    return masked(factory, x, 12) if op in ("ADD", "SUB", "MAXIMUM", "MINIMUM") else x


def without_zeros(y: Operand) -> Operand:
    zero = y.quantization.zero_point if y.quantization else 0
    return y.holding(np.where(y.value == zero, zero + (3 if zero < 100 else -3), y.value))


def within(shape: Shape, whole: Shape) -> Shape:
    """`shape`, cut down so that broadcasting it does not enlarge `whole`."""
    return tuple(1 if other == 1 else size for size, other in zip(shape[::-1], whole[::-1], strict=False))[::-1]


def close_to(x: Operand, y: Operand) -> Operand:
    """Makes every second element of `y` equal or close to its counterpart in `x`, where a comparison flips."""
    if not (x.value.size and y.value.size) or x.dtype == "bool":
        return y
    whole = np.broadcast_to(x.value, np.broadcast_shapes(x.shape, y.shape))
    met = np.asarray(whole[(0,) * (whole.ndim - y.rank) + tuple(map(slice, y.shape))])
    place = np.arange(y.value.size).reshape(y.shape)
    if x.quantization:
        steps = np.rint((met.astype(int) - zero_of(x)) * scale_of(x) / scale_of(y)) + zero_of(y)
        met = np.asarray(steps.clip(TYPES[x.dtype].min, TYPES[x.dtype].max), x.dtype)
    bits = met.view(f"u{met.itemsize}")  # a neighbour differs in the last bit, or in the top one of the low half
    neighbours = np.asarray(bits ^ np.where(place % 8 == 2, 1, 1 << (4 * met.itemsize - 1)).astype(bits.dtype))
    neighbours = np.where(np.isfinite(met), neighbours.view(met.dtype), met)
    return y.holding(np.select([place % 4 == 0, place % 4 == 2], [np.where(met == 0, -met, met), neighbours], y.value))


def as_exponent(factory: OperandFactory, x: Operand, y: Operand) -> Operand:
    """Small, and whole if a base is negative. Kernels have paths of their own for one whole exponent, and for 1/2."""
    with np.errstate(invalid="ignore"):
        if y.is_float and not (x.value < 0).any() and factory.source.chance(60):
            return y.holding(np.fmod(y.value, 8) / 2)
        has_negative = factory.source.chance(40) if y.is_float else factory.rarely(8)
        return y.holding(np.rint(y.value) % 6 - (2 if has_negative else 0))


def draw(op: str, factory: OperandFactory, x: Operand) -> Call:
    require_type(op, x)
    shape = draw_other_shape(factory, x.shape, min(MAX_RANK, factory.scope.max_rank), MAX_ELEMENTS)
    shape = within(shape, x.shape) if op == "PRELU" else shape
    is_divisor = op in DIVISIONS and not x.quantization
    y = second_operand(factory, op, x, shape, 1000 if is_divisor else max_value(op, x.dtype, bool(x.quantization)))
    y = without_zeros(y) if op in DIVISIONS and not factory.rarely(8) else y
    y = close_to(x, y) if op in COMPARISONS else as_exponent(factory, x, y) if op == "POW" else y
    # The quantizer turns this off. Left on, it asks for an older kernel that takes few scales.
    is_rescaled = "pot_scale_int16" in SPECS[op].options and x.dtype == "int16" and x.quantization
    call = finished(factory, op, (x, y), **({"pot_scale_int16": False} if is_rescaled else {}))
    return finely_scaled(call) if op in ("ADD", "SUB") and x.quantization and factory.rarely(15) else call


def finely_scaled(call: Call) -> Call:
    """Where the operands nearly cancel, this shows how many bits a kernel keeps when it brings them to one scale."""
    (x, y), output = call.operands, call.output_quantization
    if not (y.quantization and output):
        return call
    y = y._replace(quantization=Quantization.per_tensor(0.77 * scale_of(x), y.quantization.zero_point))
    fine = Quantization.per_tensor(scale_of(x) / 200, output.zero_point)
    return replace(call.with_operand(1, y), output_quantization=fine)


def reshape(call: Call, axes: Axes, shape: Shape) -> Call:
    x, y = call.operands
    return with_shapes(call, shape, reshaped_second(y.shape, x.shape, axes, shape))


def other_shapes(call: Call) -> Iterator[Call]:
    return (with_shapes(call, *pair) for pair in plainer_pairs(*(x.shape for x in call.operands)))


def other_quotients(call: Call) -> Iterator[Call]:
    x, y = call.operands
    yield call.with_operand(1, without_zeros(y))
    yield call.with_operands([without_zeros(x), y])


def large_quotients(call: Call) -> Iterator[Call]:
    """Each quantized dividend is at least twice as many steps from its zero point as any divisor."""

    def kept_within(x: Operand, least: int, max_value: float) -> Operand:
        type, steps = TYPES[x.dtype], x.value.astype(int) - zero_of(x)
        steps = np.where(steps < 0, -1, 1) * abs(steps).clip(least, max_value)
        fits = (zero_of(x) + steps >= type.min) & (zero_of(x) + steps <= type.max)
        return x.holding(zero_of(x) + np.where(fits, steps, -steps))

    x, y = call.operands
    if x.quantization:
        yield call.with_operands([kept_within(x, 32, np.inf), kept_within(y, 4, 16)])


def middling_scales(call: Call) -> Iterator[Call]:
    """The same stored values with scales of 0.5, which are neither large nor fine."""
    if all(x.quantization for x in call.operands):
        halved = (x._replace(quantization=Quantization.per_tensor(0.5, zero_of(x))) for x in call.operands)
        yield call.with_operands([*halved])


def mend(call: Call) -> Call:
    """The option is off for quantized int16 data and on for any other, as in `draw`."""
    if "pot_scale_int16" not in call.options:
        return call
    x = call.operands[0]
    return call.with_options(pot_scale_int16=x.dtype != "int16" or not x.quantization)


def box_call(op: str, shapes: tuple[Shape, Shape], is_constant: bool) -> Call:
    if "float32" not in SPECS[op].dtypes:
        return Call(op, (Operand(plain("bool", shapes[0])), Operand(plain("bool", shapes[1], 99), is_constant)), {})
    y = without_zeros(Operand(7 * numbers("signed", "float32", shapes[1], 0, None), is_constant))
    x, y = counted(shapes[0]), y.holding(y.value % 5) if op == "POW" else y
    x = x.holding(-x.value) if op == "PRELU" else x
    return Call(op, (x, close_to(x, y) if op in COMPARISONS else y), SPECS[op].options)


def recipe(op: str, cases: int) -> Recipe:
    make, constancy = partial(box_call, op), (False, True)
    rows = [pair for n in range(70) for pair in dict.fromkeys([((n,), (n,)), ((n,), ()), ((), (n,)), ((2, n), (n,))])]
    boxes = (
        Box(
            "every pair of shapes up to rank 3 with sizes 0 to 3, the second fed or constant", (SMALL, constancy), make
        ),
        Box("every pair of shapes up to rank 5 with sizes 1 and 2", (DEEP, [False]), make),
        Box("rows of up to 69 elements, with a row, a scalar or two rows", (rows, constancy), make),
    )
    rewrites: dict[str, Rewrite] = {"stretched": other_shapes}
    rewrites |= {"div." if op == "DIV" else "floor.": other_quotients} if op in DIVISIONS else {}
    rewrites |= {"div.small": large_quotients} if op == "DIV" else {}
    rewrites |= {"compare.": middling_scales} if op in COMPARISONS else {}
    rewrites |= {"pow.": lambda call: [call.with_values(1, abs(call.operands[1].value))]} if op == "POW" else {}
    return Recipe(
        op,
        partial(draw, op),
        reshape,
        boxes,
        data=partial(draw_data, op),
        rewrites=rewrites,
        mend=mend,
        default_cases=cases,
    )


SMALL, DEEP = shape_pairs(3, (0, 1, 2, 3)), shape_pairs(5, (1, 2))
RECIPES = [
    *(recipe(op, 500) for op in ("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM")),
    *(
        recipe(op, 300)
        for op in ("SQUARED_DIFFERENCE", "PRELU", "POW", *DIVISIONS[1:], *COMPARISONS, "LOGICAL_AND", "LOGICAL_OR")
    ),
]
