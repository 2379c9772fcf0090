"""Load: find each operator's kernel, and check all that does not depend on shapes."""

from collections.abc import Mapping
from typing import NamedTuple

from ..model.errors import ModelError, UnsupportedModelError
from ..model.graph import ABSENT, Array, Graph
from ..model.options import portable_options
from ..model.subgraphs import every_graph
from ..model.wiring import check_runnable, computed_tensors, read_tensors
from .dynamic import Dynamic, Session
from .kernel import Kernel

Registry = Mapping[str, type[Kernel]]


class Step(NamedTuple):
    """An operator with its kernel. The numbers index the graph's tensors."""

    label: str
    kernel: Kernel
    inputs: tuple[int, ...]
    data: tuple[int, ...]
    parameters: tuple[int, ...]
    outputs: tuple[int, ...]


class Program(NamedTuple):
    graph: Graph
    steps: list[Step]
    constants: dict[int, Array]
    parameter_sources: set[int]  # the parameters, the inputs of dynamic kernels, and what those are computed from
    is_dynamic: bool = False  # some of its kernels are


def check_scope(main: Graph, kernels: Registry) -> None:
    if unknown := sorted(
        {operator.name for graph in every_graph(main) for operator in graph.operators} - kernels.keys()
    ):
        raise UnsupportedModelError(f"operators out of scope: {', '.join(unknown)}")
    check_runnable(main)


def load(graph: Graph, kernels: Registry, session: Session) -> Program:
    """The graph must have passed `check_scope`."""
    steps = [_load_step(graph, position, kernels, session) for position in range(len(graph.operators))]
    is_dynamic = any(isinstance(step.kernel, Dynamic) for step in steps)
    return Program(graph, steps, _constants(graph), _parameter_sources(steps), is_dynamic)


def labelled(label: str, error: ModelError) -> ModelError:
    """The same error, naming its operator."""
    return type(error)(f"{label}: {error}")


def _load_step(graph: Graph, position: int, kernels: Registry, session: Session) -> Step:
    name, inputs, outputs, options, *_, intermediates = graph.operators[position]
    label, tensors = f"operator {position} ({name})", graph.tensors
    try:
        declared = [None if index == ABSENT else tensors[index] for index in inputs]
        results = [tensors[index] for index in outputs]
        if not issubclass(kernels[name], Dynamic) and any(t and t.dtype == "resource" for t in (*declared, *results)):
            raise UnsupportedModelError("a variable's handle is out of scope here")
        kernel = kernels[name](declared, results, portable_options(options))
        if isinstance(kernel, Dynamic):
            kernel.session, kernel.intermediates = session, [tensors[i] for i in intermediates if i != ABSENT]
            kernel.prepare()
        if any(
            tensor and tensor.is_variable != port.is_state for port, tensor in zip(kernel.ports, declared, strict=False)
        ):
            raise UnsupportedModelError("a variable that is no state, or the reverse, is out of scope")
    except ModelError as error:
        raise labelled(label, error) from None
    given = [(port, index) for port, index in zip(kernel.ports, inputs, strict=False) if index != ABSENT]
    data = tuple(index for port, index in given if not (port.index_types or port.is_state))
    parameters = tuple(index for port, index in given if port.index_types)
    return Step(label, kernel, inputs, data, parameters, outputs)


def _constants(graph: Graph) -> dict[int, Array]:
    """Constants are read where they lie. A graph input that also has data is fed like any other."""
    unwritten = read_tensors(graph) - computed_tensors(graph) - {*graph.inputs, ABSENT}
    constants = (index for index in unwritten if not graph.tensors[index].is_variable)
    return {index: graph.tensors[index].array().ravel() for index in constants}


def _parameter_sources(steps: list[Step]) -> set[int]:
    found: set[int] = set()
    for step in reversed(steps):
        found.update(step.parameters)
        if isinstance(step.kernel, Dynamic) or (step.kernel.reads_data and not found.isdisjoint(step.outputs)):
            found.update(step.data)
    return found
