"""A user's own inputs for a model: `.npy` files, or raw little-endian data."""

from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np

from ...model import Array, Graph, Tensor
from ...model.dtypes import NUMPY_TYPES
from ...model.limits import MAX_TENSOR_BYTES
from ...model.wiring import check_tensor, fit_inputs
from ..errors import UsageError
from .files import as_declared, read_array, read_bytes


def read_inputs(graph: Graph, files: Sequence[Path]) -> list[Array]:
    """The graph's first inputs, one from each file. Raises ModelError for an input that is out of scope."""
    if len(files) > len(graph.inputs):
        raise UsageError(f"{files[len(graph.inputs)]}: the model has only {len(graph.inputs)} input(s)")
    return [_read(file, position, graph) for position, file in enumerate(files)]


def _read(file: Path, position: int, graph: Graph) -> Array:
    index = graph.inputs[position]
    tensor = graph.tensors[index]
    check_tensor(tensor, index)
    array = as_declared(read_array(file) if file.suffix.lower() == ".npy" else _raw(file, tensor), tensor.dtype)
    if array.dtype != NUMPY_TYPES[tensor.dtype] or not tensor.admits(array.shape):
        raise UsageError(f"{file}: holds {array.dtype}{list(array.shape)}, but input {position} is {_type(tensor)}")
    return fit_inputs(graph._replace(inputs=(index,)), [array])[0]


def _raw(file: Path, tensor: Tensor) -> Array:
    """Row-major and little-endian. The file's length settles one size that is marked -1."""
    data, dtype = read_bytes(file, MAX_TENSOR_BYTES), NUMPY_TYPES[tensor.dtype]
    shape = tensor.shape
    if len(data) != tensor.size * dtype.itemsize:
        if data.startswith(np.lib.format.MAGIC_PREFIX):
            return read_array(file)
        signature = tensor.signature or ()
        step = -prod(signature) * dtype.itemsize
        if signature.count(-1) != 1 or not step or len(data) % step:
            advice = "; give a .npy file, which holds its shape" if signature.count(-1) > 1 else ""
            raise UsageError(f"{file}: its {len(data):,} bytes are not the raw data of {_type(tensor)}{advice}")
        shape = tuple(len(data) // step if size < 0 else size for size in signature)
    return np.frombuffer(data, dtype.newbyteorder("<")).astype(dtype).reshape(shape)


def _type(tensor: Tensor) -> str:
    return f"{tensor.dtype}{list(tensor.signature or tensor.shape)}"
