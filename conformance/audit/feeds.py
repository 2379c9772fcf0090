"""Made-up values: inputs for a whole model, and stand-ins for the user's weights and activations."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from ...model import Array, Graph, Tensor
from ...model.dtypes import QUANTIZABLE, TYPES
from ...model.graph import Shape
from ...strategies.arithmetic.numbers import counting, numbers, uniform
from ...strategies.values import plain
from .wiring import parameter_sources

Feed = dict[int, Array]  # by tensor

# For each feed: an open size, and how much longer each later axis is. Inputs often need equal sizes.
_SIZES = ((1, 0), (1, 0), (2, 0), (4, 0), (3, 1), (8, 0), (17, 0))
_SHAPES: tuple[Shape, ...] = ((4,), (4,), (2, 3), (), (2, 2, 4), (1, 4, 4, 2), (6, 8))  # for an unknown rank
_STORED = 2  # so many feeds have the stored sizes
_MAX_ELEMENTS = 2**24  # to which a model's activations may be made to grow
_LOOKUPS = {"GATHER": (0, 1), "EMBEDDING_LOOKUP": (1, 0)}  # which inputs are the table and the indices
_APART = 100_003  # between the values of two feeds


def feeds_for(graph: Graph, given: Sequence[Array], flags_ranks: bool) -> Iterator[tuple[Array, ...]]:
    """Two feeds, and more where sizes or indices are left open.

    `given` are the first inputs. In a file that is too old to flag ranks, an empty shape is a scalar's.
    """
    parameters, rows, seen = parameter_sources(graph), _table_rows(graph), set[object]()
    growth = _MAX_ELEMENTS / max(sum(tensor.size for tensor in graph.tensors if tensor.data is None), 1)
    varies = growth > len(_SIZES) and not parameters.isdisjoint(graph.inputs)
    for number in range(_STORED if given else len(_SIZES)):
        # The second feed has the user's data, moved by one place, to show what the first left behind.
        own = zip(graph.inputs, given, strict=False)
        feed = [x if index in parameters else np.asarray(np.roll(x, number)) for index, x in own]
        start = number * _APART
        for index in graph.inputs[len(given) :]:
            tensor = graph.tensors[index]
            shape = _SHAPES[number] if tensor.any_rank and flags_ranks else _sized(tensor, *_SIZES[number], growth)
            feed.append(_values(tensor, shape, start, number, rows.get(index, 0)))
            start += prod(shape)
        shapes = tuple(value.shape for value in feed)
        if number < _STORED or shapes not in seen or varies:
            yield tuple(feed)
        seen.add(shapes)


def _sized(tensor: Tensor, size: int, step: int, growth: float) -> Shape:
    pairs = zip(tensor.shape, tensor.signature or tensor.shape, strict=True)
    shape = tuple(size + step * axis if open < 0 else stored for axis, (stored, open) in enumerate(pairs))
    return shape if size > 1 and prod(shape) <= growth * max(tensor.size, 1) else tensor.shape


def _table_rows(graph: Graph) -> dict[int, int]:
    """For each tensor that indices are computed from, the fewest rows of a table that those look up."""
    rows: dict[int, int] = {}
    for operator in reversed(graph.operators):
        found = [(index, rows[result]) for result in operator.outputs if result in rows for index in operator.inputs]
        if operator.name in _LOOKUPS and len(operator.inputs) == 2 and not operator.options.get("axis"):
            table, ids = (operator.inputs[place] for place in _LOOKUPS[operator.name])
            found += ((ids, size) for size in graph.tensors[table].shape[:1])
        rows.update((index, min(size, rows.get(index, size))) for index, size in found)
    return rows


def is_index(tensor: Tensor) -> bool:
    """Whether it likely holds indices, sizes or counts."""
    return tensor.dtype in ("int32", "int64") and not tensor.quantization


def _values(tensor: Tensor, shape: Shape, start: int, number: int, rows: int) -> Array:
    """Indices are small, but every second feed spreads them over the `rows` of the table that they look up."""
    if is_index(tensor) and rows and number % 2:
        return np.asarray((uniform(shape, start) + 1) / 2 * rows, tensor.dtype)
    if is_index(tensor):
        return np.asarray(plain(tensor.dtype, shape, start) % (number + 5), tensor.dtype)
    return made_up(tensor, shape, start, rough=True)


def made_up(tensor: Tensor, shape: Shape, start: int, *, rough: bool) -> Array:
    """Counting shows a misplaced element. Arithmetic needs `rough` values, of about the size that a network sees."""
    if not rough:
        return plain(tensor.dtype, shape, start)
    if TYPES[tensor.dtype].kind == "float":
        return np.asarray(uniform(shape, start), tensor.dtype)
    if tensor.quantization and tensor.dtype in QUANTIZABLE:
        values = numbers("rough", tensor.dtype, shape, start, None)
        return np.asarray(np.maximum(values, int(TYPES[tensor.dtype].min) + 1))  # weights are never the least value
    return counting(tensor.dtype, shape, start, None)


def stand_in(tensor: Tensor, value: Array, start: int) -> Array:
    """Other values, which tell only whether any of these is negative, and their size to a power of two."""
    type, zero = TYPES[tensor.dtype], tensor.quantization.zero_point if tensor.quantization else 0
    if type.kind == "bool":
        return made_up(tensor, value.shape, start, rough=True)
    with np.errstate(all="ignore"):
        real = value.astype(np.float64) - zero
        size = abs(real[np.isfinite(real)]).max(initial=0)
        size = 2.0 ** np.floor(np.log2(size)) if size else 0.0
    if is_index(tensor):  # none is above the largest of the user's, so they are valid indices too
        return np.asarray(np.maximum(min(size, 2.0**30) - plain("int64", value.shape) % 2, 0), tensor.dtype)
    noise = uniform(value.shape, start) * size
    other = zero + (noise if real.min(initial=0) < 0 else abs(noise))
    return np.asarray(other if type.kind == "float" else np.rint(other).clip(type.min + 1, type.max), tensor.dtype)
