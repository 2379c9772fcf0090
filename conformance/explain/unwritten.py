"""Telling memory that was never written from a wrong result."""

from collections.abc import Iterator

import numpy as np

from ...model import Array
from ...oracle import Bounds
from ...oracle.evaluation import Trace, only_moves
from ..backends.heap import FILLS
from ..execute.comparison import differing

_WIDE = 4  # bytes. In a narrower type, a fill pattern is a value like any other

NEVER_WRITTEN = "never written"


def never_written(traced: Trace, due: Array, got: Array, bounds: Bounds | None = None) -> Array:
    """The wrong elements of `got` that hold a fill pattern which no copy or arithmetic can explain."""
    found = np.zeros(got.shape, bool)
    if due.dtype != got.dtype or (due.itemsize < _WIDE and _computes(traced)):
        return found
    wrong = differing(due, got, bounds) if due.shape == got.shape else ~found
    for byte in FILLS:
        filled = wrong & _is_filled(got, byte)
        if filled.any() and not _may_be_copied(traced, due, byte):
            found |= filled
    return found


def _bytes(array: Array) -> Array:
    return np.frombuffer(array.tobytes(), np.uint8).reshape(*array.shape, array.itemsize)


def _is_filled(array: Array, byte: int) -> Array:
    return np.asarray((_bytes(array) == byte).all(-1))


def _may_be_copied(traced: Trace, due: Array, byte: int) -> bool:
    """A narrow element may also be a part of a wider one, or the work of `memset`."""
    sources = due, *traced.values.values(), *_zero_points(traced)
    if due.itemsize < _WIDE:
        return any(byte in source.tobytes() for source in sources)
    return any(bytes([byte]) * _WIDE in source.tobytes() for source in sources)


def _zero_points(traced: Trace) -> Iterator[Array]:
    return (np.array(each.quantization.zero_points) for each in traced.graph.tensors if each.quantization)


def _computes(traced: Trace) -> bool:
    quantizations = {each.quantization for each in traced.graph.tensors if each.quantization}
    return len(quantizations) > 1 or not only_moves(traced.graph)
