"""Inputs for a whole model: several, since one would show little where it leaves sizes or indices open."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import prod

import numpy as np

from ...model import Array, Graph, ModelError, Tensor
from ...model.dtypes import QUANTIZABLE, TYPES
from ...model.graph import Shape
from ...model.wiring import check_tensor
from ...strategies.arithmetic.numbers import counting, numbers, uniform
from ...strategies.values import plain

Feed = dict[int, Array]  # by tensor

# For each feed: an open size, and how much longer each later axis is. Inputs often need equal sizes.
_SIZES = ((1, 0), (2, 0), (4, 0), (3, 1), (8, 0), (17, 0))
_SHAPES: tuple[Shape, ...] = ((4,), (2, 3), (), (2, 2, 4), (1, 4, 4, 2), (6, 8))  # for an unknown rank
_MAX_ELEMENTS = 2**22  # to which an input may be made to grow
FEEDS = len(_SIZES)


def made_up_feeds(graph: Graph, given: Sequence[Array], flags_ranks: bool, rough: bool) -> Iterator[Feed]:
    """`given` are the first inputs; with those there is one feed. An input that cannot be made up is left out.

    In a file that is too old to flag ranks, an empty shape is a scalar's.
    """
    for number in range(1 if given else FEEDS):
        feed, start = dict(zip(graph.inputs, given, strict=False)), 0
        for index in graph.inputs[len(given) :]:
            tensor = graph.tensors[index]
            with suppress(ModelError):
                check_tensor(tensor, index)
                shape = _SHAPES[number] if tensor.any_rank and flags_ranks else _sized(tensor, *_SIZES[number])
                feed[index] = _values(tensor, shape, start, number, rough)
                start += feed[index].size
        yield feed


def _sized(tensor: Tensor, size: int, step: int) -> Shape:
    pairs = zip(tensor.shape, tensor.signature or tensor.shape, strict=True)
    shape = tuple(size + step * axis if open < 0 else stored for axis, (stored, open) in enumerate(pairs))
    return shape if size > 1 and prod(shape) <= _MAX_ELEMENTS else tensor.shape


def _values(tensor: Tensor, shape: Shape, start: int, number: int, rough: bool) -> Array:
    """Wide integers are likely indices or counts, so they are small: zeros in the first feed, unless it is rough."""
    if tensor.dtype in ("int32", "int64"):
        return np.asarray(plain(tensor.dtype, shape, start) % (number + 1 + 4 * rough), tensor.dtype)
    return made_up(tensor, shape, start, rough)


def made_up(tensor: Tensor, shape: Shape, start: int, rough: bool) -> Array:
    """Counting shows a misplaced element. Arithmetic needs `rough` values, of about the size that a network sees."""
    if not rough:
        return plain(tensor.dtype, shape, start)
    if TYPES[tensor.dtype].kind == "float":
        return np.asarray(uniform(shape, start), tensor.dtype)
    if tensor.quantization and tensor.dtype in QUANTIZABLE:
        values = numbers("rough", tensor.dtype, shape, start, None)
        return np.asarray(np.maximum(values, -TYPES[tensor.dtype].max))  # weights are never the least value
    return counting(tensor.dtype, shape, start, None)
