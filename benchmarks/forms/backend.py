"""Every fault as a backend. From the checkout: opsieve check -b py:benchmarks.forms.backend:NAME"""

from collections.abc import Callable, Sequence

import numpy as np

from opsieve import runtime
from opsieve.conformance.backends import Crash
from opsieve.model import Array

from .faults import FAULTS, File


def __getattr__(name: str) -> Callable[[bytes, Sequence[Array]], list[Array]]:
    if name not in FAULTS:
        raise AttributeError(f"there is no fault {name!r}")
    fault = FAULTS[name]

    def run(model: bytes, inputs: Sequence[Array]) -> list[Array]:
        outputs = runtime.run(model, inputs)
        if not fault.shows(File(model, inputs, outputs)):
            return outputs
        if fault.effect == "wrong":
            return [np.zeros_like(output) for output in outputs]
        raise (Crash if fault.effect == "crash" else ValueError)("the loader cannot read this file")

    return run
