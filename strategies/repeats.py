"""Candidates for a second invocation of a call: with other parameters, or on a tensor of another size."""

from collections.abc import Iterator
from itertools import islice

from ..oracle.call import Call
from ..oracle.registry import SPECS, data_of
from .call_edits import with_element
from .recipe import resized
from .registry import RECIPES
from .shape import with_size

_MAX_CANDIDATES = 14


def second_calls(call: Call, *, resize: bool) -> Iterator[Call]:
    """The candidates, some of which may be invalid."""
    return islice(_resized(call) if resize else _with_other_parameters(call), _MAX_CANDIDATES)


def _resized(call: Call) -> Iterator[Call]:
    if (data := data_of(call)).absent:
        return
    shape, axes = data.shape, range(data.rank)
    # Which axis changes, and whether it grows, follows from the call, so that it varies between cases.
    total = sum(shape)
    last = SPECS[call.op].indices(call, "data")[-1]
    if total % 2 and (other_data := call.operands[last]) is not data and not other_data.constant:
        for axis, size in enumerate(other_data.shape):
            longer = with_size(other_data.shape, axis, size + 1)
            yield call.with_operand(last, resized(other_data, longer))
    if total % 4 == 1 and total < 32 and not data.constant and shape != shape[::-1]:  # as many elements as before
        yield from filter(None, [RECIPES[call.op].reshape(call, axes, shape[::-1])])
    for change in (1, 0, -1) if total % 3 else (-1, 1, 0):
        for axis in [] if data.constant else [(axis + total) % data.rank for axis in axes]:
            size = shape[axis] + change if change else 2 * shape[axis]
            if size > 0 and (other := RECIPES[call.op].reshape(call, axes, with_size(shape, axis, size))):
                yield other


def _with_other_parameters(call: Call) -> Iterator[Call]:
    fed = [i for i in SPECS[call.op].deciding(call) if not call.operands[i].constant]
    for i in fed:
        value = call.operands[i].value
        if value.ndim and (value[..., ::-1] != value).any():
            yield call.with_values(i, value[..., ::-1].copy())
    for position in range(3):
        for i in fed:
            value = call.operands[i].value
            if position < value.size:
                number = value.item(-1 - position)
                yield from with_element(call, i, -1 - position, (number + 1, number - 1))
