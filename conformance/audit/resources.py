"""The memory and time that an audit needs."""

from dataclasses import replace

from ...model import Graph, Model, Operator
from ...model.dtypes import NUMPY_TYPES
from ...model.graph import ABSENT
from ...model.limits import MAX_TENSOR_BYTES
from ..settings import Settings

LARGE_BYTES = 2**26
_COPIES = 4  # of a tensor in a worker: as it was sent, in the runtime's own file, repacked, and as it is sent back
_BYTES_PER_SECOND = 2**25


def with_raised_limits(settings: Settings, model: Model) -> Settings:
    """The limits on a worker's memory and time, raised for the weights and the largest layer."""
    weights = sum(len(tensor.data or b"") for graph in model.graphs for tensor in graph.tensors)
    layers = (_bytes_of(graph, operator) for graph in model.graphs for operator in graph.operators)
    size = (weights + max(layers, default=0)) // LARGE_BYTES * LARGE_BYTES
    memory, timeout = settings.memory + _COPIES * size // 2**20, settings.timeout + size // _BYTES_PER_SECOND
    return replace(settings, memory=memory, timeout=timeout)


def _bytes_of(graph: Graph, operator: Operator) -> int:
    """Of its activations."""
    tensors = (graph.tensors[index] for index in {*operator.inputs, *operator.outputs} - {ABSENT})
    known = (tensor for tensor in tensors if tensor.dtype in NUMPY_TYPES and tensor.data is None)
    sizes = (tensor.size * NUMPY_TYPES[tensor.dtype].itemsize for tensor in known)
    return sum(size for size in sizes if size <= MAX_TENSOR_BYTES)  # a larger one is never run
