"""Every mutant as a backend. From the checkout: opsieve check -b py:benchmarks.mutants.backend:NAME

An operator that only Circle has needs py+circle in place of py.
"""

from collections.abc import Sequence

from opsieve.model import Array

from .mutant import Mutant
from .native import as_native_code
from .registry import MUTANTS


class Loaded:
    """A mutant with one model. Each case gets an instance of its own, so its state ends with it."""

    mutant: Mutant

    def __init__(self, model: bytes) -> None:
        with as_native_code():
            self._interpreter = self.mutant.load(model)

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        with as_native_code():
            return self._interpreter.invoke(inputs)

    def gradients(self, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
        with as_native_code():
            return self._interpreter.gradients(inputs, output_gradients)


def __getattr__(name: str) -> type[Loaded]:
    if name not in MUTANTS:
        raise AttributeError(f"there is no mutant {name!r}")
    return type(name, (Loaded,), {"mutant": MUTANTS[name]})
