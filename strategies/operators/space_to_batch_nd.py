"""SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND. They are each other's inverse, so both are edited as one layout."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, integers, resized
from ..shape import HUGE_SIZES, LONG_SIZES, divisors, not_empty
from ..source import Source
from .space_to_depth import draw_block, in_whole_blocks, pick_block

TO_BATCH, TO_SPACE = "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"


class Span(NamedTuple):
    """A spatial axis: its size without the margins, which are paddings or crops."""

    size: int
    block: int = 1
    before: int = 0
    after: int = 0

    @property
    def cells(self) -> int:
        """The blocks that it takes to hold the axis and its margins."""
        return -(-(self.before + self.size + self.after) // self.block)

    def with_cells(self, cells: int) -> "Span":
        return self._replace(size=cells * self.block - self.before - self.after)


def input_shape(op: str, images: int, spans: Sequence[Span], channels: int) -> Shape:
    """Spatial sizes are rounded up until they fill their blocks."""
    if op == TO_BATCH:
        return (images, *(span.with_cells(span.cells).size for span in spans), channels)
    return (images * prod(span.block for span in spans), *(span.cells for span in spans), channels)


# Drawing


def draw_blocks(factory: OperandFactory, shape: Shape) -> list[int]:
    blocks = [draw_block(factory, shape) for _ in shape[2:]]
    return blocks[:1] * len(blocks) if factory.source.chance(35) else blocks


def like_an_image(factory: OperandFactory, drawn: Shape) -> Shape:
    """Often one image or one channel, and a long axis mostly where the blocks are."""
    source, sizes = factory.source, list(drawn)
    if max(sizes) > 100 and source.chance(60):
        axis, longest = source.integer(1, len(sizes) - 2), sizes.index(max(sizes))
        sizes[axis], sizes[longest] = sizes[longest], sizes[axis]
    for axis, percent in ((0, 35), (-1, 20)):
        if 0 < sizes[axis] < 8 and source.chance(percent):
            sizes[axis] = 1
    return tuple(sizes)


def space_shape(factory: OperandFactory, drawn: Shape) -> Shape:
    drawn = like_an_image(factory, drawn)
    return in_whole_blocks(factory, drawn, (1, *draw_blocks(factory, drawn), 1)) if factory.source.chance(55) else drawn


def batch_shape(factory: OperandFactory, drawn: Shape) -> Shape:
    drawn = like_an_image(factory, drawn)
    if factory.rarely(1):  # long enough for a crop past 16 bits
        drawn = (1, *factory.source.shuffled((HUGE_SIZES[2], *[1] * (len(drawn) - 3))), 1)
    return in_whole_blocks(factory, drawn, (prod(draw_blocks(factory, drawn)), *[1] * (len(drawn) - 1)))


def split_in_two(source: Source, total: int) -> list[int]:
    """A [before, after] pair with this sum."""
    before = source.pick((0, total, total // 2, source.integer(0, total)))
    return [before, total - before]


def dividing_block(factory: OperandFactory, size: int) -> int:
    """A block that divides the size: a short one if there is any, or now and then the whole of it."""
    if size and factory.rarely(40 if size > 100 else 5):
        return size
    fitting = [block for block in divisors(size or 6) if block < 8]
    return factory.source.pick(fitting[1:]) if fitting[1:] and not factory.source.chance(5) else 1


def draw_to_batch(factory: OperandFactory, x: Operand) -> Call:
    if x.rank not in (3, 4):
        raise Unfit
    source, count = factory.source, prod(not_empty(x.shape))
    room = 200 if factory.scope.small else max(3000, 2 * count)
    blocks, paddings, percent_padded = draw_blocks(factory, x.shape), [], source.pick((0, 60, 100, 100))
    for i, size in enumerate(x.shape[1:-1]):
        others = count // (size or 1)
        total = -size % blocks[i] + blocks[i] * source.weighted({0: 6, 1: 4, 2: 1})
        if not source.chance(percent_padded) or others * (size + total) > room:
            blocks[i], total = dividing_block(factory, size), 0
        elif others <= 12 and factory.rarely(25 if others <= 2 else 8):
            wide = source.pick(HUGE_SIZES[2:] if others <= 2 and source.chance(60) else LONG_SIZES)
            total += wide - wide % blocks[i]
        paddings.append(split_in_two(source, total))
        count = others * (size + total or 1)
    return Call(TO_BATCH, (x, factory.parameter(blocks), factory.parameter(paddings)), {})


def draw_crop(factory: OperandFactory, size: int, block: int) -> int:
    """How much of an axis goes, at both ends together."""
    source = factory.source
    if size == 0 or factory.rarely(6):
        return size
    if factory.rarely(70 if size > 100 else 15):
        return size - 1 if source.chance(50) else source.below(size)
    return min(source.integer(1, 2 * block), size - 1)


def draw_to_space(factory: OperandFactory, x: Operand) -> Call:
    if x.rank not in (3, 4):
        raise Unfit
    source, batch = factory.source, x.shape[0]
    blocks = [dividing_block(factory, batch)]
    if x.rank == 4:
        fitting = divisors(batch // blocks[0] or 6)
        square = blocks[0] in fitting and not source.chance(50)
        blocks = source.shuffled([*blocks, blocks[0] if square else pick_block(factory, fitting)])
    percent_cropped = source.pick((0, 60, 100, 100))
    crops = [
        split_in_two(source, draw_crop(factory, cells * block, block)) if source.chance(percent_cropped) else [0, 0]
        for cells, block in zip(x.shape[1:-1], blocks, strict=True)
    ]
    return Call(TO_SPACE, (x, factory.parameter(blocks), factory.parameter(crops)), {})


# Rewriting


def layout(call: Call) -> tuple[int, list[Span], int]:
    """The images, spatial axes and channels."""
    x, blocks, margins = call.operands
    rows = zip(x.shape[1:-1], blocks.numbers(), margins.numbers(), strict=True)
    spans = [Span(size, block, *pair) for size, block, pair in rows]
    if call.op == TO_BATCH:
        return x.shape[0], spans, x.shape[-1]
    return x.shape[0] // prod(blocks.numbers()), [span.with_cells(span.size) for span in spans], x.shape[-1]


def rebuilt(call: Call, images: int, spans: Sequence[Span], channels: int) -> Call:
    x, blocks, margins = call.operands
    x = resized(x, input_shape(call.op, images, spans, channels))
    return call.with_operands((x, blocks.holding([s.block for s in spans]), margins.holding([s[2:] for s in spans])))


def reshape(call: Call, axes: Axes, shape: Shape) -> Call | None:
    old = call.operands[0].shape
    if len(shape) not in (3, 4) or (axes[0], axes[-1]) != (0, len(old) - 1):
        return None
    images, old_spans, spans = shape[0], layout(call)[1], []
    for axis, size in zip(axes[1:-1], shape[1:-1], strict=True):
        span = Span(1) if axis is None else old_spans[axis - 1]
        if call.op == TO_SPACE:  # the crops leave something, if they did before
            size = max(span.with_cells(size).size, 1 if span.size and size else 0)
        spans.append(span._replace(size=size))
    if call.op == TO_SPACE:
        images = -(-images // prod(span.block for span in old_spans))
    other = rebuilt(call, images, spans, shape[-1])
    return other if other.operands[0].shape != old else None


def plainer_margins(call: Call) -> Iterator[Call]:
    images, spans, channels = layout(call)
    for i, (size, block, before, after) in enumerate(spans):
        pairs = (
            (0, 0),
            (before, 0),
            (0, after),
            (before % block, after % block),
            (0, 1),
            (1, 0),
            (0, block),
            (block, 0),
        )
        for pair in dict.fromkeys(pairs) if before or after else ():
            if pair != (before, after):
                yield rebuilt(call, images, [*spans[:i], Span(size or 1, block, *pair), *spans[i + 1 :]], channels)


def plainer_blocks(call: Call) -> Iterator[Call]:
    images, spans, channels = layout(call)

    def with_block(span: Span, block: int) -> Span:
        # A margin that was less than a block stays so.
        margins = (margin if margin >= span.block else min(margin, max(block - 1, 1)) for margin in span[2:])
        return Span(min(span.size, span.cells * block), block, *margins)

    if len(spans) > 1:
        yield rebuilt(call, images, [with_block(span, 2) for span in spans], channels)
        yield rebuilt(call, images, [min(spans, key=lambda span: span.cells * span.block)] * 2, channels)
    for i, span in enumerate(spans):
        blocks = [block for block in (2, 3, span.block // 2, 1) if block == 2 or 0 < block < span.block]
        for other in dict.fromkeys((*(with_block(span, block) for block in blocks), span._replace(size=1))):
            if other != span:
                yield rebuilt(call, images, [*spans[:i], other, *spans[i + 1 :]], channels)
    yield from (rebuilt(call, other, spans, channels) for other in (1, 2) if other != images)


def invalidate(call: Call) -> Iterator[Call]:
    x, blocks, margins = call.operands
    yield call.with_operand(0, resized(x, x.shape[:-2]))
    yield call.with_values(1, -blocks.value)  # two negative sizes have the right product
    (before, after), *rest = margins.numbers()
    for pair in ([-1, before + after + 1], [before + after + 1, -1]):  # the sum stays right
        yield call.with_values(2, [pair, *rest])
    if call.op == TO_SPACE:
        yield call.with_values(2, [[before, x.shape[1] * blocks.value.item(0) - before + 1], *rest])


# Enumerating


def box(op: str, count: int, cells: range, blocks: range, margins: range, others: range) -> Box:
    def make(images: int, channels: int, *spans: Span) -> Call:
        x = floats(input_shape(op, images, spans, channels))
        return Call(op, (x, integers([span.block for span in spans]), integers([span[2:] for span in spans])), {})

    def between(numbers: range) -> str:
        return f"{numbers[0]} to {numbers[-1]}"

    spans = [Span(0, *numbers).with_cells(n) for n in cells for numbers in product(blocks, margins, margins)]
    return Box(
        f"rank {count + 2}, {between(cells)} blocks of {between(blocks)} along each spatial axis, "
        f"{'paddings' if op == TO_BATCH else 'crops'} of {between(margins)}, {between(others)} images and channels",
        (others, others, *[[span for span in spans if span.size >= 0]] * count),
        make,
    )


def boxes(op: str) -> tuple[Box, ...]:
    return (
        box(op, 1, range(5), range(1, 5), range(5), range(4)),
        box(op, 2, range(1, 3), range(1, 4), range(3), range(1, 3)),
    )


RECIPES = [
    Recipe(op, draw, reshape, boxes(op), shape, {margin: plainer_margins, "block.": plainer_blocks}, invalidate)
    for op, draw, shape, margin in (
        (TO_BATCH, draw_to_batch, space_shape, "space-to-batch."),
        (TO_SPACE, draw_to_space, batch_shape, "batch-to-space."),
    )
]
