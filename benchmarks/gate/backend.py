"""Every release under one name, since profiles are keyed by it: py:benchmarks.gate.backend:run

The environment says which release to serve, as in OPSIEVE_GATE_RELEASE='[["PadIgnoresZeroPoint"], "signal", []]'.
"""

import json
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opsieve.model import Array

from .release import RELEASE_VARIABLE, Release
from .worsening import Segfault

_faults, _worsening, _defects = json.loads(os.environ[RELEASE_VARIABLE])
_backend = Release(tuple(_faults), _worsening, tuple(_defects)).backend()


@contextmanager
def _real_signals() -> Iterator[None]:
    try:
        yield
    except Segfault:
        signal.raise_signal(signal.SIGSEGV)
        raise


def run(model: bytes, inputs: Sequence[Array]) -> list[Array]:
    with _real_signals():
        return _backend(model, inputs)


def gradients(model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
    with _real_signals():
        return _backend.gradients(model, inputs, output_gradients)
