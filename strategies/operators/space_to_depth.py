"""SPACE_TO_DEPTH and DEPTH_TO_SPACE."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from math import gcd, prod

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, floats, resized
from ..shape import divisors, not_empty

MAX_BLOCK = 32  # any block divides an empty axis, and its square is the size of another


def draw_block(factory: OperandFactory, shape: Shape) -> int:
    if max(shape) < 64 and factory.rarely(7):
        return factory.source.pick((5, 6, 7, 8, 12, 16, 17))
    return factory.source.weighted({2: 10, 3: 6, 4: 3, 1: 2} if max(shape) < 1000 else {2: 3, 1: 1})


def pick_block(factory: OperandFactory, fitting: Sequence[int]) -> int:
    """One of the block sizes that fit, which rise from 1; seldom 1 if there is another."""
    others = [block for block in fitting[1:] if block <= MAX_BLOCK]
    return factory.source.pick(others) if others and not factory.source.chance(6) else 1


def in_whole_blocks(factory: OperandFactory, drawn: Shape, factors: Shape) -> Shape:
    """A similar shape whose sizes are multiples of the factors: short axes count blocks, long ones are rounded up."""
    counts = [size if size < 8 else -(-size // factor) for size, factor in zip(drawn, factors, strict=True)]
    while prod(not_empty(counts)) * prod(factors) > (200 if factory.scope.small else 2000):
        short = [axis for axis, size in enumerate(drawn) if size < 8 and counts[axis] > 1]
        if not short:
            break
        axis = max(short, key=lambda axis: counts[axis])
        counts[axis] = (counts[axis] + 1) // 2
    return tuple(count * factor for count, factor in zip(counts, factors, strict=True))


def factors(op: str, block: int) -> Shape:
    """What each size of the input is a multiple of."""
    return (1, block, block, 1) if op == "SPACE_TO_DEPTH" else (1, 1, 1, block * block)


def from_counts(op: str, counts: Sequence[int], block: int) -> Shape:
    return tuple(count * factor for count, factor in zip(counts, factors(op, block), strict=True))


def shape(op: str, factory: OperandFactory, drawn: Shape) -> Shape:
    return in_whole_blocks(factory, drawn, factors(op, draw_block(factory, drawn)))


def draw(op: str, factory: OperandFactory, x: Operand) -> Call:
    if x.rank != 4:
        raise Unfit
    _, height, width, depth = x.shape
    if op == "SPACE_TO_DEPTH":
        fitting = list(divisors(gcd(height, width) or 2))
    else:
        fitting = [block for block in divisors(depth or 4) if depth % (block * block) == 0]
    return Call(op, (x,), {"block_size": pick_block(factory, fitting)})


def block_counts(call: Call, shape: Shape) -> list[int]:
    """The images, rows and columns of blocks, and channels, that it takes to hold an input of this shape."""
    steps = factors(call.op, call.options["block_size"])
    return [-(-size // step) for size, step in zip(shape, steps, strict=True)]


def rebuilt(call: Call, counts: Sequence[int], block: int) -> Call:
    return Call(call.op, (resized(call.operands[0], from_counts(call.op, counts, block)),), {"block_size": block})


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    if len(shape) != 4:
        return None
    other = rebuilt(call, block_counts(call, shape), call.options["block_size"])
    return other if other.operands[0].shape != call.operands[0].shape else None


def other_blocks(call: Call) -> Iterator[Call]:
    block, counts = call.options["block_size"], block_counts(call, call.operands[0].shape)
    for other in dict.fromkeys((2, 3, block // 2, block - 1, 1)):
        if other == 2 != block or 0 < other < block:
            yield rebuilt(call, counts, other)
    for axis, count in enumerate(counts):
        for fewer in (1, 2):
            if fewer != count:
                yield rebuilt(call, [*counts[:axis], fewer, *counts[axis + 1 :]], block)
    yield rebuilt(call, [counts[0], min(counts[1:3]), min(counts[1:3]), counts[3]], block)


def invalidate(call: Call) -> Iterator[Call]:
    x, block = call.operands[0], call.options["block_size"]
    yield call.with_options(block_size=-block)  # its square is still right
    yield call.with_operand(0, resized(x, (*x.shape[:3], x.shape[3] + block)))  # a multiple, but not of the square


def recipe(op: str) -> Recipe:
    box = Box(
        "blocks of 1 to 4, with 0 to 3 images, 0 to 4 rows and columns of blocks, and 0 to 5 channels",
        (list(product(range(4), range(5), range(5), range(6))), range(1, 5)),
        lambda counts, block: Call(op, (floats(from_counts(op, counts, block)),), {"block_size": block}),
    )
    return Recipe(
        op,
        partial(draw, op),
        reshape,
        (box,),
        partial(shape, op),
        rewrites={"block.": other_blocks},
        invalidate=invalidate,
    )


RECIPES = [recipe("SPACE_TO_DEPTH"), recipe("DEPTH_TO_SPACE")]
