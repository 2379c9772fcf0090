"""Comparison, the coarsest thing first: output count, dtype, shape, and then bits, or else bounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model import Array, Case
from ...model.dtypes import is_float
from ...oracle import Bounds, Verdict
from ...oracle.notation import element_text
from ...oracle.overflow import reached_by_overflow
from ..backends.heap import FILLS
from ..results import Kind


class Difference(NamedTuple):
    kind: Kind
    summary: str


def differing(expected: Array, received: Array, bounds: Bounds | None = None) -> Array:
    """Where two arrays of one dtype and shape differ. Without bounds, -0.0 is not 0.0, and any NaN equals any NaN."""
    if expected.dtype.kind == "b":  # any byte but 0 is True, so memory that was never written would pass for that
        wrong = ~bounds.admits(received) if bounds else expected != received
        return np.asarray(wrong | np.isin(received.view(np.uint8), FILLS))
    if bounds:
        return np.asarray(~bounds.admits(received))
    bits = f"u{expected.itemsize}"
    unequal = expected.view(bits) != received.view(bits)
    if not is_float(expected.dtype):
        return np.asarray(unequal)
    with np.errstate(invalid="ignore"):  # ml_dtypes warns of a signalling NaN
        return np.asarray(unequal & ~(np.isnan(expected) & np.isnan(received)))


def place(shape: tuple[int, ...], flat: int) -> str:
    """A flat position as an index, such as `[1, 0]`; nothing for a scalar."""
    return str([int(i) for i in np.unravel_index(flat, shape)]) if shape else ""


def due_text(expected: Array, bounds: Bounds | None, flat: int) -> str:
    """An element, and its interval if that holds more than one value."""
    if bounds is None or bounds.low.flat[flat] == bounds.high.flat[flat]:
        return element_text(expected.flat[flat])
    return f"between {element_text(bounds.low.flat[flat])} and {element_text(bounds.high.flat[flat])}"


def _received_text(received: Array, flat: int) -> str:
    if received.dtype.kind == "b" and (byte := received.view(np.uint8).flat[flat]) in FILLS:
        return f"the byte 0x{byte:X}"
    return element_text(received.flat[flat])


def difference(
    expected: Sequence[Array], received: Sequence[Array], noun: str = "output", bounds: Sequence[Bounds | None] = ()
) -> Difference | None:
    if len(expected) != len(received):
        return Difference("wrong-shape", f"there are {len(received)} {noun}s, not {len(expected)}")
    for i, (due, got) in enumerate(zip(expected, received, strict=True)):
        if due.dtype != got.dtype:
            return Difference("wrong-dtype", f"{noun} {i} is {got.dtype}, not {due.dtype}")
        if due.shape != got.shape:
            return Difference("wrong-shape", f"{noun} {i} has shape {got.shape}, not {due.shape}")
        allowed = bounds[i] if bounds else None
        if due.tobytes() != got.tobytes() and len(wrong := np.flatnonzero(differing(due, got, allowed))):
            first = int(wrong[0])
            return Difference(
                "wrong-value",
                f"{noun} {i} differs in {len(wrong)} of {due.size} element(s): "
                f"{place(due.shape, first) or 'it'} is {_received_text(got, first)}, "
                f"not {due_text(due, allowed, first)}",
            )
    return None


def first_difference(
    verdict: Verdict, received: Sequence[Sequence[Array]], reference: Sequence[Sequence[Array]] = ()
) -> tuple[int, int, Difference | None]:
    """The first invocation that is wrong or has no answer, its first wrong output, and how they differ.

    A `reference` takes the place of the verdict, and its bits are due.
    """
    expected = reference or verdict.expected or []
    for run, (due, got) in enumerate(zip(expected, received, strict=False)):
        bounds = () if reference else verdict.bounds_in(run)
        if failure := difference(due, got, bounds=bounds):
            pairs = enumerate(zip(due, got, strict=False))
            unequal = (i for i, (a, b) in pairs if difference([a], [b], bounds=bounds[i:]))
            return run, next(unequal, min(len(due), len(got))), failure
    return len(received) if len(received) < len(expected) else 0, 0, None


def past_overflows(case: Case, reference: Sequence[list[Array]], received: Sequence[list[Array]]) -> list[list[Array]]:
    """The reference's outputs, but with the received value in each element that an overflow reaches."""
    runs = zip(reached_by_overflow(case), received, reference, strict=False)
    return [list(map(np.where, *run)) for run in runs]
