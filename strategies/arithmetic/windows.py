"""The base of the recipes that slide a window over an image."""

from collections.abc import Callable, Iterator
from itertools import product
from math import prod
from typing import Any, NamedTuple

from ...model.graph import Options, Shape
from ...oracle.arithmetic.windows import SAME, VALID
from ...oracle.call import Call, Operand
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box
from ..source import Source
from .operands import first_operand, require_type
from .scales import hybrid_data
from .weights import draw_channels, smaller

_MAX_ELEMENTS = 2000
_SIZES = {3: 5, 2: 3, 1: 3, 4: 4, 5: 4, 6: 2, 7: 2}
_TAPS = {1: 5, 3: 8, 2: 4, 5: 2, 4: 1, 7: 1}
# The weight of each pair of taps and stride.
_LAYER_WINDOWS = {
    (3, 1): 6,
    (3, 2): 4,
    (1, 1): 4,
    (1, 2): 1,
    (2, 2): 2,
    (5, 1): 1,
    (5, 2): 1,
    (4, 2): 1,
    (7, 2): 1,
}


def draw_image(factory: OperandFactory) -> Operand:
    shape = factory.shape(range(4, 5)) if factory.scope.is_layer else _draw_image_shape(factory)
    return hybrid_data(factory, first_operand(factory, shape), by_row=False)


def _draw_image_shape(factory: OperandFactory) -> Shape:
    source = factory.source
    if factory.scope.shapes == "one window":
        batch = source.weighted({1: 3, 2: 1})
        height, width = (source.weighted({2: 3, 1: 1, 3: 1}) for _ in range(2))
        return batch, height, width, draw_channels(factory, _MAX_ELEMENTS // (batch * height * width))
    batch = 0 if factory.rarely(1) else source.weighted({1: 10, 2: 4, 3: 1})
    height = source.weighted(_SIZES)
    width = source.integer(8, 20) if factory.rarely(15) else source.weighted(_SIZES) if source.chance(55) else height
    sizes = (width, height) if source.chance(30) else (height, width)
    return batch, *sizes, draw_channels(factory, _MAX_ELEMENTS // prod((batch or 1, *sizes)))


def require_image(op: str, x: Operand) -> None:
    require_type(op, x)
    if x.rank != 4 or 0 in x.shape[1:]:
        raise Unfit


def is_same_layout(axes: Axes) -> bool:
    return list(axes) == [0, 1, 2, 3]


class Window(NamedTuple):
    """Each pair is for the height and the width."""

    taps: Shape
    strides: Shape = (1, 1)
    dilations: Shape = (1, 1)
    padding: int = VALID

    @classmethod
    def of(cls, taps: Shape, options: Options) -> "Window":
        dilations = options.get("dilation_h_factor", 1), options.get("dilation_w_factor", 1)
        return cls(taps, (options["stride_h"], options["stride_w"]), dilations, options["padding"])

    def options(self, *, dilated: bool) -> dict[str, Any]:
        options = {"padding": self.padding, "stride_w": self.strides[1], "stride_h": self.strides[0]}
        return (
            options | {"dilation_w_factor": self.dilations[1], "dilation_h_factor": self.dilations[0]}
            if dilated
            else options
        )

    def within(self, sizes: Shape) -> "Window":
        """The window, with fewer taps if it is VALID and would not fit the image."""
        if self.padding != VALID or min(self.dilations) < 1:
            return self
        room = ((size - 1) // dilation + 1 for size, dilation in zip(sizes, self.dilations, strict=True))
        return self._replace(taps=tuple(map(min, self.taps, room)))


def draw_window(factory: OperandFactory, sizes: Shape, *, dilated: bool) -> Window:
    source = factory.source

    def pair(weights: dict[int, int]) -> Shape:
        first = source.weighted(weights)
        return first, source.weighted(weights) if source.chance(35) else first

    padding = SAME if source.chance(55) else VALID
    if factory.scope.is_layer:
        return _draw_layer_window(source, sizes, padding, dilated)
    if factory.scope.shapes == "one window":
        return Window(sizes, pair({1: 5, 2: 1}), padding=padding)
    # A filter that covers the image takes a matrix kernel. On a tiny image, SAME then pads only one side.
    taps = sizes if source.chance(50 if max(sizes) == 2 else 8) and prod(sizes) <= 64 else pair(_TAPS)
    strides = pair({1: 12, 2: 7, 3: 2, 4: 1, 9: 1})
    dilations = pair({2: 3, 3: 1, 1: 1}) if dilated and source.chance(20) else (1, 1)
    return Window(taps, strides, dilations, padding).within(sizes)


def _draw_layer_window(source: Source, sizes: Shape, padding: int, dilated: bool) -> Window:
    """A square window, or a flat one for audio, which has one row."""
    size, stride = source.in_proportion(_LAYER_WINDOWS)
    dilation = 2 if dilated and source.chance(10) else 1
    taps, strides, dilations = ((1 if sizes[0] == 1 else each, each) for each in (size, stride, dilation))
    return Window(taps, strides, dilations, padding).within(sizes)


def other_taps(taps: Shape) -> Iterator[Shape]:
    yield from ((size, size) for size in (1, 2, 3) if (size, size) != taps)
    yield from ((other, taps[1]) for other in smaller(taps[0]))
    yield from ((taps[0], other) for other in smaller(taps[1]))


def plainer_steps(call: Call) -> Iterator[Call]:
    """VALID padding, then smaller strides and dilations. Both axes change together, so that they stay equal."""
    yield call.with_options(padding=VALID)
    for step in (1, 2):
        yield call.with_options(stride_h=step, stride_w=step)
        if "dilation_h_factor" in call.options:
            yield call.with_options(dilation_h_factor=step, dilation_w_factor=step)


def window_boxes(make: Callable[[Shape, Window], Call], *, dilated: bool) -> tuple[Box, ...]:
    """`make` gets the height and the width of the image, and the window."""
    dilations, paddings = range(1, 4 if dilated else 2), (SAME, VALID)

    def along(step: int, size: int, taps: int, stride: int, dilation: int, padding: int) -> Call:
        return make((size, 10)[::step], Window((taps, 2)[::step], (stride, 1)[::step], (dilation, 1)[::step], padding))

    def square(most: int) -> list[Shape]:
        return list(product(range(1, most + 1), repeat=2))

    return (
        Box(
            "along the height, and along the width: sizes 1 to 9, 1 to 6 taps, strides 1 to 5, "
            f"{'dilations 1 to 3, ' if dilated else ''}both paddings",
            ((1, -1), range(1, 10), range(1, 7), range(1, 6), dilations, paddings),
            along,
        ),
        Box(
            "images up to 5 by 5, filters up to 4 by 4, strides up to 3 by 3, both paddings",
            (square(5), square(4), square(3), paddings),
            lambda sizes, taps, strides, padding: make(sizes, Window(taps, strides, (1, 1), padding)),
        ),
    )
