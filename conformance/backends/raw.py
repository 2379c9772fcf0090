"""Tensors as raw little-endian files, named by a prefix and a number."""

import re
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...model import Array, Graph, Tensor
from ...model.dtypes import NUMPY_TYPES
from ...model.graph import Shape
from ...model.limits import MAX_RANK, MAX_TENSOR_BYTES
from .base import MalformedOutputError

MAX_EXCESS_BYTES = 2**26  # how much longer than declared an output may be, and still be read
_MAX_SHAPE_BYTES = 1024


class Unshaped(np.ndarray[Any, Any]):
    """An output whose shape the driver did not state, so that the shape which it has here is only a guess."""


def raw_bytes(array: Array) -> bytes:
    return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()


def from_raw_bytes(name: str, data: bytes, dtype: str, declared: Shape, stated: Shape | None, source: str) -> Array:
    """If `source` states no shape, it has the declared one where the count fits, or else is a flat vector."""
    type = NUMPY_TYPES[dtype]
    count, spare = divmod(len(data), type.itemsize)
    if spare:
        raise MalformedOutputError(f"{name} has {len(data):,} bytes, not a whole number of {dtype} elements")
    shape = stated if stated is not None else declared if prod(declared) == count else (count,)
    if min(shape, default=0) < 0 or prod(shape) != count:
        raise MalformedOutputError(f"{name} has {count:,} elements, but {source} says {list(shape)}")
    try:
        array = np.frombuffer(data, type.newbyteorder("<")).astype(type).reshape(shape)
    except ValueError:
        raise MalformedOutputError(f"{name} has the impossible shape {list(shape)}") from None
    return array.view(Unshaped) if stated is None else array


def write_raw_inputs(prefix: Path, inputs: Sequence[Array]) -> None:
    for position, array in enumerate(inputs):
        Path(f"{prefix}{position}").write_bytes(raw_bytes(array))


def read_raw_outputs(prefix: Path, graph: Graph) -> list[Array]:
    """The graph's outputs, from `<prefix>0`, `<prefix>1`, ... and the optional `.shape` file beside each.

    With no `.shape` file, an output has its declared shape if the byte count fits, and is a flat vector otherwise.
    Raises `MalformedOutputError`, naming the file, for whatever cannot be read as an array.
    """
    surplus = Path(f"{prefix}{len(graph.outputs)}")
    try:
        if surplus.exists():
            raise MalformedOutputError(f"{surplus.name} was written, but the model has {len(graph.outputs)} output(s)")
        return [_read(Path(f"{prefix}{i}"), graph.tensors[index]) for i, index in enumerate(graph.outputs)]
    except OSError as error:
        raise MalformedOutputError(f"cannot read {Path(error.filename or prefix).name}: {error.strerror}") from None


def declared_bytes(tensor: Tensor) -> int:
    if tensor.dtype not in NUMPY_TYPES:
        raise NotImplementedError(f"{tensor.dtype} tensors cannot be read from raw files")
    return min(tensor.size * NUMPY_TYPES[tensor.dtype].itemsize, MAX_TENSOR_BYTES)


def _read(path: Path, tensor: Tensor) -> Array:
    data = _contents(path, declared_bytes(tensor) + MAX_EXCESS_BYTES)
    stated = _stated_shape(path.with_name(f"{path.name}.shape"), tensor)
    return from_raw_bytes(path.name, data, tensor.dtype, tensor.shape, stated, f"{path.name}.shape")


def _stated_shape(path: Path, tensor: Tensor) -> Shape | None:
    if not path.exists():
        return None
    text = _contents(path, _MAX_SHAPE_BYTES).decode("utf-8-sig", "replace").strip()
    sizes = [size.strip() for size in text.removesuffix(",").split(",")] if text else []
    if len(sizes) > MAX_RANK or not all(re.fullmatch("[0-9]+", size) for size in sizes):
        raise MalformedOutputError(f"{path.name} holds {text[:60]!r}, not comma-separated sizes")
    shape = tuple(map(int, sizes))
    return () if shape == (1,) and not tensor.shape else shape  # ONE's drivers write 1 for a scalar


def _contents(path: Path, limit: int) -> bytes:
    if not path.is_file():  # a pipe or a device could be read for ever
        raise MalformedOutputError(f"{path.name} " + ("is not a regular file" if path.exists() else "was not written"))
    size = path.stat().st_size
    if size > limit:
        raise MalformedOutputError(f"{path.name} is far too long, at {size:,} bytes")
    with path.open("rb") as file:
        return file.read(size)
