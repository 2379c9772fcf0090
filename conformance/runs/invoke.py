"""`run`: one invocation of any model on one backend, with nothing judged."""

from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...model import Array, Graph, ModelError, Tensor
from ...model.conversion import convert
from ...model.dtypes import NUMPY_TYPES
from ...model.limits import MAX_TENSOR_BYTES
from ...model.wiring import check_tensor, fit_inputs
from ...oracle.registry import SPECS
from ..errors import UsageError
from ..isolation import Request, Sandbox
from ..storage.cases import made_up_inputs
from ..storage.files import as_declared, read_array, read_bytes, read_model_file

MAX_MADE_UP_ELEMENTS = 2**26  # a file of a few bytes can declare any number of huge inputs

_FAILURES = {
    "unsupported": "does not support it",
    "refused": "refused it",
    "malformed": "gave something other than a list of tensors",
    "crash": "crashed",
    "hang": "hung",
}


class Invocation(NamedTuple):
    outputs: list[Array]
    made_up: dict[int, Array]  # the inputs for which no file was given, by position
    converted: str  # the format to which the model was converted, if it was


def run_once(path: Path, files: Sequence[Path], backend: str, timeout: float, memory: int) -> Invocation:
    """`memory` is in MiB. Raises UsageError unless the backend gives outputs."""
    data, model = read_model_file(path)
    try:
        inputs = _inputs(model.graphs[0], files)
    except ModelError as error:
        raise UsageError(f"{path}: {error}") from None
    with Sandbox(backend, timeout=timeout, memory=memory << 20) as sandbox:
        name, format = sandbox.info.name, sandbox.info.format
        converts = format != model.format and name != "runtime"  # which reads either format
        try:
            data = convert(data, format, SPECS).data if converts else data
        except ModelError as error:
            raise UsageError(f"{path}: {name} takes {format} files, and {error}") from None
        (answer,) = sandbox.ask([Request(data, [inputs])])
    if answer.status != "ran":
        raise UsageError(f"{path}: {name} {_FAILURES[answer.status]}: {answer.message}")
    return Invocation(answer.outputs[0], dict(list(enumerate(inputs))[len(files) :]), format if converts else "")


def _inputs(graph: Graph, files: Sequence[Path]) -> list[Array]:
    if len(files) > len(graph.inputs):
        raise UsageError(f"{files[len(graph.inputs)]}: the model has only {len(graph.inputs)} input(s)")
    for index in graph.inputs:
        check_tensor(graph.tensors[index], index)
    given = [_read(file, position, graph) for position, file in enumerate(files)]
    missing = graph.inputs[len(files) :]
    if (elements := sum(graph.tensors[index].size for index in missing)) > MAX_MADE_UP_ELEMENTS:
        raise UsageError(f"the inputs that were not given have {elements:,} elements, too many to make up")
    return given + made_up_inputs(graph._replace(inputs=missing))


def _read(file: Path, position: int, graph: Graph) -> Array:
    index = graph.inputs[position]
    tensor = graph.tensors[index]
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
