"""Cutting operators out of a real graph, as a model of their own.

It keeps their declarations, their wiring and the file's encoding, but none of the model's names. Operators that only
move data get made-up data too. Those that compute keep their weights, and the values that reach them.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from math import prod
from typing import cast

import numpy as np

from ...model import Array, Case, Graph, Tensor
from ...model.dtypes import NUMPY_TYPES
from ...model.encoding import Encoding
from ...model.flatbuffer import Repeating, pieces_of
from ...model.graph import ABSENT, Shape
from ...model.reader import read_in_place
from ...model.wiring import with_tensors
from ...model.writer import encode
from ...oracle.forms import parameter_reads
from ...strategies.values import other_values
from .activations import computes
from .extent import LARGE_BYTES
from .feeds import made_up

_PERIOD = 2**22 - 3  # a prime; the values of a larger constant repeat


@dataclass(frozen=True, eq=False)
class Cut:
    """A part on one feed, before anything large is made for it."""

    graph: Graph  # its constants have no data yet
    shapes: dict[int, Shape]  # of the tensors that it reads from outside
    real: dict[int, Array]  # the values of those that keep them
    private: frozenset[int]  # those of the real ones that are weights or activations, and only arithmetic needs
    encoding: Collection[Encoding]

    @cached_property
    def key(self) -> bytes:
        """The same for cuts that give the same case."""
        state = blake2b(repr((self.graph, self.shapes, [*self.real])).encode(), digest_size=16)
        for value in self.real.values():
            state.update(np.ascontiguousarray(value).view(np.uint8).data)
        return state.digest()

    @property
    def constant_bytes(self) -> int:
        constants = (index for index in self.shapes if index not in self.graph.inputs)
        return sum(prod(self.shapes[i]) * NUMPY_TYPES[self.graph.tensors[i].dtype].itemsize for i in constants)

    def without_weights(self) -> "Cut":
        real = {index: value for index, value in self.real.items() if index not in self.private}
        return replace(self, real=real, private=frozenset())

    def case(self, *later: "Cut") -> Case:
        """`later` are cuts of the same graph and constants, which give further invocations."""
        tensors = list(self.graph.tensors)
        for index in self.shapes.keys() - self.graph.inputs:
            tensors[index] = tensors[index]._replace(data=self._constant(index))
        graph = self.graph._replace(tensors=tuple(tensors))
        feeds = [tuple(map(cut._value, graph.inputs)) for cut in (self, *later)]
        # Other data shows what the first invocation left behind. A model of open sizes gets other feeds instead.
        if self.real.keys() < self.shapes.keys() and not any(-1 in (tensor.signature or ()) for tensor in tensors):
            pairs = zip(graph.inputs, feeds[0], strict=True)
            feeds.append(tuple(value if index in self.real else other_values(value) for index, value in pairs))
        file = encode(graph, "tflite", self.encoding)
        if self.constant_bytes >= LARGE_BYTES:  # so that they are held once, in the file
            graph = read_in_place(file).graphs[0]
        return Case(graph, tuple(feeds), files={"tflite": file})

    def _constant(self, index: int) -> bytes:
        size = prod(self.shapes[index])
        if index in self.real or size <= _PERIOD:
            return self._value(index).tobytes()
        period = replace(self, shapes=self.shapes | {index: (_PERIOD,)})._value(index)
        data = Repeating(period.tobytes(), size * period.itemsize)
        return cast(bytes, data) if self.constant_bytes >= LARGE_BYTES else b"".join(pieces_of(data))

    def _value(self, index: int) -> Array:
        if index in self.real:
            return self.real[index]
        start = sum(prod(shape) for other, shape in self.shapes.items() if other < index and other not in self.real)
        rough = computes(operator.name for operator in self.graph.operators)
        return made_up(self.graph.tensors[index], self.shapes[index], start, rough)


class Cutter:
    def __init__(self, graph: Graph, encoding: Collection[Encoding]) -> None:
        self.graph, self.encoding = graph, encoding
        self.reads = Counter(index for operator in graph.operators for index in operator.inputs)

    def cut(self, positions: Sequence[int], values: Mapping[int, Array], is_kept: Callable[[int], bool]) -> Cut:
        """`values` has what the operators read. Of a tensor that is not kept, data movement needs only the shape."""
        graph = self.graph
        operators = [graph.operators[position] for position in positions]
        results = [index for operator in operators for index in operator.outputs]
        reads = Counter(index for operator in operators for index in operator.inputs)
        sources, parameters = sorted(reads.keys() - {ABSENT, *results}), set(parameter_reads(operators))
        numbers = {old: new for new, old in enumerate(sorted((*sources, *results)))}
        fed = [index for index in graph.inputs if index in sources]
        fed += (index for index in sources if index not in graph.inputs and graph.tensors[index].data is None)
        kept = {i for i in sources if is_kept(i) or (i in parameters and graph.tensors[i].data is not None)}
        private = set(sources) - parameters if computes(operator.name for operator in operators) else set()
        # The outputs are what the rest of the graph uses, or else everything.
        outputs = [index for index in graph.outputs if index in results]
        outputs += (index for index in results if self.reads[index] > reads[index] and index not in outputs)
        names: dict[str, str] = {"": ""}
        wired = tuple(operator._replace(intermediates=()) for operator in operators)
        part = Graph((), wired, tuple(fed), tuple(outputs or results))
        return Cut(
            with_tensors(part, [_anonymous(graph.tensors[index], names) for index in numbers], numbers),
            {numbers[index]: values[index].shape for index in sources},
            {numbers[index]: values[index] for index in sources if index in kept or index in private},
            frozenset(numbers[index] for index in private),
            self.encoding,
        )


def _anonymous(tensor: Tensor, names: dict[str, str]) -> Tensor:
    """Names that were empty, or alike, still are."""
    return tensor._replace(name=names.setdefault(tensor.name, f"tensor_{len(names)}"), data=None)
