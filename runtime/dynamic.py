"""Kernels that keep state or call subgraphs. They must run exactly once in an invocation, and only running them
tells their shapes, so the configuration pass runs them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from ..model.errors import InputError, UnsupportedModelError
from ..model.graph import Array, Graph, Options, Tensor
from ..model.limits import Budget
from .kernel import Kernel

Invoke: TypeAlias = Callable[[Sequence[Array]], list[Array]]


class Session:
    """What all the kernels of one loaded model share."""

    def __init__(self, load: Callable[[Graph, "Session"], Invoke]) -> None:
        self.variables: dict[bytes, Array] = {}  # by handle
        self.initializers: set[int] = set()  # the subgraphs that CALL_ONCE has run
        self._budget: Budget | None = None  # while an operator of the main graph runs
        self._load, self._loaded = load, dict[int, Invoke]()

    def load(self, graph: Graph) -> None:
        if id(graph) not in self._loaded:
            self._loaded[id(graph)] = self._load(graph, self)

    def run(self, kernel: "Dynamic", inputs: Iterable[Array | None]) -> list[Array]:
        outer, self._budget = self._budget, self._budget or Budget()
        try:
            return kernel.run(*inputs)
        finally:
            self._budget = outer

    def call(self, graph: Graph, inputs: Sequence[Array]) -> list[Array]:
        assert self._budget is not None
        self._budget.spend(len(graph.operators), sum(x.size for x in inputs))
        try:
            return self._loaded[id(graph)](inputs)
        except InputError as error:
            raise UnsupportedModelError(f"a subgraph is not declared as it is called: {error}") from None


class Dynamic(Kernel):
    """A subclass gives `prepare` and `run`."""

    deciding_inputs = 0  # how many of its first inputs decide its output shapes, as parameters do
    # Both are set before `prepare`.
    session: Session
    intermediates: Sequence[Tensor]

    def __init__(self, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], options: Options) -> None:
        self.inputs, self.outputs, self.options = inputs, outputs, options

    def prepare(self) -> None:
        """Check the declarations."""
        self.check_counts(self.inputs, self.outputs)

    def run(self, *inputs: Any, **unused: Any) -> list[Array]:
        """The inputs have their shapes. One that is left out, or is a state, is None."""
        raise NotImplementedError
