"""Samsung's onert, through its C API, NNFW. Its Python layer fails on its own account for several dtypes and shapes."""

import ctypes
from collections.abc import Sequence
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...model import Array
from ...model.limits import MAX_RANK, MAX_TENSOR_BYTES
from .base import Backend, Invoke, MalformedOutputError, check_untouched
from .heap import poisoned_heap, with_margins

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


class Onert(Backend):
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
        self._call("set_prepare_config", _INTERNAL_OUTPUTS, b"true")
        self._inputs = [self._info("input", position) for position in range(self._count("input"))]
        for position in range(self._count("output")):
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
            self._call("run")
        check_untouched((x.tobytes() for x in inputs), arrays)
        return [self._output(position) for position in range(self._count("output"))]

    def _output(self, position: int) -> Array:
        info, address = _Info(), ctypes.c_void_p()
        self._call("get_output", position, ctypes.byref(info), ctypes.byref(address))
        shape, dtype = info.shape(), _TYPES[info.dtype]
        size = prod(shape) * dtype.itemsize
        if min(shape, default=0) < 0 or size > MAX_TENSOR_BYTES or (size and not address):
            raise MalformedOutputError(f"output {position} has the shape {list(shape)}, and no data to match")
        return np.ndarray(shape, dtype, bytearray(ctypes.string_at(address, size)))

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


def _buffer(array: Array) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
