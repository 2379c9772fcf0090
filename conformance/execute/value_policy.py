"""An answer under a value policy: with the due values wherever the policy excuses its own."""

from collections.abc import Collection, Sequence

import numpy as np

from ...model import Array, Case
from ...model.dtypes import dtype_name, is_float
from ...oracle import Bounds, Verdict
from ...oracle.value_policy import may_stand_for, output_bounds, policy_bounds


def excused(case: Case, verdict: Verdict, outputs: list[list[Array]], policy: Collection[str]) -> list[list[Array]]:
    """The outputs of each invocation of a valid case."""
    assert verdict.expected is not None
    runs, forward = [], output_bounds(case, policy) if case.output_gradients is None else None
    for run, (expected, received) in enumerate(zip(verdict.expected, outputs, strict=False)):
        if len(expected) != len(received):
            return outputs
        allowed = forward[run] if forward else [policy_bounds(y, None, policy) for y in expected]
        usual: Sequence[Bounds | None] = verdict.bounds_in(run) or [None] * len(expected)
        each = zip(expected, received, allowed, usual, strict=True)
        runs.append([_excused(due, got, wide, own is None, policy) for due, got, wide, own in each])
    return runs


def _excused(due: Array, got: Array, bounds: Bounds | None, is_moved: bool, policy: Collection[str]) -> Array:
    if may_stand_for(dtype_name(got.dtype), dtype_name(due.dtype), policy):
        got = got.astype(due.dtype)
    if bounds is None or (due.dtype, due.shape) != (got.dtype, got.shape):
        return got
    is_excused = bounds.admits(got)
    if is_moved and is_float(due.dtype):  # an interval says nothing of NaN, or of the sign of a zero
        with np.errstate(invalid="ignore"):
            is_excused = is_excused & ~np.isnan(due) & ((due != 0) | ("unsigned-zero" in policy))
    return np.where(is_excused, due, got)
