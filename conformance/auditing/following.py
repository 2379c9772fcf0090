"""Following one feed through a real graph, to the values that reach each of its operators that is in scope."""

from ...model import Graph, ModelError, Operator
from ...model.graph import ABSENT
from ...model.wiring import check_tensor
from ...oracle.evaluation import lift
from ...oracle.registry import MOVEMENT, SPECS
from ...oracle.ruling import Ruling, examine
from ...oracle.vocabulary import RULES
from ...strategies.values import plain
from .fed_parameters import with_fed_parameters
from .feeds import Feed
from .observing import Unobserved


def steering_tensors(graph: Graph) -> set[int]:
    """Those whose values count: the parameters, and what operators in scope compute them from."""
    found: set[int] = set()
    for operator in reversed(graph.operators):
        if operator.name in MOVEMENT:
            steers, spec = not found.isdisjoint(operator.outputs), SPECS[operator.name]
            found.update(i for at, i in enumerate(operator.inputs) if steers or spec.input(at).role == "parameter")
    return found - {ABSENT}


def unknown_until_run(graph: Graph) -> list[int]:
    """What operators in scope read from other ones, if its value counts or its shape is open."""
    inside = [operator for operator in graph.operators if operator.name in MOVEMENT]
    others = {index for operator in graph.operators if operator.name not in MOVEMENT for index in operator.outputs}
    read, steering = {index for operator in inside for index in operator.inputs}, steering_tensors(graph)
    return sorted(index for index in read & others if index in steering or _is_open(graph, index))


def _is_open(graph: Graph, index: int) -> bool:
    return graph.tensors[index].any_rank or -1 in (graph.tensors[index].signature or ())


class Course:
    """`known` has the feed, and what a run of the whole model showed. `excuse` says why that may be too little.

    Parameters among `free` are chosen anew, as the feed of this `number` has them.
    """

    def __init__(self, graph: Graph, known: Feed, excuse: str, free: set[int], number: int) -> None:
        self.graph, self.excuse, self.free, self.number = graph, excuse, set(free), number
        self.values = dict(known)
        self.made_up: set[int] = set()  # the values that stand in for unknown ones
        self.guessed: set[int] = set()  # and of those, the ones whose shape is unknown too
        self.rulings: dict[int, Ruling] = {}  # by the operator's position
        self.faults: dict[int, str] = {}  # why the others have none
        for position, operator in enumerate(graph.operators):
            if operator.name in MOVEMENT:
                try:
                    self.rulings[position] = self._apply(operator)
                except (ModelError, Unobserved) as error:
                    self.faults[position] = str(error)

    def _apply(self, operator: Operator) -> Ruling:
        spec, inputs = SPECS[operator.name], [index for index in operator.inputs if index != ABSENT]
        for index in sorted({*inputs, *operator.outputs}):
            check_tensor(self.graph.tensors[index], index)
        for place, index in enumerate(inputs):
            self._provide(index)
            if spec.input(place).role == "parameter" and index in self.made_up:
                raise Unobserved(f"its {spec.input(place).name} is computed at run time, and {self.excuse}")
        call = lift(self.graph, operator, self.values)
        fed = [i for i in spec.indices(call, "parameter") if inputs[i] in self.free and inputs.count(inputs[i]) == 1]
        ruling = examine(with_fed_parameters(call, fed, self.number) if fed else call)
        self._check(ruling, inputs)
        self.free.difference_update(inputs)  # a later operator must get the same values
        self.values.update((inputs[i], ruling.call.operands[i].value) for i in fed)
        self.values.update(zip(operator.outputs, ruling.values(), strict=True))
        for marked in (self.made_up, self.guessed):
            marked.update(() if marked.isdisjoint(inputs) else operator.outputs)
        return ruling

    def _provide(self, index: int) -> None:
        tensor = self.graph.tensors[index]
        if index not in self.values:
            self.values[index] = plain(tensor.dtype, tensor.shape) if tensor.data is None else tensor.array()
            self.made_up.update([index] if tensor.data is None else ())
            self.guessed.update([index] if _is_open(self.graph, index) else ())

    def _check(self, ruling: Ruling, inputs: list[int]) -> None:
        if ruling.status == "unspecified":
            raise Unobserved(f"its result is unspecified ({ruling.rule}): {RULES[ruling.rule].text}")
        if ruling.status == "valid":
            return
        if not self.guessed.isdisjoint(inputs):
            raise Unobserved(f"the shape of its input is known only at run time, and {self.excuse}")
        breach = f"({ruling.rule}): {ruling.notes.breaches[ruling.rule]}"
        parameters = (ruling.call.operands[i] for i in SPECS[ruling.call.op].indices(ruling.call, "parameter"))
        if any(_is_open(self.graph, index) for index in inputs) or not all(each.constant for each in parameters):
            raise Unobserved(f"no input that was tried suits it {breach}; give one that does with --input")
        raise Unobserved(f"it is invalid {breach}")
