"""How the operators of a real graph depend on each other, and a graph of only some of them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from ...model import Graph, Model, Operator, Tensor
from ...model.dtypes import NUMPY_TYPES
from ...model.graph import ABSENT
from ...model.wiring import with_tensors
from ...oracle.registry import SPECS

_DECODERS = ("DEQUANTIZE", "DENSIFY")


class Wiring:
    def __init__(self, graph: Graph, given: Collection[int] = ()) -> None:
        """`given` are the tensors that hold the user's own inputs."""
        self.graph = graph
        self.reads = Counter(index for operator in graph.operators for index in operator.inputs)
        self.writers = {index: at for at, operator in enumerate(graph.operators) for index in operator.outputs}
        self.decoders: set[int] = set()  # the operators that only unpack weights for others
        self.secret = set(given)  # the tensors that tell something of the user's inputs, sizes aside
        for position, operator in enumerate(graph.operators):
            is_read = all(self.reads[index] and index not in graph.outputs for index in operator.outputs)
            if operator.name in _DECODERS and is_read and all(map(self.is_constant, operator.inputs)):
                self.decoders.add(position)
            reads_secret = not self.secret.isdisjoint(operator.inputs) or (given and operator.name == "READ_VARIABLE")
            if operator.name != "SHAPE" and reads_secret:
                self.secret.update(operator.outputs)

    def is_constant(self, index: int) -> bool:
        return self.graph.tensors[index].data is not None or self.writers.get(index) in self.decoders

    def is_passable(self, index: int) -> bool:
        """Whether it can be an input or an output, which a variable's handle or a string cannot."""
        return self.graph.tensors[index].dtype in NUMPY_TYPES

    def stands_alone(self, operator: Operator) -> bool:
        """Whether it has results, and needs nothing but tensors that can be fed."""
        linked = (index for index in (*operator.inputs, *operator.outputs) if index in self.writers)
        return bool(operator.outputs) and all(map(self.is_passable, linked))

    def with_decoders(self, positions: Iterable[int]) -> list[int]:
        return self._with_writers(positions, lambda index: self.writers[index] in self.decoders)

    def with_variables(self, positions: Sequence[int]) -> list[int]:
        """With the operators that give these their handles, and those that set variables up."""
        found = self._with_writers(positions, lambda index: not self.is_passable(index))
        operators = self.graph.operators
        if all(self.stands_alone(operators[position]) for position in found):
            return found
        return sorted({*found, *(at for at, operator in enumerate(operators) if operator.name == "CALL_ONCE")})

    def _with_writers(self, positions: Iterable[int], is_needed: Callable[[int], bool]) -> list[int]:
        found, pending = set[int](), list(positions)
        while pending:
            found.add(position := pending.pop())
            written = (index for index in self.graph.operators[position].inputs if index in self.writers)
            pending += {self.writers[index] for index in written if is_needed(index)} - found
        return sorted(found)

    def cut(self, positions: Sequence[int], *, shows_all: bool) -> tuple[Graph, dict[int, int]]:
        """A graph of these operators, without names; and the new number of each of its tensors.

        With `shows_all`, its outputs are what the rest of the model uses. Otherwise they are what it does not read
        itself, in the order of its operators, so that its other tensors live no longer than in the model.
        """
        graph, operators = self.graph, tuple(self.graph.operators[position] for position in positions)
        reads = Counter(index for operator in operators for index in operator.inputs)
        results = dict.fromkeys(index for operator in operators for index in operator.outputs)
        sources = sorted(reads.keys() - {ABSENT, *results})
        fed = [index for index in graph.inputs if reads[index]]
        fed += (index for index in sources if index in self.writers and not self.is_constant(index))
        if shows_all:
            outputs = [index for index in graph.outputs if index in results]
            outputs += (index for index in results if self.reads[index] > reads[index] and index not in outputs)
        else:
            outputs = [index for index in results if index in graph.outputs or not reads[index]]
        inner = (index for operator in operators for index in operator.intermediates)
        numbers = {old: new for new, old in enumerate(sorted({*sources, *results, *inner}))}
        part = Graph((), operators, tuple(fed), tuple(filter(self.is_passable, outputs or results)))
        return with_tensors(part, nameless(graph.tensors[index] for index in numbers), numbers), numbers


def nameless(tensors: Iterable[Tensor]) -> list[Tensor]:
    """Names that were empty, or alike, still are."""
    names = {"": ""}
    return [tensor._replace(name=names.setdefault(tensor.name, f"tensor_{len(names)}")) for tensor in tensors]


def calls_graphs(option: str) -> bool:
    return "subgraph" in option or option == "called_computations"


def reached(model: Model, operators: Iterable[Operator]) -> list[int]:
    """The subgraphs that these operators call, directly or not."""
    found, pending = dict[int, None](), list(operators)
    while pending:
        named = (value for name, value in pending.pop().options.items() if calls_graphs(name) and value)
        for number in (each for value in named for each in (value if isinstance(value, tuple) else [value])):
            if 0 < number < len(model.graphs) and number not in found:
                found[number] = None
                pending += model.graphs[number].operators
    return sorted(found)


def parameter_sources(graph: Graph) -> set[int]:
    """The tensors whose values count even for moving data: the parameters, and what they are computed from."""
    found: set[int] = set()
    for operator in reversed(graph.operators):
        if spec := SPECS.get(operator.name):
            is_source = operator.name != "SHAPE" and not found.isdisjoint(operator.outputs)
            found.update(i for at, i in enumerate(operator.inputs) if is_source or spec.input(at).decides)
    return found - {ABSENT}
