"""Every release under one name, since profiles are keyed by it: py:benchmarks.gate.backend:run

The environment says which to serve, as in OPSIEVE_GATE_RELEASE='[{"PadIgnoresZeroPoint": "padding"}, "signal", []]'.
"""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opsieve.model import Array

from .release import RELEASE_VARIABLE, Release
from .worsening import Segfault

_backend = Release.from_json(os.environ[RELEASE_VARIABLE]).backend()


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
