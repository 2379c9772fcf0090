"""The phases in order: load, configure, plan, execute, back-propagate."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..model.dtypes import FLOATS
from ..model.errors import InputError, UnsupportedModelError
from ..model.graph import Array, Graph, Shape
from ..model.reader import read
from ..model.wiring import fit_gradients, fit_inputs
from .backpropagation import Backpropagation
from .checking import CheckingExecutor
from .configuration import Configuration
from .dynamic import Session
from .execution import Arena, Executor
from .kernels import KERNELS
from .loader import Registry, check_scope, load
from .parameter import NotFedYet
from .planner import Plan, plan_memory


class Interpreter:
    """A loaded TFLite or Circle model, to be invoked any number of times, by one thread at a time. Its variables last
    from one invocation to the next.

    With `checking`, a kernel that leaves an element unwritten or writes next to its output raises `MemoryFault`.
    `kernels` maps operator names to kernel classes, in place of the built-in ones.
    """

    def __init__(self, model: bytes, *, checking: bool = False, kernels: Registry = KERNELS) -> None:
        check_scope(graph := read(model), kernels)
        session = Session(lambda subgraph, session: _Subgraph(subgraph, session, checking, kernels).invoke)
        self._load(graph, session, checking, kernels)

    def _load(self, graph: Graph, session: Session, checking: bool, kernels: Registry) -> None:
        self._graph, self._program = graph, load(graph, kernels, session)
        self._ready: Mapping[int, Array] = {}
        self._executor = CheckingExecutor() if checking else Executor()
        self._configured_for: Mapping[int, Shape] | None = None
        self._shapes: Mapping[int, Shape] = {}
        self._plan: Plan | None = None
        self._arena: Arena | None = None
        declared = {index: graph.tensors[index].signature or graph.tensors[index].shape for index in graph.inputs}
        is_open = any(-1 in shape or graph.tensors[index].any_rank for index, shape in declared.items())
        if not (is_open or self._program.is_dynamic):
            with suppress(NotFedYet):
                self._configure(declared, {})

    @property
    def plan(self) -> Plan | None:
        """The latest memory plan. None until the first invocation, if shapes depend on what is fed."""
        return self._plan

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        """The graph's outputs, as new arrays."""
        arrays = self._prepare(inputs)
        arena = self._allocate()
        arena.feed(arrays)
        arena.execute(self._ready)
        return [arena.buffers[index].reshape(self._shapes[index]).copy() for index in self._graph.outputs]

    def gradients(
        self, inputs: Sequence[Array], output_gradients: Sequence[Array], *, wanted: Sequence[int] | None = None
    ) -> list[Array]:
        """A gradient for each floating-point graph input, or for those at the positions in `wanted`."""
        graph = self._graph
        if self._program.is_dynamic:
            raise UnsupportedModelError("gradients are out of scope for a model with state or subgraphs")
        floats = {i: index for i, index in enumerate(graph.inputs) if graph.tensors[index].dtype in FLOATS}
        wanted = list(floats if wanted is None else wanted)
        for position in wanted:
            if position not in floats:
                raise InputError(f"input {position!r} has no gradient: the floating-point inputs are {list(floats)}")
        self._prepare(inputs)
        seeds = fit_gradients(graph, [self._shapes[index] for index in graph.outputs], output_gradients)
        return Backpropagation(self._program, self._shapes, [floats[position] for position in wanted]).run(seeds)

    def _prepare(self, inputs: Sequence[Array]) -> list[Array]:
        """Check the inputs, and bring the kernels and the plan up to date with them."""
        arrays = dict(zip(self._graph.inputs, fit_inputs(self._graph, inputs), strict=True))
        shapes = {index: array.shape for index, array in arrays.items()}
        fed = {index: array.ravel() for index, array in arrays.items() if index in self._program.parameter_sources}
        if self._is_stale(shapes, fed):
            self._configure(shapes, fed)
        return list(arrays.values())

    def _is_stale(self, input_shapes: Mapping[int, Shape], fed: Mapping[int, Array]) -> bool:
        return bool(fed) or self._program.is_dynamic or input_shapes != self._configured_for

    def _configure(self, input_shapes: Mapping[int, Shape], fed: Mapping[int, Array]) -> None:
        self._configured_for = None  # a refusal may leave only some of the kernels configured
        configuration = Configuration(self._program, self._executor, input_shapes, fed)
        shapes, self._ready = configuration.run(), configuration.values if self._program.is_dynamic else {}
        if self._plan is None or shapes != self._shapes:
            self._plan = plan_memory(self._program, shapes, self._executor.guard)
            self._shapes, self._arena = shapes, None
        self._configured_for = input_shapes

    def _allocate(self) -> Arena:
        assert self._plan is not None
        self._arena = self._arena or Arena(self._program, self._plan, self._executor)
        return self._arena


class _Subgraph(Interpreter):
    def __init__(self, graph: Graph, session: Session, checking: bool, kernels: Registry) -> None:
        self._load(graph, session, checking, kernels)


def run(model: bytes, inputs: Sequence[Array]) -> list[Array]:
    """Load a model and invoke it once."""
    return Interpreter(model).invoke(inputs)


def gradients(model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
    """One gradient for each floating-point graph input; zeros where nothing flows."""
    return Interpreter(model).gradients(inputs, output_gradients)
