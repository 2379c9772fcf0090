"""RESHAPE."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import gcd, prod

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ...oracle.notes import Notes
from ...oracle.operators.reshape import outputs, read_sizes
from ..factory import OperandFactory
from ..recipe import Axes, Box, Recipe, floats, integers, resized
from ..shape import divisors, draw_rank, draw_size, every_shape
from ..source import Source


def factored(source: Source, count: int, rank: int) -> list[int]:
    sizes = []
    for _ in range(rank - 1):
        sizes.append(source.pick(divisors(count)))
        count //= sizes[-1]
    return source.shuffled([*sizes, count])


def draw_sizes(factory: OperandFactory, old: Shape) -> list[int]:
    source, count = factory.source, prod(old)
    max_rank = min(factory.scope.max_rank, max(4, len(old))) if factory.scope.small else factory.scope.max_rank
    if max_rank == 0 or (count == 1 and source.chance(45)):
        return []
    kind = source.weighted({"split": 3, "any": 9, "merge": 3, "flatten": 2, "reverse": 1, "drop units": 1, "same": 1})
    axis = source.below(len(old) or 1)
    if kind == "split" and 0 < len(old) < max_rank and old[axis]:
        return [*old[:axis], *factored(source, old[axis], 2), *old[axis + 1 :]]
    if kind == "merge" and len(old) > 1:
        axis = min(axis, len(old) - 2)
        return [*old[:axis], old[axis] * old[axis + 1], *old[axis + 2 :]]
    if kind in ("flatten", "reverse", "same"):
        return [count] if kind == "flatten" else list(old[:: -1 if kind == "reverse" else 1])
    if kind == "drop units" and 1 in old:
        return [size for size in old if size != 1]
    rank = draw_rank(source, range(1, max_rank + 1))
    return factored(source, count, rank) if count else source.shuffled([0, *map(draw_size, [source] * (rank - 1))])


def as_option(sizes: Sequence[int]) -> tuple[int, ...]:
    """[0] would stand for a scalar."""
    return (-1,) if list(sizes) == [0] else tuple(sizes)


def draw(factory: OperandFactory, x: Operand) -> Call:
    source, sizes = factory.source, draw_sizes(factory, x.shape)
    if sizes and source.chance(40):
        sizes[source.below(len(sizes))] = -1
    form = source.weighted({"input": 22, "both": 8, "option": 8, "idle input": 2, "stale option": 2})
    if form in ("option", "idle input"):
        idle = (factory.parameter([sizes or [1]]),) if form == "idle input" else ()
        return Call("RESHAPE", (x, *idle), {"new_shape": as_option(sizes) or source.pick(((0,), (0,), ()))})
    vector, option = factory.parameter(sizes), None
    if form == "both" and vector.constant:
        option = tuple(sizes)
    elif form == "stale option" and not factory.scope.small:
        option = (1, x.value.size)
    return Call("RESHAPE", (x, vector), {"new_shape": option})


def with_sizes(call: Call, sizes: Sequence[int]) -> Call:
    """The call with other sizes, given in the same way."""
    option = call.options["new_shape"]
    if len(call.operands) == 1 or call.operands[1].rank != 1:
        return call if option == (0,) and not sizes else call.with_options(new_shape=as_option(sizes))
    if option and list(option) == call.operands[1].numbers():
        call = call.with_options(new_shape=tuple(sizes))
    return call.with_values(1, sizes)


def fitted_sizes(sizes: list[int], count: int) -> list[int]:
    """Similar sizes for another number of elements."""
    if not sizes:
        return [] if count == 1 else [count]
    spare = sizes.index(-1 if -1 in sizes else 0 if 0 in sizes else max(sizes))
    if count == 0:
        return sizes if sizes[spare] <= 0 else [*sizes[:spare], 0, *sizes[spare + 1 :]]
    fitted = list(sizes)
    for position, size in enumerate(sizes):
        if position != spare:
            fitted[position] = gcd(size or 1, count)
            count //= fitted[position]
    fitted[spare] = -1 if sizes[spare] == -1 else count
    return fitted


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call:
    x, sizes = call.operands[0], read_sizes(call, Notes())
    sizes = list(shape) if tuple(sizes) == x.shape else fitted_sizes(sizes, prod(shape))
    return with_sizes(call.with_operand(0, resized(x, shape)), sizes)


def other_forms(call: Call) -> Iterator[Call]:
    x, sizes = call.operands[0], read_sizes(call, Notes())
    if len(call.operands) == 2 and call.operands[1].rank == 1:
        yield call.with_options(new_shape=None)
        yield call.with_options(new_shape=tuple(sizes))
    else:
        yield Call(call.op, (x, integers(sizes)), {"new_shape": None})
        yield call.with_operands([x])
        yield call.with_options(new_shape=as_option(sizes))


def other_sizes(call: Call) -> Iterator[Call]:
    """The sizes without a -1, with the -1 first, with fewer or shorter axes, and with one more axis."""
    sizes, spelled = read_sizes(call, Notes()), outputs(call, Notes())[0].shape
    others = [list(spelled), sorted(sizes, key=lambda size: size != -1)]
    for i, size in enumerate(sizes):
        others += [sizes[:i] + new + sizes[i + 1 :] for new in ([], [-1], [1], [2]) if new != [size]]
        if i:
            others.append([*sizes[: i - 1], max(sizes[i - 1] * size, -1), *sizes[i + 1 :]])
    for other in (*others, [*sizes, 1]):
        if other != sizes:
            yield with_sizes(call, other)


def invalidate(call: Call) -> Iterator[Call]:
    x, sizes = call.operands[0], read_sizes(call, Notes())
    for other in ([-1, -1], [*sizes, 2], [*sizes, 0], [x.value.size + 1, -1], [-2, -(x.value.size // 2)]):
        yield with_sizes(call, other)
    yield with_sizes(call, [x.value.size, 2**31 - 1, 2**31 - 1])  # in 32 bits, the last two multiply to 1
    yield Call(call.op, (x,), {"new_shape": None})
    yield Call(call.op, (x, integers(x.value.size)), {"new_shape": None})
    yield Call(call.op, (resized(x, (0, 2)),), {"new_shape": (0,)})


def box_call(shape: Shape, sizes: Shape, form: str) -> Call | None:
    if -1 not in sizes and prod(sizes) != prod(shape):
        return None
    if form == "option":
        return Call("RESHAPE", (floats(shape),), {"new_shape": sizes})
    return Call("RESHAPE", (floats(shape), integers(sizes)), {"new_shape": None})


BOX = Box(
    "ranks 0 to 3 with sizes 0 to 3, to 0 to 3 sizes from -1 to 4, given by the input and by the option",
    (
        every_shape(range(4), range(4)),
        [sizes for rank in range(4) for sizes in product(range(-1, 5), repeat=rank) if sizes.count(-1) < 2],
        ("input", "option"),
    ),
    box_call,
)
RECIPES = [
    Recipe(
        "RESHAPE",
        draw,
        reshape,
        (BOX,),
        rewrites={
            "reshape.by-option": other_forms,
            "reshape.idle-option": other_forms,
            "reshape.": other_sizes,
        },
        invalidate=invalidate,
    )
]
