"""TRANSPOSE_CONV."""

from collections.abc import Iterator
from functools import partial
from math import prod

from ...model.graph import Shape
from ...oracle.arithmetic.windows import SAME, Axis
from ...oracle.call import Call, Operand
from ..arithmetic.operands import finished
from ..arithmetic.weights import (
    box_weights,
    broken_weights,
    draw_channels,
    draw_weights,
    smaller,
    with_bias,
    with_weight_shape,
)
from ..arithmetic.windows import (
    Window,
    draw_image,
    draw_window,
    is_same_layout,
    other_taps,
    plainer_steps,
    require_image,
    window_boxes,
)
from ..factory import OperandFactory
from ..recipe import Axes, Recipe, counted, integers, make_call, resized

OP = "TRANSPOSE_CONV"
MAX_PRODUCTS = 100_000


def sizes_for(count: int, taps: int, stride: int, padding: int) -> range:
    """The image sizes that give `count` windows along an axis, the usual one first."""
    if padding == SAME:
        return range(count * stride, (count - 1) * stride, -1)
    return range((count - 1) * stride + taps, count * stride + taps)


def choices(x: Operand, window: Window) -> list[range]:
    return [sizes_for(*each, window.padding) for each in zip(x.shape[1:3], window.taps, window.strides, strict=True)]


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_image(OP, x)
    source, (batch, *_, channels) = factory.source, x.shape
    room = MAX_PRODUCTS * (10 if factory.scope.is_layer else 1)  # the oracle holds every product's pixel at once
    window = draw_window(factory, (3, 3) if source.chance(50) else (7, 7), dilated=False)
    while max(x.value.size, 1) * prod((*window.taps, *window.strides)) > room:
        window = window._replace(
            taps=tuple((n + 1) // 2 for n in window.taps), strides=tuple((n + 1) // 2 for n in window.strides)
        )
    sizes = [source.pick(each) if source.chance(40) else each[0] for each in choices(x, window)]
    units = draw_channels(
        factory, factory.room(MAX_PRODUCTS) // (max(batch, 1) * prod((*sizes, *window.taps, channels)))
    )
    filter, *bias = draw_weights(factory, x, (units, *window.taps, channels), 0)
    shape = factory.parameter([batch, *sizes, units], "int32")
    return finished(factory, OP, (shape, filter, x, *bias), **window.options(dilated=False))


def mend(call: Call) -> Call:
    """Updates the output's shape, if it no longer fits."""
    shape, filter, x = call.operands[:3]
    window = Window.of(filter.shape[1:3], call.options)
    if min(window.strides) < 1:
        return call
    sizes = [
        size if size in each else each[0] for size, each in zip(shape.numbers()[1:3], choices(x, window), strict=True)
    ]
    return call.with_values(0, [x.shape[0], *sizes, filter.shape[0]])


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    if not is_same_layout(axes) or 0 in shape[1:]:
        return None
    call = with_weight_shape(call, (*call.operands[1].shape[:3], shape[3]), 0)
    return mend(call.with_operand(2, resized(call.operands[2], shape)))


def other_filters(call: Call) -> Iterator[Call]:
    units, *taps, channels = call.operands[1].shape
    yield call.with_values(0, [0, 0, 0, 0])  # `mend` puts the usual sizes in
    yield from (with_weight_shape(call, (other, *taps, channels), 0) for other in smaller(units))
    yield from (with_weight_shape(call, (units, *other, channels), 0) for other in other_taps(tuple(taps)))


def box_call(sizes: Shape, window: Window) -> Call:
    counts = [
        max(Axis(*each, 1, window.padding == SAME).windows, 0)
        for each in zip(sizes, window.taps, window.strides, strict=True)
    ]
    filter, bias = box_weights((2, *window.taps, 3), 0)
    operands = integers([1, *sizes, 2]), filter, counted((1, *counts, 3)), bias
    return make_call(OP, *operands, **window.options(dilated=False))


RECIPES = [
    Recipe(
        OP,
        draw,
        reshape,
        window_boxes(box_call, dilated=False),
        data=draw_image,
        rewrites={"bias.none": partial(with_bias, axis=0), "padding.": plainer_steps, "filter.": other_filters},
        mend=mend,
        invalidate=partial(broken_weights, axis=0),
    )
]
