"""Cases whose numbers Hypothesis's `target` can adjust, a little at a time, to make a kernel's error largest."""

from collections.abc import Sequence

import numpy as np
from hypothesis import strategies as st

from ...model.dtypes import TYPES
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ..call_edits import with_each
from ..draft import Draft
from ..maker import Maker, Scope
from ..source import Seeded
from ..valid import draw_call
from .calibration import calibrated
from .numbers import uniform

_CALLS, _STEPS = 4096, 256


def strained_drafts(op: str, dtypes: Sequence[str]) -> st.SearchStrategy[Draft]:
    """Each is a few whole numbers, along which Hypothesis's `target` can climb."""
    scope = Scope(tuple(dtypes), fed_parameters=False)

    def build(number: int, noise: int, lean: int, narrowing: int) -> Draft:
        maker = Maker(Seeded("strained", op, number), scope, SPECS[op].types, "rough")
        call = _leaning(draw_call(maker, op), noise, lean / _STEPS)
        return Draft((calibrated(call, 2 ** (-2 * narrowing / _STEPS)),))

    return st.builds(build, _below(_CALLS), _below(_CALLS), _below(_STEPS), _below(_STEPS))


def _below(limit: int) -> st.SearchStrategy[int]:
    """Not `st.integers`, which mixes in the constants of whichever modules are imported."""
    return st.sampled_from(range(limit))


def _leaning(call: Call, noise: int, lean: float) -> Call:
    """Rounding errors add up most where the terms are large and of one sign, so each value leans to the largest."""

    def leant(x: Operand) -> Operand:
        is_rounded = x.dtype == "float32" or x.quantization is not None
        if not (is_rounded and x.value.size):
            return x
        values = x.value.astype(np.float64)
        values += lean * (values.max() - values) * (0.9 + 0.1 * uniform(x.shape, noise))
        return x.holding(values if TYPES[x.dtype].kind == "float" else np.rint(values))

    return with_each(call, ("data", "weights"), leant)
