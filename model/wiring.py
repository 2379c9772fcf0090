"""Checks on how tensors are connected and fed, whatever the operators mean."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from .dtypes import FLOATS, INNER_TYPES, NUMPY_TYPES, PACKED, TYPES
from .errors import InputError, MalformedModelError, UnsupportedModelError
from .graph import ABSENT, Array, Graph, Shape, Tensor
from .limits import check_size
from .subgraphs import every_graph


def check_wiring(graph: Graph) -> None:
    """Indices are in range, nothing is written twice, and nothing is read before it is written."""

    def check_range(indices: Iterable[int], owner: str) -> None:
        for index in indices:
            if not 0 <= index < len(graph.tensors):
                raise MalformedModelError(f"{owner} names tensor {index}, but there are {len(graph.tensors)}")

    check_range(graph.inputs, "the graph's input list")
    check_range(graph.outputs, "the graph's output list")
    if len(set(graph.inputs)) < len(graph.inputs):
        raise MalformedModelError("the graph's input list names a tensor twice")
    written = dict.fromkeys(graph.inputs, -1)
    for position, operator in enumerate(graph.operators):
        owner = f"operator {position} ({operator.name})"
        check_range((*(index for index in operator.inputs if index != ABSENT), *operator.outputs), owner)
        check_range((index for index in operator.intermediates if index != ABSENT), owner)
        for index in operator.outputs:
            if index in written or graph.tensors[index].data:
                raise MalformedModelError(f"tensor {index} is written twice: {owner} overwrites it")
            written[index] = position
    for position, operator in enumerate(graph.operators):
        for index in operator.inputs:
            if written.get(index, -1) >= position:
                raise MalformedModelError(
                    f"operator {position} ({operator.name}) reads tensor {index} before it is written: "
                    "the graph has a cycle, or is out of order"
                )


def read_tensors(graph: Graph) -> set[int]:
    """The operators' inputs, which may include ABSENT, and the graph's outputs."""
    return {*graph.outputs, *(index for operator in graph.operators for index in operator.inputs)}


def computed_tensors(graph: Graph) -> set[int]:
    return {index for operator in graph.operators for index in operator.outputs}


def check_runnable(main: Graph) -> None:
    """Every tensor in use is of a kind in scope, within the limits, and gets a value from somewhere."""
    for graph in every_graph(main):
        written = computed_tensors(graph).union(graph.inputs)
        reads = [*graph.outputs, *(index for operator in graph.operators for index in operator.inputs)]
        for index in sorted(written.union(reads) - {ABSENT}):
            tensor = graph.tensors[index]
            if not _is_handle(tensor) or (graph is main and index in (*graph.inputs, *graph.outputs)):
                check_tensor(tensor, index)
            if tensor.is_variable and (index in written or index in graph.outputs or reads.count(index) > 1):
                raise UnsupportedModelError(f"tensor {index} is a variable with several users, which is out of scope")
            if index not in written and tensor.data is None and not tensor.is_variable:
                raise MalformedModelError(f"tensor {index} is read, but is neither fed, constant nor computed")


def _is_handle(tensor: Tensor) -> bool:
    return tensor.dtype == "resource" and tensor.data is None and not (tensor.is_variable or tensor.unsupported_reason)


def check_tensor(tensor: Tensor, index: int) -> None:
    if tensor.unsupported_reason or tensor.dtype not in NUMPY_TYPES:
        raise UnsupportedModelError(
            f"tensor {index} is {tensor.unsupported_reason or tensor.dtype}, which is out of scope"
        )
    if tensor.dtype in PACKED and tensor.data is None:
        raise UnsupportedModelError(f"tensor {index} is {tensor.dtype} and no constant, which is out of scope")
    if quant := tensor.quantization:
        scales, zero_points = len(quant.scales), len(quant.zero_points)
        if not scales or zero_points not in (1, scales):
            raise MalformedModelError(f"tensor {index} has {scales} scales and {zero_points} zero points")
    if tensor.is_variable and (tensor.data or (quant and not TYPES[tensor.dtype].holds(quant.zero_point))):
        raise UnsupportedModelError(f"tensor {index} is a variable that does not start at zero, which is out of scope")
    check_size(tensor.shape, NUMPY_TYPES[tensor.dtype].itemsize, f"tensor {index}")


def fit_inputs(graph: Graph, inputs: Sequence[Array]) -> list[Array]:
    """The inputs as arrays, once their count, dtypes and shapes are known to fit the graph."""
    arrays = _arrays(inputs, len(graph.inputs), "input")
    for position, (index, array) in enumerate(zip(graph.inputs, arrays, strict=True)):
        tensor = graph.tensors[index]
        if array.dtype != INNER_TYPES[tensor.dtype] or not tensor.admits(array.shape):
            raise InputError(
                f"input {position} is {array.dtype}{list(array.shape)}, "
                f"but the model takes {tensor.dtype}{list(tensor.signature or tensor.shape)}"
            )
        if array.shape != tensor.shape:
            check_size(array.shape, array.itemsize, f"input {position}")
    return arrays


def fit_gradients(graph: Graph, shapes: Sequence[Shape], gradients: Sequence[Array]) -> list[Array | None]:
    """One gradient for each graph output, whose actual shapes are given; None where it is not a float.

    The caller may give one for every output, or only for the floating-point ones.
    """
    floats = [i for i, index in enumerate(graph.outputs) if graph.tensors[index].dtype in FLOATS]
    if isinstance(gradients, Sequence) and len(gradients) == len(graph.outputs):
        gradients = [gradients[i] for i in floats]
    fitted: list[Array | None] = [None] * len(graph.outputs)
    for i, array in zip(floats, _arrays(gradients, len(floats), "output gradient"), strict=True):
        dtype = graph.tensors[graph.outputs[i]].dtype
        if array.dtype != NUMPY_TYPES[dtype] or array.shape != shapes[i]:
            raise InputError(
                f"output gradient {i} is {array.dtype}{list(array.shape)}, but the output is {dtype}{list(shapes[i])}"
            )
        fitted[i] = array
    return fitted


def _arrays(values: Sequence[Array], count: int, what: str) -> list[Array]:
    if not isinstance(values, Sequence):
        raise InputError(f"{what}s must be a list of arrays, not a {type(values).__name__}")
    if len(values) != count:
        raise InputError(f"the model takes {count} {what}(s), but got {len(values)}")
    for position, value in enumerate(values):
        if not isinstance(value, np.ndarray | np.generic):
            raise InputError(f"{what} {position} must be a NumPy array, not a {type(value).__name__}")
    return [np.asarray(value) for value in values]


def with_tensors(graph: Graph, tensors: Sequence[Tensor], numbers: Mapping[int, int]) -> Graph:
    """A main graph of these tensors, in which `numbers` gives each old index its new one."""

    def moved(indices: tuple[int, ...]) -> tuple[int, ...]:
        return tuple([numbers.get(index, ABSENT) for index in indices])

    operators = [
        each._replace(inputs=moved(each.inputs), outputs=moved(each.outputs), intermediates=moved(each.intermediates))
        for each in graph.operators
    ]
    return Graph(tuple(tensors), tuple(operators), moved(graph.inputs), moved(graph.outputs), "main")
