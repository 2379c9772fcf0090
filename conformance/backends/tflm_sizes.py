"""What TensorFlow Lite Micro must be told before it loads a model."""

from collections.abc import Sequence

from ...model import Graph
from ...model.limits import MAX_TENSOR_BYTES

_ARENA_BASE = 2**16
_ARENA_PER_PART = 1024  # for each tensor and operator
_WIDEST_ELEMENT = 8


def arena_for(graphs: Sequence[Graph]) -> int:
    """Ample room, in bytes."""
    parts = sum(len(graph.tensors) + len(graph.operators) for graph in graphs)
    elements = sum(tensor.size for graph in graphs for tensor in graph.tensors)
    return min(_ARENA_BASE + _ARENA_PER_PART * parts + 2 * _WIDEST_ELEMENT * elements, MAX_TENSOR_BYTES)


def count_variables(graphs: Sequence[Graph]) -> int:
    handles = (operator.options for graph in graphs for operator in graph.operators if operator.name == "VAR_HANDLE")
    return len({(options["container"], options["shared_name"]) for options in handles})
