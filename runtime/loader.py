"""Load: find each operator's kernel, and check all that does not depend on shapes."""

from collections.abc import Mapping
from typing import NamedTuple

from ..model.errors import ModelError, UnsupportedModelError
from ..model.graph import ABSENT, Array, Graph
from ..model.options import portable_options
from ..model.wiring import check_runnable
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
    parameter_sources: set[int]  # the parameters, and every tensor that one is computed from


def load(graph: Graph, kernels: Registry) -> Program:
    if unknown := sorted({operator.name for operator in graph.operators} - kernels.keys()):
        raise UnsupportedModelError(f"operators out of scope: {', '.join(unknown)}")
    check_runnable(graph)
    steps = [_load_step(graph, position, kernels) for position in range(len(graph.operators))]
    return Program(graph, steps, _constants(graph), _parameter_sources(steps))


def labelled(label: str, error: ModelError) -> ModelError:
    """The same error, naming its operator."""
    return type(error)(f"{label}: {error}")


def _load_step(graph: Graph, position: int, kernels: Registry) -> Step:
    name, inputs, outputs, options, *_ = graph.operators[position]
    label, tensors = f"operator {position} ({name})", graph.tensors
    try:
        declared = [None if index == ABSENT else tensors[index] for index in inputs]
        kernel = kernels[name](declared, [tensors[i] for i in outputs], portable_options(options))
    except ModelError as error:
        raise labelled(label, error) from None
    given = [(port, index) for port, index in zip(kernel.ports, inputs, strict=False) if index != ABSENT]
    data = tuple(index for port, index in given if not port.index_types)
    parameters = tuple(index for port, index in given if port.index_types)
    return Step(label, kernel, inputs, data, parameters, outputs)


def _constants(graph: Graph) -> dict[int, Array]:
    """Constants are read where they lie. A graph input that also has data is fed like any other."""
    used = {*graph.outputs, *(index for operator in graph.operators for index in operator.inputs)}
    written = {*graph.inputs, *(index for operator in graph.operators for index in operator.outputs)}
    return {index: graph.tensors[index].array().ravel() for index in used - written - {ABSENT}}


def _parameter_sources(steps: list[Step]) -> set[int]:
    found: set[int] = set()
    for step in reversed(steps):
        found.update(step.parameters)
        if step.kernel.reads_data and not found.isdisjoint(step.outputs):
            found.update(step.data)
    return found
