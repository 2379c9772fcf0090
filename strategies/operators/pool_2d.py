"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..arithmetic.operands import finished, first_operand, masked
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
from ..recipe import Axes, Recipe, make_call, resized, signed

_LARGE = 17  # 17 by 17 pixels of 127 overflow 16 bits


def options_of(window: Window) -> dict[str, Any]:
    return window.options(dilated=False) | {"filter_width": window.taps[1], "filter_height": window.taps[0]}


def window_of(call: Call) -> Window:
    return Window.of((call.options["filter_height"], call.options["filter_width"]), call.options)


def draw_data(factory: OperandFactory) -> Operand:
    """Sometimes large, and of one sign, so that a global pool's sum outgrows a narrow accumulator."""
    if factory.scope.is_layer or not factory.rarely(10):
        return masked(factory, draw_image(factory), 10)
    source = factory.source
    x = first_operand(factory, (1, source.integer(_LARGE, 30), source.integer(_LARGE, 30), source.integer(1, 2)))
    return x.holding(np.maximum(x.value, ~x.value)) if x.value.dtype.kind == "i" else x


def draw(op: str, factory: OperandFactory, x: Operand) -> Call:
    require_image(op, x)
    sizes = x.shape[1:3]
    is_global = (
        factory.source.chance(40) if factory.scope.is_layer else min(sizes) >= _LARGE and factory.source.chance(70)
    )
    window = Window(sizes) if is_global else draw_window(factory, sizes, dilated=False)
    return finished(factory, op, (x,), **options_of(window))


def mend(call: Call) -> Call:
    return call.with_options(**options_of(window_of(call).within(call.operands[0].shape[1:3])))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    if not is_same_layout(axes):
        return None
    if window_of(call).taps == call.operands[0].shape[1:3] != (1, 1):
        call = call.with_options(filter_height=shape[1], filter_width=shape[2])
    return mend(call.with_operand(0, resized(call.operands[0], shape)))


def other_filters(call: Call) -> Iterator[Call]:
    return (call.with_options(filter_height=h, filter_width=w) for h, w in other_taps(window_of(call).taps))


def box_call(op: str, sizes: Shape, window: Window) -> Call:
    return make_call(op, signed((1, *sizes, 2)), **options_of(window))


RECIPES = [
    Recipe(
        op,
        partial(draw, op),
        reshape,
        window_boxes(partial(box_call, op), dilated=False),
        data=draw_data,
        rewrites={"padding.": plainer_steps, "filter.": other_filters},
        mend=mend,
    )
    for op in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")
]
