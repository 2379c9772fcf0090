"""Small changes to a call, which invalid cases, second invocations and shrinking all build on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS


def with_each(call: Call, roles: tuple[str, ...], edit: Callable[[Operand], Operand]) -> Call:
    """The call with every operand of these roles edited."""
    chosen = SPECS[call.op].indices(call, *roles)
    return call.with_operands([edit(x) if i in chosen else x for i, x in enumerate(call.operands)])


def with_element(call: Call, index: int, position: int, numbers: Iterable[int]) -> Iterator[Call]:
    """A call for each of the numbers that the operand's dtype holds, with that number at a flat position."""
    for number in numbers:
        changed = call.operands[index].value.copy()
        with suppress(OverflowError):
            changed.reshape(-1)[position] = number
            yield call.with_values(index, changed)


def number_options(call: Call) -> dict[str, int]:
    """The integer options, without flags and bit masks."""
    return {name: value for name, value in call.options.items() if type(value) is int and not name.endswith("_mask")}


def data_indices(call: Call) -> Sequence[int]:
    """The positions of the data operands, without the counter that a drawn WHILE has last."""
    indices = SPECS[call.op].indices(call, "data")
    return indices[:-1] if call.op == "WHILE" else indices
