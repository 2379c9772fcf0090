"""A unit of a sweep: a stretch of a box, run many operators to a model.

A case counts as failed only when it fails alone, and a model that is refused or crashes is split until every
case in it has its own verdict.
"""

from itertools import islice

from ...model import Array, Case, Graph, Operator, Tensor
from ...oracle.ruling import Ruling, examine
from ...strategies.draft import Draft
from ...strategies.registry import RECIPES
from ..comparison import difference
from ..isolation import Answer
from ..judging import assess
from ..triage.ledger import Sighting
from ..triage.triage import Standing
from .examiner import Examiner
from .units import Outcome, Task

_OPERATORS = 128  # in one model
_PROOFS = 2  # failures with the same features that are traced to one cause before the rest are taken on trust


class _Point:
    __slots__ = ("expected", "features", "ruling")

    def __init__(self, ruling: Ruling) -> None:
        self.ruling, self.expected, self.features = ruling, ruling.values(), frozenset(ruling.notes.features)


def sweep_unit(task: Task, examiners: list[Examiner], outcome: Outcome) -> None:
    unit = task.unit
    calls = RECIPES[unit.op].boxes[unit.number].calls(range(unit.start, unit.start + unit.size))
    points = (_Point(ruling) for ruling in map(examine, calls) if ruling.status == "valid")
    sweepers = [_Sweeper(examiner) for examiner in examiners]
    while batch := list(islice(points, _OPERATORS)):
        for sweeper in sweepers:
            sweeper.run(batch)
        outcome.cases += len(batch)
    outcome.complete = True


class _Sweeper:
    def __init__(self, examiner: Examiner) -> None:
        self.examiner = examiner
        examiner.triage.explore = False  # the box says which cases are run
        self.subject, self.counts = examiner.subject, examiner.share.counts
        self.size = _OPERATORS  # it falls for a backend that keeps turning down models with many operators
        self.loners: set[frozenset[str]] = set()  # the features of cases that have brought down a model
        self.proofs: dict[tuple[frozenset[str], str], list[tuple[Standing, list[Sighting]]]] = {}

    def run(self, points: list[_Point]) -> None:
        self.alone([point for point in points if point.features in self.loners])
        rest = [point for point in points if point.features not in self.loners]
        while rest:
            some, rest = rest[: self.size], rest[self.size :]
            self.together(some)

    def together(self, points: list[_Point]) -> bool:
        """False if the model did not run, and one of its cases is to blame."""
        if len(points) == 1:
            return self.alone(points)
        case = _model(points)
        answer = self.subject.ask([case])[0]
        if answer is None or answer.status != "ran" or len(answer.outputs[0]) != len(case.graph.outputs):
            halves = points[: len(points) // 2], points[len(points) // 2 :]
            innocent = all([self.together(half) for half in halves])  # noqa: C419 (both halves must run)
            self.size = min(self.size, len(halves[1])) if innocent else self.size
            return innocent
        outputs, wrong = iter(answer.outputs[0]), []
        for point in points:
            if difference(point.expected, [next(outputs) for _ in point.expected]):
                wrong.append(point)
        self.counts["passed"] += len(points) - len(wrong)
        self.alone(wrong)
        return True

    def alone(self, points: list[_Point]) -> bool:
        ran = True
        for point in points:
            # Waiting out every case of a common hang would take hours.
            hangs = self.is_proven(point, "hang")
            answer = None if hangs else self.subject.ask([_model([point])])[0]
            if answer is None or answer.status != "ran":
                self.loners.add(point.features)
                self.examiner.share.excuse = self.examiner.share.excuse or (answer.message if answer else "")
                ran = False
            elif not difference(point.expected, answer.outputs[0]):
                self.counts["passed"] += 1
                continue
            self.counts[self.settle(point, answer)] += 1
        return ran

    def is_proven(self, point: _Point, status: str) -> bool:
        proofs = self.proofs.get((point.features, status), [])
        return len(proofs) >= _PROOFS and proofs[-1] == proofs[-2] and proofs[-1][0] != "passed"

    def settle(self, point: _Point, answer: Answer | None) -> Standing:
        status = answer.status if answer else "hang"
        proofs = self.proofs.setdefault((point.features, status), [])
        if self.is_proven(point, status):
            for sighting in proofs[-1][1]:
                sighting.hits += 1
        else:
            draft, triage = Draft((point.ruling.call,)), self.examiner.triage
            proofs.append((triage.settle(draft, assess(draft.verdict, answer)), triage.blamed))
        return proofs[-1][0]


def _model(points: list[_Point]) -> Case:
    """The cases side by side in one graph. Those that have an operand in common share its tensor."""
    tensors: list[Tensor] = []
    operators, indices, feed = [], dict[int, int](), dict[int, Array]()
    for point in points:
        call, inputs = point.ruling.call, []
        for operand in call.operands:
            if id(operand) not in indices:
                indices[id(operand)] = len(tensors)
                if operand.constant:
                    tensors.append(Tensor.constant(operand.value, operand.quantization))
                else:
                    feed[len(tensors)] = operand.value
                    tensors.append(Tensor(operand.dtype, operand.shape, operand.quantization))
            inputs.append(indices[id(operand)])
        first = len(tensors)
        tensors += point.ruling.tensors()
        operators.append(Operator(call.op, tuple(inputs), tuple(range(first, len(tensors))), call.options))
    outputs = tuple(index for operator in operators for index in operator.outputs)
    return Case(Graph(tuple(tensors), tuple(operators), tuple(feed), outputs), (tuple(feed.values()),))
