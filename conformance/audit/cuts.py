"""Cutting operators out of a real graph, as a model of their own.

It keeps their declarations, their wiring and the file's encoding, but none of the model's names. Operators that only
move data get made-up data too. Those that compute keep their weights, and the values that reach them.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from math import prod
from typing import cast

import numpy as np

from ...model import Array, Case, Graph
from ...model.dtypes import TYPES, to_bytes
from ...model.encoding import Encoding
from ...model.flatbuffer import Repeating, pieces_of
from ...model.graph import Shape
from ...model.reader import read_in_place
from ...model.writer import encode
from ...oracle.call_verdict import CallVerdict
from ...oracle.forms import parameter_reads
from ...oracle.registry import SPECS
from ...strategies.values import other_values
from .feeds import made_up, stand_in
from .resources import LARGE_BYTES
from .wiring import Wiring, parameter_sources

_PERIOD = 2**22 - 3  # a prime; the values of a larger constant repeat


@dataclass(frozen=True, eq=False)
class Cut:
    """A part on one feed, before anything large is made for it."""

    graph: Graph  # its constants have no data yet
    shapes: dict[int, Shape]  # of the tensors that it reads from outside
    real: dict[int, Array]  # the values of those that keep them
    private: frozenset[int]  # those of the real ones that are weights, activations or the user's inputs
    encoding: Collection[Encoding]
    call_verdict: CallVerdict | None = None  # of one operator that computes, so that its result is worked out once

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
        return sum(TYPES[self.graph.tensors[i].dtype].bytes_for(prod(self.shapes[i])) for i in constants)

    def without_own_values(self) -> "Cut":
        others = {i: stand_in(self.graph.tensors[i], self.real[i], 1009 * i) for i in self.private}
        return replace(self, real=self.real | others, private=frozenset(), call_verdict=None)

    def case(self, *later: "Cut") -> Case:
        """`later` are cuts of the same graph and constants, which give further invocations."""
        tensors = list(self.graph.tensors)
        for index in self.shapes.keys() - self.graph.inputs:
            tensors[index] = tensors[index]._replace(data=self._constant(index))
        graph = self.graph._replace(tensors=tuple(tensors))
        feeds = [tuple(map(cut._value, graph.inputs)) for cut in (self, *later)]
        # Other data shows what the first invocation left behind. A model of open sizes gets other feeds instead.
        if self.real.keys() < self.shapes.keys() and not any(tensor.is_dynamic for tensor in tensors):
            pairs = zip(graph.inputs, feeds[0], strict=True)
            feeds.append(tuple(value if index in self.real else other_values(value) for index, value in pairs))
        format = Case(graph, ()).formats[0]
        file = encode(graph, format, self.encoding)
        if self.constant_bytes >= LARGE_BYTES:  # so that they are held once, in the file
            graph = read_in_place(file).graphs[0]
        return Case(graph, tuple(feeds), files={format: file})

    def _constant(self, index: int) -> bytes:
        size = prod(self.shapes[index])
        if index in self.real or size <= _PERIOD:
            return to_bytes(self._value(index))
        period = replace(self, shapes=self.shapes | {index: (_PERIOD,)})._value(index)
        data = Repeating(to_bytes(period), TYPES[self.graph.tensors[index].dtype].bytes_for(size))
        return cast(bytes, data) if self.constant_bytes >= LARGE_BYTES else b"".join(pieces_of(data))

    def _value(self, index: int) -> Array:
        if index in self.real:
            return self.real[index]
        start = sum(prod(shape) for other, shape in self.shapes.items() if other < index and other not in self.real)
        return made_up(self.graph.tensors[index], self.shapes[index], start, rough=computes(self.graph))


def cut_out(
    wiring: Wiring, positions: Sequence[int], values: Mapping[int, Array], encoding: Collection[Encoding]
) -> Cut:
    """`values` has what the operators read. Of its data, an operator that only moves it needs just the shape."""
    graph, numbers = wiring.cut(positions, shows_all=True)
    results = {index for operator in graph.operators for index in operator.outputs}
    sources = {new: values[old] for old, new in numbers.items() if new not in results and old in values}
    parameters = set(parameter_reads(graph.operators))
    parameters.update(i for op in graph.operators for at, i in enumerate(op.inputs) if SPECS[op.name].input(at).decides)
    kept = sources.keys() & (parameters | parameter_sources(graph))
    private = {numbers[index] for index in numbers if index in wiring.secret} & kept
    private |= sources.keys() - parameters if computes(graph) else set()
    return Cut(
        graph._replace(tensors=tuple(tensor._replace(data=None) for tensor in graph.tensors)),
        {index: value.shape for index, value in sources.items()},
        {index: value for index, value in sources.items() if index in kept or index in private},
        frozenset(private),
        encoding,
    )


def computes(graph: Graph) -> bool:
    return any(SPECS[operator.name].types for operator in graph.operators)
