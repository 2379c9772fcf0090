"""What a mutant is, and the interpreter that it runs in."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from opsieve.model import Array, Case
from opsieve.model.graph import Shape
from opsieve.runtime import Interpreter
from opsieve.runtime.execution import Arena
from opsieve.runtime.kernel import Kernel
from opsieve.runtime.kernels import KERNELS
from opsieve.runtime.loader import Program, Registry
from opsieve.runtime.planner import plan_memory


class Runtime(Interpreter):
    """The unmodified runtime, with known bytes in a new arena, so that unwritten output is the same every time."""

    def _allocate(self) -> Arena:
        fresh = self._arena is None
        arena = super()._allocate()
        if fresh:
            arena.memory.fill(0xA5)
        return arena


class Planning(Runtime):
    """A runtime whose planner has a wrong idea of the program."""

    def as_planned(self, program: Program) -> Program:
        raise NotImplementedError

    def _configure(self, input_shapes: Mapping[int, Shape], fed: Mapping[int, Array]) -> None:
        super()._configure(input_shapes, fed)
        if self._arena is None:
            self._plan = plan_memory(self.as_planned(self._program), self._shapes, guard=0)


class Mutant(NamedTuple):
    name: str
    description: str
    ops: tuple[str, ...]  # the operators that the search is restricted to
    witness: Case  # a case that shows the fault; the search never sees it
    runtime: type[Runtime]
    kernels: Registry  # the faulty ones alone
    module: str  # of benchmarks/mutants/faults

    @property
    def backend(self) -> str:
        """As `-b` takes it. It reads TFLite files, unless only Circle can hold the witness."""
        scheme = "py" if "tflite" in self.witness.formats else "py+circle"
        return f"{scheme}:{__package__}.backend:{self.name}"

    def load(self, model: bytes) -> Interpreter:
        return self.runtime(model, kernels={**KERNELS, **self.kernels}) if self.kernels else self.runtime(model)


MUTANTS: dict[str, Mutant] = {}

Faulty = TypeVar("Faulty", bound=type[Kernel] | type[Runtime])


def mutant(ops: str, witness: Case) -> Callable[[Faulty], Faulty]:
    """Register a faulty runtime, or a faulty kernel, which replaces the one that it derives from."""

    def register(faulty: Faulty) -> Faulty:
        name, names = faulty.__name__, tuple(ops.split())
        if name in MUTANTS:
            raise ValueError(f"two mutants are named {name}")
        runtime = faulty if issubclass(faulty, Runtime) else Runtime
        kernels = {op: faulty for op in names if issubclass(faulty, KERNELS[op])}
        MUTANTS[name] = Mutant(
            name, faulty.__doc__ or "", names, witness, runtime, kernels, faulty.__module__.rpartition(".")[2]
        )
        return faulty

    return register
