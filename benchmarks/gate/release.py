"""A release of the backend under test: the faults that are planted in it."""

import json
from functools import cache
from importlib import import_module
from typing import NamedTuple

from opsieve.runtime.kernels import KERNELS
from opsieve.runtime.loader import Registry

from ..mutants.mutant import MUTANTS, Runtime
from ..mutants.native import AsFunction
from .defects import Defective
from .symptoms import Backend
from .worsening import Worsened, Worsening

RELEASE_VARIABLE = "OPSIEVE_GATE_RELEASE"  # holds `Release.as_json()`, for the backend's processes


class Release(NamedTuple):
    faults: tuple[str, ...]  # the mutants' names, oldest first
    worsening: Worsening | None = None
    defects: tuple[str, ...] = ()  # of the driver, by name

    def as_json(self) -> str:
        return json.dumps([{name: MUTANTS[name].module for name in self.faults}, self.worsening, self.defects])

    @classmethod
    def from_json(cls, text: str) -> "Release":
        """Imports only the families of its faults, since a red gate launches the backend many times."""
        families, worsening, defects = json.loads(text)
        for family in families.values():
            import_module(f"..mutants.faults.{family}", __package__)
        return cls(tuple(families), worsening, tuple(defects))

    def backend(self) -> Backend:
        backend: Backend = AsFunction(_runtime_with(self.faults))
        backend = Defective(backend, self.defects) if self.defects else backend
        return Worsened(backend, self.worsening) if self.worsening else backend


@cache
def _runtime_with(faults: tuple[str, ...]) -> type[Runtime]:
    """One interpreter with all the faults, by multiple inheritance. Where two replace one method, the newer wins."""
    mutants = [MUTANTS[name] for name in reversed(faults)]
    planted = {
        op: type(op, tuple(each.kernels[op] for each in mutants if op in each.kernels), {})
        for mutant in mutants
        for op in mutant.kernels
    }

    class WithKernels(Runtime):
        def __init__(self, model: bytes, kernels: Registry = KERNELS) -> None:
            super().__init__(model, kernels={**kernels, **planted})

    return type("Planted", (*(each.runtime for each in mutants if each.runtime is not Runtime), WithKernels), {})
