"""Values for parameters that are a model's inputs. They are spread over the valid range, since any may be fed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

import numpy as np

from ...model import Array, LimitError
from ...oracle.call import Call
from ...oracle.call_verdict import examine
from ...oracle.registry import data_of
from ...strategies.source import Seeded

_MAX_STARTS, _MAX_PLACES, _TRIES = 64, 16, 4
_MAX_GROWTH = 16  # of the output over the data


def with_fed_parameters(call: Call, fed: Sequence[int], number: int) -> Call:
    """The call with other values in the operands at `fed`, for the feed of this number; as it is if none are valid."""
    starts = islice(product(*(_starts(call, call.operands[i].value) for i in fed)), _MAX_STARTS)
    calls = (_holding(call, fed, values) for values in starts)
    varied = next((other for other in calls if other and _is_fit(other)), None)
    if varied is None or number == 0:
        return varied or call
    source, sizes = Seeded("fed parameters", number), data_of(call).shape
    edges = [edge for size in sizes for edge in (size - 1, size - 1, size // 2, size, -size)] + [1, 2, -1]
    for i in fed:
        # No single change leaves a permutation or a shape valid.
        rotated = _holding(varied, [i], [np.roll(varied.operands[i].value, number)])
        varied = rotated if rotated and _is_fit(rotated) else varied
        places = min(call.operands[i].value.size, _MAX_PLACES)
        for place in range(places):
            values = varied.operands[i].value
            tries = (_changed(values, slice(place, None, places), source.pick(edges)) for _ in range(_TRIES))
            others = (_holding(varied, [i], [each]) for each in tries)
            varied = next((other for other in others if other and _is_fit(other)), varied)
    return varied


def _starts(call: Call, like: Array) -> Iterator[Array]:
    """Plain values, of which one suits nearly every parameter: an index, a stride, a permutation, a shape."""
    data = data_of(call)
    flat = [1] * (like.size - 1) + [data.value.size]
    declared = (tensor.signature or tensor.shape for tensor in call.declared or ())
    for numbers in ([0], [1], range(like.size), *islice(declared, 1), data.shape, flat, [*flat[:-1], -1]):
        yield np.resize(np.array(numbers, np.int64), like.shape)


def _changed(values: Array, places: slice, number: int) -> Array:
    changed = values.astype(np.int64)
    changed.reshape(-1)[places] = number
    return changed


def _holding(call: Call, positions: Sequence[int], values: Sequence[Array]) -> Call | None:
    operands = list(call.operands)
    with suppress(OverflowError):
        for i, value in zip(positions, values, strict=True):
            operands[i] = operands[i].holding(np.array(value.tolist(), operands[i].dtype).reshape(value.shape))
        return replace(call, operands=tuple(operands))
    return None


def _is_fit(call: Call) -> bool:
    """Valid, with outputs of the shapes that the model declares, and neither empty nor huge."""
    with suppress(LimitError):
        if (call_verdict := examine(call)).status == "valid":
            room = _MAX_GROWTH * max(1024, *(operand.value.size for operand in call.operands))
            pairs = zip(call.declared or (), call_verdict.tensors(), strict=True)
            return all(declared.admits(output.shape) and 0 < output.size <= room for declared, output in pairs)
    return False
