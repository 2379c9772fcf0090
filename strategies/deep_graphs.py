"""Graphs of up to 40 operators, for memory planners: long-lived tensors, shared constants, and a batch that changes.

Every tensor is a float32 matrix of small whole numbers, so each result is exact. No operator depends on the rows.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..model.graph import Array, Shape
from ..oracle.call import Operand
from ..oracle.registry import MOVEMENT, SPECS
from .arithmetic.numbers import numbers
from .chain_builder import ChainBuilder
from .draft import Draft
from .factory import OperandFactory, Scope
from .recipe import integers, make_call
from .source import Source

MAX_OPERATORS = 40
_WIDTHS = (2, 3, 4, 8, 17, 32)
_WIDEST = 80
_LARGEST = 2**14  # so that no sum rounds, whatever is fed in the next invocation


class _Graph:
    def __init__(self, source: Source, scope: Scope) -> None:
        self.source = source
        self.chain = ChainBuilder(OperandFactory(source, scope._replace(dtypes=("float32",), small=True)))
        self._start = source.below(1000)
        self.live = [Operand(self.numbers((source.integer(1, 3), source.pick(_WIDTHS))))]  # those that have the rows
        self.rows: list[Operand] = []  # constants of one row, and what was computed from those alone

    def numbers(self, shape: Shape) -> Array:
        self._start += 97
        return numbers("signed", "float32", shape, self._start, None)

    def earlier(self, width: int | None = None) -> Operand:
        """Any earlier tensor, so that some tensors live long."""
        return self.source.pick([x for x in self.live if width in (None, x.shape[1])])

    def row(self, width: int) -> Operand:
        alike = [x for x in self.rows if x.shape == (width,)]
        if not (alike and self.source.chance(70)):
            self.rows.append(Operand(self.numbers((width,)), constant=True))
            return self.rows[-1]
        return self.source.pick(alike)

    def extend(self, op: str) -> None:
        x = self.live[-1] if self.source.chance(65) else self.earlier()
        operands, options = _STEPS[op](self, x)
        self.chain.add(make_call(op, *operands, **options))
        for y in self.chain.newest:
            if y.shape[-1] <= _WIDEST and abs(y.value).max() < _LARGEST:
                (self.live if y.rank == 2 else self.rows).append(y)


Step = tuple[tuple[Operand, ...], dict[str, Any]]  # the operands and the options


def _pair(graph: _Graph, x: Operand) -> Step:
    kind, width = graph.source.in_proportion({"earlier": 6, "row": 3, "row twice": 1}), x.shape[1]
    if kind == "row twice":
        return (graph.row(width),) * 2, {}
    return (x, graph.row(width) if kind == "row" else graph.earlier(width)), {}


def _dense(graph: _Graph, x: Operand) -> Step:
    units = graph.source.pick(_WIDTHS)
    weights = np.trunc(graph.numbers((units, x.shape[1])) / 7)  # mostly 0, and otherwise 1 or -1
    return (x, Operand(weights, True), Operand(graph.numbers((units,)), True)), {}


def _slice(graph: _Graph, x: Operand) -> Step:
    first = graph.source.below(x.shape[1])
    return (x, integers([0, first]), integers([-1, graph.source.integer(1, x.shape[1] - first)])), {}


def _split(_graph: _Graph, x: Operand) -> Step:
    return (integers(1), x), {"num_splits": next((parts for parts in (2, 3) if x.shape[1] % parts == 0), 1)}


_STEPS: dict[str, Callable[[_Graph, Operand], Step]] = {
    **dict.fromkeys(("ADD", "SUB", "MAXIMUM", "MINIMUM"), _pair),
    **dict.fromkeys(("NEG", "ABS", "RELU"), lambda _, x: ((x,), {})),
    "FULLY_CONNECTED": _dense,
    "CONCATENATION": lambda graph, x: ((x, graph.earlier()), {"axis": 1}),
    "PAD": lambda graph, x: ((x, integers([[0, 0], [graph.source.below(3), graph.source.integer(1, 9)]])), {}),
    "SLICE": _slice,
    "SPLIT": _split,
    "RESHAPE": lambda _, x: ((x, integers([-1, x.shape[1]])), {"new_shape": None}),
}


def has_deep_graphs(op: str, scope: Scope) -> bool:
    return op in _STEPS and "float32" in scope.dtypes


def draw_deep_graph(source: Source, op: str, ops: Sequence[str], scope: Scope) -> Draft:
    """A graph of `op` and only a few other operators, so that a runtime which lacks one still runs most graphs."""
    allowed = ops if SPECS[op].types else [other for other in ops if other in MOVEMENT]  # as in any other chain
    partners = source.shuffled(other for other in _STEPS if other in allowed and other != op)
    chosen, graph = [op, *partners[: source.integer(2, 6)]], _Graph(source, scope)
    graph.extend(op)
    for _ in range(source.integer(8, MAX_OPERATORS) - 1):
        graph.extend(source.pick(chosen))
    draft = graph.chain.draft()
    resized = draft.with_repeat("resized")
    return resized if source.chance(50) and resized.is_sound else draft.with_repeat("new-data")
