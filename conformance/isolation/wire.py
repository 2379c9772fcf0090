"""How messages cross a pipe: as length-prefixed pickles of plain values. Loading one never runs code."""

import io
import json
import mmap
import os
import pickle
import struct
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from ...model import Array
from ...model.dtypes import NUMPY_TYPES
from ...model.limits import MAX_TENSOR_BYTES
from ..backends.raw import Unshaped

# Each array's dtype code, shape and bytes, and whether it is `Unshaped`.
Packed: TypeAlias = list[tuple[int, tuple[int, ...], bytes, bool]]

HEADER = struct.Struct("<4sQ")
MAX_OUTPUT_BYTES = MAX_TENSOR_BYTES  # for one invocation
PIPE_BYTES = max(2**16, 16 * mmap.PAGESIZE)  # one read of this size empties a pipe
LOG_MARK = b"\0\x1eopsieve request\x1e\0"  # put into the worker's output before each request

_MAGIC = b"\xf0SV\x0f"
_TYPES = dict(enumerate((*NUMPY_TYPES.values(), *map(np.dtype, ("complex64", "complex128", "longdouble")))))
TYPE_CODES = {dtype: code for code, dtype in _TYPES.items()}


class Channels(NamedTuple):
    """The forkserver's and workers' ends of a sandbox's pipes, as file descriptors."""

    control: int  # to the forkserver: a byte for each worker wanted, which is the layout of its heap
    requests: int  # to the worker: a frame for each batch, or of None to stop its driver
    replies: int  # from the worker: a frame for each feed
    events: int  # from any process: lines of JSON. The caller sleeps on this pipe, so it need not wake for each reply.


class GarbledError(Exception):
    """Something other than the worker's own code wrote to the pipe."""


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise GarbledError


def pack(arrays: Iterable[Array]) -> Packed:
    return [(TYPE_CODES[array.dtype], array.shape, array.tobytes(), type(array) is Unshaped) for array in arrays]


def unpack(packed: Packed) -> list[Array]:
    return [
        (Unshaped if is_unshaped else np.ndarray)(shape, _TYPES[code], bytearray(data))
        for code, shape, data, is_unshaped in packed
    ]


def frame(value: object) -> bytes:
    body = pickle.dumps(value, 5)
    return HEADER.pack(_MAGIC, len(body)) + body


def frame_pieces(value: object) -> list[memoryview]:
    """`frame` for sending: the pickler hands over large bytes as they are, so a model is not copied."""
    pieces: list[bytes] = []
    pickle.dump(value, SimpleNamespace(write=pieces.append), 5)
    header = HEADER.pack(_MAGIC, sum(map(len, pieces)))
    return [memoryview(piece) for piece in (header + pieces[0], *pieces[1:])]


def take_frames(buffer: bytearray) -> Iterable[Any]:
    """Remove each whole frame from the front of a buffer, and yield its value."""
    while len(buffer) >= HEADER.size:
        magic, size = HEADER.unpack_from(buffer)
        if magic != _MAGIC or size > 2 * MAX_OUTPUT_BYTES:
            raise GarbledError
        end = HEADER.size + size
        if len(buffer) < end:
            return
        body = io.BytesIO(memoryview(buffer)[HEADER.size : end])
        del buffer[:end]
        yield _PlainUnpickler(body).load()


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def event(name: str, value: object = None) -> bytes:
    """A line for the `events` pipe.

    The forkserver sends "ready" or "error" after the import, and "ended" with a worker's exit code. A worker sends
    "worker" with its process id, "busy" when its replies must be read, "done" after a batch, and "stopped" once its
    driver has exited. The reaper sends "gone" with the forkserver's exit code.
    """
    return f"\n{json.dumps([name, value])}\n".encode()
