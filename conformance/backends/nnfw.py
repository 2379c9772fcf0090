"""Samsung's onert, through its C API, NNFW. Its Python layer fails on its own account for several dtypes and shapes."""

import ctypes
from collections.abc import Sequence
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...model import Array
from ...model.limits import MAX_RANK, MAX_TENSOR_BYTES
from .base import Backend, Invoke, MalformedOutputError, check_untouched
from .heap import OutputBuffer, poisoned_heap, with_margins

_MAX_RANK = 6  # NNFW_MAX_RANK
_TYPES = dict(enumerate(map(np.dtype, ("float32", "int32", "uint8", "bool", "uint8", "int64", "int8", "int16"))))
_INTERNAL_OUTPUTS = 1  # NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC
# These two are exported with C++ linkage.
_SYMBOLS = {
    "load_circle_from_buffer": "_Z28nnfw_load_circle_from_bufferP12nnfw_sessionPhm",
    "get_output": "_Z15nnfw_get_outputP12nnfw_sessionjP15nnfw_tensorinfoPPKv",
}


class _Info(ctypes.Structure):
    """`nnfw_tensorinfo`, with spare room: onert writes every size of a tensor, however high its rank."""

    _fields_ = (("dtype", ctypes.c_int), ("rank", ctypes.c_int32), ("dims", ctypes.c_int32 * (4 * MAX_RANK)))

    def shape(self) -> tuple[int, ...]:
        if self.rank > _MAX_RANK:
            raise NotImplementedError(f"onert's API describes tensors of up to {_MAX_RANK} axes")
        return tuple(self.dims[: self.rank])

    def nbytes(self) -> int:
        return prod(self.shape()) * _TYPES[self.dtype].itemsize

    def checked(self, position: int) -> Self:
        """For an output, after a run."""
        if min(self.shape(), default=0) < 0 or self.nbytes() > MAX_TENSOR_BYTES:
            raise MalformedOutputError(f"output {position} has the shape {list(self.shape())}")
        return self

    def array(self, data: bytes) -> Array:
        return np.ndarray(self.shape(), _TYPES[self.dtype], bytearray(data))


class Onert(Backend):
    """As the public API has it: the caller gives a buffer for each output."""

    format = "circle"

    def __init__(self) -> None:
        package = find_spec("onert")
        if package is None or package.origin is None:
            raise ModuleNotFoundError("No module named 'onert'")
        native = Path(package.origin).parent / "native"
        self._library = ctypes.CDLL(str(native / "libonert.so"))
        # Loaded now so that workers inherit it; onert would otherwise load it in each.
        self._kernels = ctypes.CDLL(str(native / "nnfw" / "backend" / "libbackend_cpu.so"))

    def load(self, model: bytes) -> Invoke:
        return _Session(self._library, model).invoke


class OnertPython(Onert):
    """As the Python binding has it: onert allocates the outputs."""

    def load(self, model: bytes) -> Invoke:
        return _BindingSession(self._library, model).invoke


class _Session:
    def __init__(self, library: ctypes.CDLL, model: bytes) -> None:
        self._library = library
        self._handle = ctypes.c_void_p()
        self._model = with_margins(np.frombuffer(model, np.uint8))  # onert uses constants and inputs where they lie
        self._prepared = False
        if library.nnfw_create_session(ctypes.byref(self._handle)):
            raise RuntimeError("nnfw_create_session failed")
        self._call("load_circle_from_buffer", *_buffer(self._model))
        self._call("set_available_backends", b"cpu")
        self._inputs = [self._info("input", position) for position in range(self._count("input"))]
        self._outputs = range(self._count("output"))
        for position in self._outputs:
            self._info("output", position)  # only to check its rank

    def __del__(self) -> None:
        if self._handle:
            self._library.nnfw_close_session(self._handle)

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        if len(inputs) != len(self._inputs):
            raise ValueError(f"the model takes {len(self._inputs)} input(s), but got {len(inputs)}")
        arrays = [with_margins(array) for array in inputs]
        for position, (info, array) in enumerate(zip(self._inputs, arrays, strict=True)):
            if array.dtype != _TYPES[info.dtype] or (info.rank and array.ndim != info.rank):  # 0 may be any rank
                raise ValueError(f"input {position} is {array.dtype}{list(array.shape)}, which does not fit the model")
            if array.shape != info.shape():
                if not array.size:
                    raise NotImplementedError("onert's API cannot resize an input to be empty")
                if array.ndim > _MAX_RANK:
                    raise NotImplementedError(f"onert's API describes tensors of up to {_MAX_RANK} axes")
                info.rank, info.dims[: array.ndim] = array.ndim, array.shape
                self._call("set_input_tensorinfo", position, ctypes.byref(info))
        with poisoned_heap:
            if not self._prepared:
                self._call("prepare")
                self._prepared = True
            for position, (info, array) in enumerate(zip(self._inputs, arrays, strict=True)):
                self._call("set_input", position, info.dtype, *_buffer(array))
            outputs = self._run()
        check_untouched((x.tobytes() for x in inputs), arrays)
        return outputs

    def _run(self) -> list[Array]:
        # A size may be known only after the run, and the API asks for a buffer that is "large enough".
        buffers = []
        for position in self._outputs:
            info = self._info("output", position)
            buffers.append(OutputBuffer(position, info.nbytes()))
            self._call("set_output", position, info.dtype, *_buffer(buffers[-1].room))
        self._call("run")
        infos = (self._info("output", position).checked(position) for position in self._outputs)
        return [info.array(buffer.read(info.nbytes())) for info, buffer in zip(infos, buffers, strict=True)]

    def _count(self, side: str) -> int:
        count = ctypes.c_uint32()
        self._call(f"{side}_size", ctypes.byref(count))
        return count.value

    def _info(self, side: str, position: int) -> _Info:
        info = _Info()
        self._call(f"{side}_tensorinfo", position, ctypes.byref(info))
        info.shape()  # raises if the rank is too high
        return info

    def _call(self, name: str, *arguments: Any) -> None:
        """onert prints the cause of a failure, and returns only a status."""
        if getattr(self._library, _SYMBOLS.get(name, f"nnfw_{name}"))(self._handle, *arguments):
            raise RuntimeError(f"nnfw_{name} failed")


class _BindingSession(_Session):
    def __init__(self, library: ctypes.CDLL, model: bytes) -> None:
        super().__init__(library, model)
        self._call("set_prepare_config", _INTERNAL_OUTPUTS, b"true")

    def _run(self) -> list[Array]:
        self._call("run")
        return list(map(self._output, self._outputs))

    def _output(self, position: int) -> Array:
        info, address = _Info(), ctypes.c_void_p()
        self._call("get_output", position, ctypes.byref(info), ctypes.byref(address))
        if (size := info.checked(position).nbytes()) and not address:
            raise MalformedOutputError(f"output {position} has the shape {list(info.shape())}, and no data to match")
        return info.array(ctypes.string_at(address, size))


def _buffer(array: Array) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
