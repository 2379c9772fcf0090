"""LiteRT's builtin kernels, right but for the fault that PLANTED_FAULT names.

From the checkout: PLANTED_FAULT=gelu opsieve audit MODEL -b py:benchmarks.networks.backend:run
"""

import os
from collections.abc import Sequence

from opsieve.model import Array

from .executor import Executor, LiteRT, load
from .faults import FAULTS

VARIABLE = "PLANTED_FAULT"

_last: tuple[bytes, Executor | LiteRT] | None = None


def run(model: bytes, inputs: Sequence[Array]) -> list[Array]:
    global _last
    if _last is None or model is not _last[0]:  # the same object is another invocation of the loaded model
        name = os.environ.get(VARIABLE)
        _last = model, load(model, FAULTS[name].kernel if name else None)
    return _last[1].invoke(inputs)
