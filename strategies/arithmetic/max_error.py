"""Cases whose numbers Hypothesis's `target` can adjust, a little at a time, to make a kernel's error largest."""

from collections.abc import Sequence
from math import prod

import numpy as np
from hypothesis import strategies as st

from ...model.dtypes import TYPES
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ..call_edits import with_each
from ..calls import draw_call
from ..draft import Draft
from ..factory import OperandFactory, Scope
from ..source import Seeded
from .calibration import calibrated
from .numbers import uniform

_CALLS, _STEPS = 4096, 256
_LIMITS = (_CALLS, _CALLS, _STEPS, _STEPS)  # powers of two


def max_error_numbers() -> st.SearchStrategy[int]:
    """Each number stands for a case. It packs a few smaller numbers, which Hypothesis's `target` can adjust."""
    # Bit by bit: among integers, Hypothesis mixes in the constants of imported modules, and caches those on disk.
    bits = st.tuples(*[st.booleans()] * (prod(_LIMITS) - 1).bit_length())
    return bits.map(lambda high_first: sum(bit << place for place, bit in enumerate(reversed(high_first))))


def max_error_case(op: str, dtypes: Sequence[str], number: int) -> Draft:
    seed, noise, skew, narrowing = map(int, np.unravel_index(number, _LIMITS))
    scope = Scope(tuple(dtypes), fed_parameters=False)
    factory = OperandFactory(Seeded("max-error", op, seed), scope, SPECS[op].types, "rough")
    call = _skewed(draw_call(factory, op), noise, skew / _STEPS)
    return Draft((calibrated(call, 2 ** (-2 * narrowing / _STEPS)),))


def _skewed(call: Call, noise: int, skew: float) -> Call:
    """Moves each value towards the largest, since rounding errors add up most for large terms of one sign."""

    def skewed(x: Operand) -> Operand:
        is_rounded = x.is_float or x.quantization is not None
        if not (is_rounded and x.value.size and np.isfinite(x.value).all()):
            return x
        values = x.value.astype(np.float64)
        values += skew * (values.max() - values) * (0.9 + 0.1 * uniform(x.shape, noise))
        return x.holding(values if TYPES[x.dtype].kind == "float" else np.rint(values))

    return with_each(call, ("data", "weights"), skewed)
