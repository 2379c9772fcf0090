"""A release of the backend under test: the faults that are planted in it."""

from functools import cache
from typing import NamedTuple

from opsieve.runtime.kernels import KERNELS
from opsieve.runtime.loader import Registry

from ..mutants.backend import AsFunction
from ..mutants.faults import MUTANTS
from ..mutants.mutant import Runtime
from .defects import Defective
from .symptoms import Backend
from .worsening import Worsened, Worsening

RELEASE_VARIABLE = "OPSIEVE_GATE_RELEASE"  # holds a `Release` as JSON, for the backend's processes


class Release(NamedTuple):
    faults: tuple[str, ...]  # the mutants' names, oldest first
    worsening: Worsening | None = None
    defects: tuple[str, ...] = ()  # of the driver, by name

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
