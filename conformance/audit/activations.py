"""Following one feed through a real graph, to the values that reach each of its operators that is in scope.

Those are the values that the rules give, so no layer inherits the errors of an earlier one.
"""

from collections.abc import Collection, Iterable

from ...model import Graph, ModelError, Operator
from ...model.dtypes import TYPES
from ...model.graph import ABSENT
from ...model.wiring import check_tensor
from ...oracle.bounds import tells_little
from ...oracle.call_verdict import CallVerdict, examine
from ...oracle.evaluation import lift
from ...oracle.registry import SPECS
from ...oracle.survey import survey
from ...oracle.vocabulary import RULES
from .fed_parameters import with_fed_parameters
from .feeds import Feed, made_up
from .observe import Unobserved


def computes(ops: Iterable[str]) -> bool:
    return any(SPECS[op].types for op in ops)


def parameter_sources(graph: Graph, ops: Collection[str]) -> set[int]:
    """Those whose values count even for moving data: the parameters, and what `ops` compute them from."""
    found: set[int] = set()
    for operator in reversed(graph.operators):
        if operator.name in ops:
            is_source, spec = operator.name != "SHAPE" and not found.isdisjoint(operator.outputs), SPECS[operator.name]
            found.update(i for at, i in enumerate(operator.inputs) if is_source or spec.input(at).role == "parameter")
    return found - {ABSENT}


def unknown_until_run(graph: Graph, ops: Collection[str]) -> list[int]:
    """What `ops` read from operators that the rules give no result for, if its value counts or its shape is open."""
    is_followed = [operator.name in ops for operator in graph.operators]
    if counts_all := computes(ops):
        is_followed = [static_verdict.status not in ("out of scope", "unspecified") for static_verdict in survey(graph)]
    pairs = list(zip(graph.operators, is_followed, strict=True))
    read = {index for operator, inside in pairs if inside for index in operator.inputs}
    others = {index for operator, inside in pairs if not inside for index in operator.outputs}
    sources = parameter_sources(graph, ops)
    wanted = (index for index in read & others if counts_all or index in sources or _is_open(graph, index))
    return sorted(index for index in wanted if graph.tensors[index].dtype in TYPES)


def _is_open(graph: Graph, index: int) -> bool:
    return graph.tensors[index].any_rank or -1 in (graph.tensors[index].signature or ())


class Evaluation:
    """One feed's way through a graph, an operator at a time.

    `known` has the feed, and what a run of the whole model showed. `why_unknown` says why that may be too little.
    Parameters among `free` are chosen anew, as the feed of this `number` has them.
    """

    def __init__(self, graph: Graph, known: Feed, why_unknown: str, free: set[int], number: int, rough: bool) -> None:
        self.graph, self.why_unknown, self.free, self.number, self.rough = graph, why_unknown, set(free), number, rough
        self.values = dict(known)
        self.made_up: set[int] = set()  # the values that stand in for unknown ones
        self.guessed: set[int] = set()  # and of those, the ones whose shape is unknown too
        self.faults: dict[int, str] = {}  # by position, why an operator has no result

    def step(self, position: int) -> None:
        try:
            self._apply(self.graph.operators[position])
        except (ModelError, Unobserved) as error:
            self.faults[position] = str(error)

    def forget(self, indices: Iterable[int]) -> None:
        for index in indices:
            self.values.pop(index, None)

    def _apply(self, operator: Operator) -> None:
        spec, inputs = SPECS[operator.name], [index for index in operator.inputs if index != ABSENT]
        for index in sorted({*inputs, *operator.outputs}):
            check_tensor(self.graph.tensors[index], index)
        for place, index in enumerate(inputs):
            self._provide(index)
            if spec.input(place).role == "parameter" and index in self.made_up:
                raise Unobserved(f"its {spec.input(place).name} is computed at run time, and {self.why_unknown}")
        call = lift(self.graph, operator, self.values)
        fed = [i for i in spec.indices(call, "parameter") if inputs[i] in self.free and inputs.count(inputs[i]) == 1]
        call_verdict = examine(with_fed_parameters(call, fed, self.number) if fed else call)
        self._check(call_verdict, inputs)
        self.free.difference_update(inputs)  # a later operator must get the same values
        self.values.update((inputs[i], call_verdict.call.operands[i].value) for i in fed)
        self.values.update(zip(operator.outputs, call_verdict.values(), strict=True))
        for marked in (self.guessed,) if operator.name == "SHAPE" else (self.made_up, self.guessed):
            marked.update(() if marked.isdisjoint(inputs) else operator.outputs)
        self.made_up.update(self.guessed.intersection(operator.outputs))

    def _provide(self, index: int) -> None:
        tensor = self.graph.tensors[index]
        if index not in self.values:
            self.values[index] = made_up(tensor, tensor.shape, 0, self.rough) if tensor.data is None else tensor.array()
            self.made_up.update([index] if tensor.data is None else ())
            self.guessed.update([index] if _is_open(self.graph, index) else ())

    def _check(self, call_verdict: CallVerdict, inputs: list[int]) -> None:
        if call_verdict.status == "unspecified":
            raise Unobserved(f"its result is unspecified ({call_verdict.rule}): {RULES[call_verdict.rule].text}")
        if call_verdict.status == "valid" and any(map(tells_little, call_verdict.bounds())):
            raise Unobserved("on the values that reach it, nearly any result would pass; give others with --input")
        if call_verdict.status == "valid":
            return
        if not self.guessed.isdisjoint(inputs):
            raise Unobserved(f"the shape of its input is known only at run time, and {self.why_unknown}")
        breach = f"({call_verdict.rule}): {call_verdict.notes.breaches[call_verdict.rule]}"
        parameters = (
            call_verdict.call.operands[i] for i in SPECS[call_verdict.call.op].indices(call_verdict.call, "parameter")
        )
        if any(_is_open(self.graph, index) for index in inputs) or not all(each.constant for each in parameters):
            raise Unobserved(f"no input that was tried suits it {breach}; give one that does with --input")
        raise Unobserved(f"it is invalid {breach}")
