"""Second operators that undo the first, or seem to. Optimisers cancel such pairs, sometimes wrongly."""

from collections.abc import Callable, Sequence

from ..oracle.call import Call, Operand
from ..oracle.operators.strided_slice import Entry
from .axis import spell_axis
from .calls import draw_call
from .factory import OperandFactory
from .operators.space_to_batch_nd import split_in_two
from .operators.strided_slice.draw import strided_slice

# Given the second operator's name, the first call and its outputs: the second call, on some of those outputs.
Follower = Callable[[OperandFactory, str, Call, Sequence[Operand]], Call]


def _crop(factory: OperandFactory, op: str, first: Call, outputs: Sequence[Operand]) -> Call:
    """Cut a window of the original size out of the padded tensor: exactly the original, or shifted, or larger."""
    source, sizes = factory.source, list(first.operands[0].shape)
    begins = [before for before, _ in first.operands[1].numbers()]
    kind = source.weighted({"exact": 3, "shifted": 4, "wider": 2})
    for axis, padded in enumerate(outputs[0].shape):
        if kind == "shifted" and source.chance(70):
            begins[axis] = source.integer(0, padded - sizes[axis])
        elif kind == "wider" and source.chance(70):
            sizes[axis] = source.integer(sizes[axis], padded - begins[axis])
    return _window(factory, op, outputs[0], begins, sizes)


def _pad_back(factory: OperandFactory, op: str, first: Call, outputs: Sequence[Operand]) -> Call:
    """Pad a slice to the shape that it was cut from, if it has kept its axes."""
    call, whole = draw_call(factory, op, outputs[0]), first.operands[0].shape
    if not whole or len(whole) != outputs[0].rank:
        return call
    missing = [max(size - kept, 0) for size, kept in zip(whole, outputs[0].shape, strict=True)]
    return call.with_operand(1, factory.parameter([split_in_two(factory.source, total) for total in missing]))


def _back_to_space(factory: OperandFactory, op: str, first: Call, outputs: Sequence[Operand]) -> Call:
    """The same blocks, and crops as wide as the paddings: on the same sides, or not."""
    _, blocks, paddings = first.operands
    crops = [
        pair if factory.source.chance(40) else split_in_two(factory.source, sum(pair)) for pair in paddings.numbers()
    ]
    return Call(op, (outputs[0], factory.parameter(blocks.numbers()), factory.parameter(crops)), {})


def plain_steps(factory: OperandFactory) -> Call:
    """A forward slice with strides that leaves enough elements for a second slice. Random ones seldom do."""
    source = factory.source
    factory.begin_call(())
    shape = tuple(source.shuffled([source.integer(5, 12), *(source.integer(1, 4) for _ in range(source.below(3)))]))
    entries = [Entry(source.below(min(size, 3)), size, source.pick((2, 1, 3))) for size in shape]
    return strided_slice(factory, factory.data(shape), entries)


def _slice_again(factory: OperandFactory, op: str, _first: Call, outputs: Sequence[Operand]) -> Call:
    """A plain window, which is what optimisers merge into the slice before. It mostly starts late."""
    source, shape = factory.source, outputs[0].shape
    begins = [source.integer(1, size - 1) if size > 1 and source.chance(70) else 0 for size in shape]
    sizes = [source.integer(min(size, 1), size - begin) for size, begin in zip(shape, begins, strict=True)]
    return _window(factory, op, outputs[0], begins, sizes)


def _window(factory: OperandFactory, op: str, x: Operand, begins: list[int], sizes: list[int]) -> Call:
    if op == "SLICE":
        return Call(op, (x, factory.parameter(begins), factory.parameter(sizes)), {})
    return strided_slice(factory, x, [Entry(begin, begin + size, 1) for begin, size in zip(begins, sizes, strict=True)])


def _join(factory: OperandFactory, op: str, first: Call, outputs: Sequence[Operand]) -> Call:
    """Join the parts again: on the same axis or another, in the same order or not, all of them or fewer."""
    source, parts = factory.source, list(outputs)
    rank = parts[0].rank + 1 if op == "PACK" else parts[0].rank
    cut = (
        first.options["axis"] if first.op == "UNPACK" else first.operands[0 if first.op == "SPLIT" else 2].value.item()
    )
    axis = cut % (parts[0].rank + 1 if first.op == "UNPACK" else parts[0].rank)
    if rank and (axis >= rank or source.chance(35)):
        axis = source.below(rank)
    if source.chance(30):
        parts = source.shuffled(parts)
    if len(parts) > 2 and source.chance(15):
        parts.pop()
    own = {"values_count": len(parts)} if op == "PACK" else {"fused_activation_function": 0}
    return Call(op, tuple(parts), {"axis": spell_axis(source, axis, rank), **own})


def _transpose_back(factory: OperandFactory, op: str, first: Call, outputs: Sequence[Operand]) -> Call:
    """The inverse permutation, or the same one again, which is only sometimes the inverse."""
    order = [axis % outputs[0].rank for axis in first.operands[1].numbers()]
    inverse = [order.index(axis) for axis in range(len(order))]
    return Call(op, (outputs[0], factory.parameter(order if factory.source.chance(45) else inverse)), {})


FOLLOWERS: dict[str, Follower] = {
    "chain.pad-then-slice": _crop,
    "chain.slice-then-pad": _pad_back,
    "chain.batch-and-back": _back_to_space,
    "chain.slice-twice": _slice_again,
    "chain.split-then-join": _join,
    "chain.transpose-twice": _transpose_back,
}
