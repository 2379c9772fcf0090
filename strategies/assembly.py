"""Turning a draft's calls and links into a graph and its feeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ..model import Array, Case, Graph, Operator, Tensor
from ..model.graph import ABSENT, Options, Shape
from ..oracle.call import Call
from ..oracle.call_verdict import CallVerdict
from ..oracle.forms import lists_missing_bias
from ..oracle.registry import SPECS
from .arithmetic.numbers import backwards
from .values import other_values, plain


class Port(NamedTuple):
    """An operand or an output of one of the calls."""

    call: int
    side: Literal["operand", "output"]
    position: int


class Assembly:
    """`first` and `second` hold the call verdicts of the two invocations. `second` may be None, or `first`."""

    def __init__(self, links: Mapping[Port, Port], first: list[CallVerdict], second: list[CallVerdict] | None) -> None:
        self.links, self.twice = links, second is not None
        self.feeding_parameters = calls_feeding_parameters([call_verdict.call for call_verdict in first], links)
        self.tensors: list[Tensor] = []
        self.indices: dict[Port, int] = {}
        self.feeds: dict[int, tuple[Array, Array]] = {}
        self.varied: dict[int, Callable[[Array], Array]] = {}  # gives an input's next value from its last
        self.operators = [self.operator(i, *pair) for i, pair in enumerate(zip(first, second or first, strict=True))]

    def operator(self, position: int, first: CallVerdict, second: CallVerdict) -> Operator:
        call = first.call
        inputs = tuple(self.operands(position, call, second.call))
        if lists_missing_bias(call.op) and len(inputs) == 2:
            inputs += (ABSENT,)
        declared = call.declared if call.declared is not None else first.tensors()
        if second is not first:
            declared = tuple(_with_open_sizes(a, b.shape) for a, b in zip(declared, second.tensors(), strict=True))
        outputs = tuple(self.add(Port(position, "output", i), tensor) for i, tensor in enumerate(declared))
        inner = tuple(range(len(self.tensors), len(self.tensors) + len(call.intermediates)))
        self.tensors += call.intermediates
        return Operator(call.op, inputs, outputs, _as_converted(call.options), intermediates=inner)

    def operands(self, position: int, first: Call, second: Call) -> Iterator[int]:
        spec, varies = SPECS[first.op], self.twice and position not in self.feeding_parameters
        vary = backwards if spec.types and spec.family != "variables" else other_values
        for i, (operand, later) in enumerate(zip(first.operands, second.operands, strict=True)):
            port = Port(position, "operand", i)
            if port in self.links:
                self.indices[port] = self.indices[self.links[port]]
            elif operand.absent:
                self.indices[port] = ABSENT
            elif operand.variable:
                self.add(port, Tensor(operand.dtype, operand.shape, operand.quantization, is_variable=True))
            elif operand.constant:
                self.add(port, Tensor.constant(operand.value, operand.quantization))
            else:
                tensor = Tensor(operand.dtype, operand.shape, operand.quantization)
                index = self.add(port, _with_open_sizes(tensor, later.shape))
                if varies and not spec.input(i).decides:
                    self.varied[index] = vary
                self.feeds[index] = operand.value, vary(later.value) if index in self.varied else later.value
            yield self.indices[port]

    def add(self, port: Port, tensor: Tensor) -> int:
        self.indices[port] = len(self.tensors)
        self.tensors.append(tensor)
        return self.indices[port]

    def case(self, exposed: Set[Port], further: int = 0) -> Case:
        read = {index for operator in self.operators for index in operator.inputs}
        outputs = tuple(
            index
            for port, index in self.indices.items()
            if port.side == "output" and (index not in read or port in exposed)
            if self.tensors[index].dtype != "resource"
        )
        graph = Graph(tuple(self.tensors), tuple(self.operators), tuple(self.feeds), outputs)
        feeds = [tuple(first for first, _ in self.feeds.values())]
        if self.twice:
            feeds.append(tuple(second for _, second in self.feeds.values()))
            for shift in range(1, 1 + further):
                feeds.append(tuple(map(partial(self.later, shift), self.feeds, feeds[-1])))
        return Case(graph, tuple(feeds))

    def later(self, shift: int, index: int, last: Array) -> Array:
        """An input of a further invocation."""
        return np.asarray(np.roll(self.varied[index](last), shift)) if index in self.varied else last


def calls_feeding_parameters(calls: Sequence[Call], links: Mapping[Port, Port]) -> set[int]:
    """The calls whose results become parameters. Other data would change a later call, or make it invalid."""
    found: set[int] = set()
    for operand, origin in sorted(links.items(), reverse=True):
        if operand.call in found or SPECS[calls[operand.call].op].input(operand.position).decides:
            found.add(origin.call)
    return found


def _as_converted(options: Options) -> Options:
    """The converter stores SQUEEZE's axes even where there are none."""
    return {"squeeze_dims": ()} if options.get("squeeze_dims", ()) is None else options


def _with_open_sizes(tensor: Tensor, other_shape: Shape) -> Tensor:
    if other_shape == tensor.shape:
        return tensor
    return tensor._replace(signature=tuple(a if a == b else -1 for a, b in zip(tensor.shape, other_shape, strict=True)))


def output_gradients(graph: Graph) -> tuple[Array, ...]:
    """Small whole numbers, so that their sums are exact in any order."""
    arrays, start = [], 0
    for index in graph.outputs:
        tensor = graph.tensors[index]
        arrays.append(plain("int8", tensor.shape, start).astype(tensor.dtype))
        start += tensor.size
    return tuple(arrays)
