"""A piece: a model, or any of its operators, with its real weights and the inputs of some invocations."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ...model import Array, Case, Format, Graph, Model, Operator, Tensor, UnsupportedModelError
from ...model.conversion import written_as
from ...model.dtypes import NUMPY_TYPES, PACKED
from ...model.encoding import Encoding
from ...model.wiring import check_tensor
from ...strategies.values import scrambled
from ..isolation import BackendInfo
from .feeds import feeds_for, is_index, stand_in
from .wiring import Wiring, calls_graphs, nameless, reached

# By operator and tensor: for each element, how far apart two correct kernels may be.
Widths = dict[tuple[int, int], Array]

_PACKED = (*PACKED, "uint4")


class Invocation(NamedTuple):
    inputs: tuple[Array, ...]
    widths: Widths


@dataclass(frozen=True, eq=False)
class Piece:
    model: Model
    invocations: Sequence[Invocation]
    secret: frozenset[int] = frozenset()  # as in `Wiring`
    files: dict[Format, bytes] = field(default_factory=dict)  # a whole model starts with the user's own

    @property
    def graph(self) -> Graph:
        return self.model.graphs[0]

    @property
    def feeds(self) -> tuple[tuple[Array, ...], ...]:
        return tuple(each.inputs for each in self.invocations)

    def file(self, format: Format) -> bytes:
        """Raises ModelError if that format cannot hold it."""
        if format not in self.files:
            self.files[format] = written_as(self.model, format)
        self.files[format] = bytes(self.files[format])  # a file that is only mapped cannot be sent
        return self.files[format]

    def format_for(self, info: BackendInfo) -> Format:
        """The backend's own, unless only the other can hold it and the backend reads that too."""
        return Case(self.graph, ()).format_for(info.format) if info.any_format else info.format

    def with_graph(self, graph: Graph) -> "Piece":
        return replace(self, model=Model((graph, *self.model.graphs[1:]), self.model.format), files={})

    def with_outputs(self, tensors: Iterable[int]) -> "Piece":
        return self.with_graph(self.graph._replace(outputs=tuple(tensors)))

    def without_own_values(self) -> "Piece":
        """With made-up weights and inputs of about their size. Raises ModelError if some cannot be made up."""
        starts = count(0, 1009)
        graphs = tuple(
            graph._replace(tensors=tuple(_with_other_data(tensor, next(starts)) for tensor in graph.tensors))
            for graph in self.model.graphs
        )

        def other(index: int, value: Array) -> Array:
            tensor = self.graph.tensors[index]
            return value if is_index(tensor) and index not in self.secret else stand_in(tensor, value, next(starts))

        invocations = [Invocation(tuple(map(other, self.graph.inputs, feed)), {}) for feed in self.feeds]
        return Piece(Model(graphs, self.model.format), invocations)


def with_feeds(model: Model, given: Sequence[Array], encoding: Collection[Encoding]) -> Piece:
    """`given` are the user's values for the first inputs. Raises ModelError if an input or output is out of scope."""
    graph = model.graphs[0]
    for index in (*graph.inputs, *graph.outputs):
        check_tensor(graph.tensors[index], index)
    feeds = feeds_for(graph, given, Encoding.NO_RANK_FLAG not in encoding)
    return Piece(model, [Invocation(feed, {}) for feed in feeds], frozenset(graph.inputs[: len(given)]))


def _with_other_data(tensor: Tensor, start: int) -> Tensor:
    """Plain integers are sizes, axes and the like, which make the model what it is."""
    if not tensor.data or is_index(tensor):
        return tensor
    if tensor.dtype in _PACKED:
        return tensor._replace(data=(scrambled(start, len(tensor.data)) >> np.uint64(56)).astype(np.uint8).tobytes())
    if tensor.dtype not in NUMPY_TYPES:
        raise UnsupportedModelError(f"{tensor.dtype} constants cannot be made up")
    return tensor._replace(data=stand_in(tensor, tensor.array(), start).tobytes())


def cut_piece(
    model: Model, wiring: Wiring, positions: Sequence[int], runs: Sequence[tuple[Mapping[int, Array], Widths]]
) -> Piece:
    """Of the main graph. `runs` has, for each invocation, the values that these operators read, and any widths."""
    graph, numbers = wiring.cut(positions, shows_all=False)
    tensors, old, kept = list(graph.tensors), list(numbers), set(positions)
    for index, new in numbers.items():
        if (writer := wiring.writers.get(index)) in wiring.decoders and writer not in kept:
            tensors[new] = tensors[new]._replace(data=runs[0][0][index].tobytes())
    invocations = [
        Invocation(
            tuple(values[old[index]] for index in graph.inputs),
            {
                (new, numbers[index]): widths[position, index]
                for new, position in enumerate(positions)
                for index in (*wiring.graph.operators[position].inputs, *wiring.graph.operators[position].outputs)
                if (position, index) in widths
            },
        )
        for values, widths in runs
    ]
    called = {old: new for new, old in enumerate(reached(model, graph.operators), 1)}
    graphs = [graph._replace(tensors=tuple(tensors)), *(model.graphs[number] for number in called)]
    secret = frozenset(numbers[index] for index in numbers if index in wiring.secret)
    return Piece(Model(tuple(_apart(each, called) for each in graphs), model.format), invocations, secret)


def _apart(graph: Graph, called: Mapping[int, int]) -> Graph:
    """Without names, and with these new numbers for the subgraphs that it calls."""

    def option(operator: Operator, name: str, value: Any) -> Any:
        if operator.name == "VAR_HANDLE":  # operators share a variable by its name, so that changes alike everywhere
            return value and blake2b(value.encode(), digest_size=8).hexdigest()
        if not (calls_graphs(name) and value):
            return value
        return tuple(called.get(each, 0) for each in value) if isinstance(value, tuple) else called.get(value, 0)

    operators = (
        each._replace(options={name: option(each, name, value) for name, value in each.options.items()})
        for each in graph.operators
    )
    return graph._replace(tensors=tuple(nameless(graph.tensors)), operators=tuple(operators), name="")
