"""CONV_2D and DEPTHWISE_CONV_2D."""

from collections.abc import Iterator
from functools import partial
from math import prod

from ...model.graph import Shape
from ...oracle.arithmetic.windows import SAME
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
from ..recipe import Axes, Box, Recipe, counted, make_call, resized
from ..shape import divisors

CONV, DEPTHWISE = "CONV_2D", "DEPTHWISE_CONV_2D"
UNIT_AXIS = {CONV: 0, DEPTHWISE: 3}
MAX_PRODUCTS = 60_000


def filter_shape(op: str, channels: int, taps: Shape, groups: int, each: int) -> Shape:
    """With `each` outputs for each group. In a depthwise convolution, every channel is a group."""
    return (1, *taps, channels * each) if op == DEPTHWISE else (groups * each, *taps, channels // groups)


def grouping(call: Call) -> tuple[int, int]:
    """The number of groups, and the outputs of each."""
    channels, shape = call.operands[0].shape[3], call.operands[1].shape
    groups = channels if call.op == DEPTHWISE else max(channels // shape[3], 1)
    return groups, max(shape[UNIT_AXIS[call.op]] // groups, 1)


def draw(op: str, factory: OperandFactory, x: Operand) -> Call:
    require_image(op, x)
    source, channels = factory.source, x.shape[3]
    window = draw_window(factory, x.shape[1:3], dilated=True)
    room = factory.room(MAX_PRODUCTS) // (max(x.value.size, 1) * prod(window.taps))
    options = window.options(dilated=True)
    if op == DEPTHWISE:
        groups, each = channels, max(min(source.weighted({1: 14, 2: 4, 3: 1, 4: 1, 8: 1}), room), 1)
        options["depth_multiplier"] = each
    else:
        groups = source.pick(divisors(channels)) if source.chance(4 if factory.scope.is_layer else 20) else 1
        each = draw_channels(factory, min(room, 130 // groups))
    weights = draw_weights(factory, x, filter_shape(op, channels, window.taps, groups, each), UNIT_AXIS[op])
    return finished(factory, op, (x, *weights), **options)


def with_filter(call: Call, taps: Shape, groups: int, each: int) -> Call:
    call = with_weight_shape(
        call, filter_shape(call.op, call.operands[0].shape[3], taps, groups, each), UNIT_AXIS[call.op]
    )
    return call.with_options(depth_multiplier=each) if call.op == DEPTHWISE else call


def mend(call: Call) -> Call:
    x, filter = call.operands[:2]
    return with_filter(call, Window.of(filter.shape[1:3], call.options).within(x.shape[1:3]).taps, *grouping(call))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    if not is_same_layout(axes) or 0 in shape[1:]:
        return None
    (x, filter), (groups, each) = call.operands[:2], grouping(call)
    groups = groups if shape[3] % groups == 0 else shape[3]
    taps = shape[1:3] if filter.shape[1:3] == x.shape[1:3] != (1, 1) else filter.shape[1:3]
    return mend(with_filter(call.with_operand(0, resized(x, shape)), taps, groups, each))


def other_filters(call: Call) -> Iterator[Call]:
    taps, (groups, each) = call.operands[1].shape[1:3], grouping(call)
    x = call.operands[0]
    yield with_filter(call.with_operand(0, resized(x, (*x.shape[:3], 1))), taps, 1, 1)
    yield from (with_filter(call, taps, groups, other) for other in smaller(each))
    yield from (with_filter(call, taps, other, each) for other in divisors(call.operands[0].shape[3]) if other < groups)
    yield from (with_filter(call, other, groups, each) for other in other_taps(taps))


def box_call(op: str, shape: Shape, window: Window, groups: int, each: int) -> Call:
    weights = box_weights(filter_shape(op, shape[3], window.taps, groups, each), UNIT_AXIS[op])
    call = make_call(op, counted(shape), *weights, **window.options(dilated=True))
    return call.with_options(depth_multiplier=each) if op == DEPTHWISE else call


def recipe(op: str) -> Recipe:
    channels = Box(
        "1 to 33 channels, 1 to 9 outputs for each group, filters of 1 by 1 and 3 by 3, strides 1 and 2",
        (range(1, 34), range(1, 10), (1, 3), (1, 2)),
        lambda count, each, taps, stride: box_call(
            op, (2, 4, 3, count), Window((taps, taps), (stride, stride), (1, 1), SAME), 1, each
        ),
    )
    return Recipe(
        op,
        partial(draw, op),
        reshape,
        (*window_boxes(lambda sizes, window: box_call(op, (1, *sizes, 2), window, 1, 2), dilated=True), channels),
        data=draw_image,
        rewrites={
            "bias.none": partial(with_bias, axis=UNIT_AXIS[op]),
            "padding.": plainer_steps,
            "filter.": other_filters,
        },
        mend=mend,
        default_cases=650,
        invalidate=partial(broken_weights, axis=UNIT_AXIS[op]),
    )


RECIPES = [recipe(CONV), recipe(DEPTHWISE)]
