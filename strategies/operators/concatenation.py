"""CONCATENATION."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import frexp

import numpy as np

from ...model.graph import Quantization, Shape
from ...oracle.call import Call, Operand
from ..axis import draw_axis
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, moved_axis, resized
from ..shape import LONG_SIZES, draw_size, every_shape, with_size
from ..split_join import draw_count, draw_inputs, fewer, plainer_sizes, slice_elements
from ..values import other_values


def concatenation(inputs: Sequence[Operand], axis: int, output: Quantization | None = None) -> Call:
    return Call("CONCATENATION", tuple(inputs), {"axis": axis, "fused_activation_function": 0}, output)


def draw_sizes(factory: OperandFactory, first: int, unit: int) -> list[int]:
    """The sizes of the inputs after the first; one index of the axis holds `unit` elements."""
    source = factory.source
    if not source.chance(65):
        return [first] * (draw_count(factory, first * unit) - 1)
    count = draw_count(factory, 2 * unit)
    longest = max(1, (200 if factory.scope.small else 8000) // (count * unit))
    sizes = [min(draw_size(source), longest) for _ in range(count - 1)]
    if sizes and unit <= 24 and factory.rarely(12):
        sizes[source.below(len(sizes))] = source.pick(LONG_SIZES)
    for _ in range(source.integer(1, 2) if sizes and factory.rarely(16) else 0):
        sizes[source.below(len(sizes))] = 0
    return sizes


def draw_factor(factory: OperandFactory, scale: float) -> float:
    """A ratio of scales whose results do not depend on a float's last bit, which a fused multiply-add changes.

    One with an odd denominator never lands near a half. Others land on it exactly, if the scale is a power of two.
    """
    halving = (0.5, 0.5, 0.25) if frexp(scale)[0] == 0.5 else ()
    return factory.source.pick((1, 1, 2, 3, 1 / 3, 0.4, 9 / 7, *halving))


def requantized(factory: OperandFactory, call: Call, first: Quantization) -> Call:
    source = factory.source

    def zero_point(usual: int) -> int:
        return source.pick((usual, usual, 0, 128, 255, source.below(256)))

    output = first
    if len(call.operands) == 1 or source.chance(60):
        output = Quantization.per_tensor(first.scale / draw_factor(factory, first.scale), zero_point(first.zero_point))

    def converted(x: Operand) -> Operand:
        scale = output.scale * draw_factor(factory, output.scale)
        return x._replace(quantization=Quantization.per_tensor(scale, zero_point(output.zero_point)))

    return concatenation((call.operands[0], *map(converted, call.operands[1:])), call.options["axis"], output)


def draw(factory: OperandFactory, x: Operand) -> Call:
    if not x.rank:
        raise Unfit
    axis = draw_axis(factory.source, x.rank)
    if x.shape.count(0) == 1 and factory.source.chance(50):  # an empty first input beside others that are not
        axis = x.shape.index(0)
    sizes = draw_sizes(factory, x.shape[axis], slice_elements(x.shape, axis))
    call = concatenation(draw_inputs(factory, x, [with_size(x.shape, axis, size) for size in sizes]), axis)
    return (
        requantized(factory, call, x.quantization)
        if x.dtype == "uint8" and x.quantization and factory.rarely(65)
        else call
    )


def read_sizes(call: Call) -> list[int]:
    return [x.shape[call.options["axis"]] for x in call.operands]


def with_sizes(call: Call, shape: Shape, axis: int, sizes: Sequence[int]) -> Call:
    inputs = [resized(x, with_size(shape, axis, size)) for x, size in zip(call.operands, sizes, strict=True)]
    return concatenation(inputs, axis, call.output_quantization)


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    axis, sizes = moved_axis(call.options["axis"], call.operands[0].rank, axes), read_sizes(call)
    if axis is None:
        return None
    return with_sizes(
        call, shape, axis, [shape[axis]] * len(sizes) if len(set(sizes)) == 1 else [shape[axis], *sizes[1:]]
    )


def fewer_inputs(call: Call) -> Iterator[Call]:
    return map(call.with_operands, fewer(call.operands))


def other_parts(call: Call) -> Iterator[Call]:
    x = call.operands[0]
    if len(call.operands) == 1:
        yield call.with_operands((x, x.holding(other_values(x.value))))
    for sizes in plainer_sizes(read_sizes(call)):
        yield with_sizes(call, x.shape, call.options["axis"], sizes)


def less_converted(call: Call) -> Iterator[Call]:
    """Every input with the output's scale, with its zero point, and with both."""
    output = call.quantization_after(call.operands[0])
    own = [x.quantization for x in call.operands if x.quantization]
    if output is None or len(own) != len(call.operands) or set(own) == {output}:
        return
    for pairs in (
        [(output.scale, q.zero_point) for q in own],
        [(q.scale, output.zero_point) for q in own],
        [(output.scale, output.zero_point) for _ in own],
    ):
        yield call.with_operands(
            [x._replace(quantization=Quantization.per_tensor(*p)) for x, p in zip(call.operands, pairs, strict=True)]
        )


def invalidate(call: Call) -> Iterator[Call]:
    yield concatenation([resized(x, ()) for x in call.operands], 0)
    yield concatenation([resized(x, ())._replace(constant=True) for x in call.operands], 0)
    x, axis = call.operands[0], call.options["axis"]
    if x.rank > 1:  # a kernel that skips empty inputs may skip their check too
        yield call.with_operands((*call.operands, resized(x, with_size(tuple(size + 1 for size in x.shape), axis, 0))))
    huge, tiny = Quantization.per_tensor(1e30, 0), Quantization.per_tensor(1e-30, 0)
    inputs = [Operand(x.value.astype(np.uint8), x.constant, huge) for x in call.operands]
    yield replace(call.with_operands(inputs), output_quantization=tiny)


def box_call(shape: Shape, sizes: Sequence[int], axis: int) -> Call | None:
    if not -len(shape) - 1 <= axis <= len(shape):
        return None
    at = axis % (len(shape) + 1)
    return concatenation([floats((*shape[:at], size, *shape[at:]), 100 * i) for i, size in enumerate(sizes)], axis)


BOX = Box(
    "1 to 3 inputs of rank 1 to 4, sizes 0 to 3 on the axis and 1 or 2 on the others, every axis",
    (
        every_shape(range(4), (1, 2)),
        [sizes for count in (1, 2, 3) for sizes in product(range(4), repeat=count)],
        range(-4, 4),
    ),
    box_call,
)
REWRITES = {"count.": fewer_inputs, "parts.": other_parts, "concat.requantized": less_converted}
RECIPES = [Recipe("CONCATENATION", draw, reshape, (BOX,), rewrites=REWRITES, invalidate=invalidate)]
