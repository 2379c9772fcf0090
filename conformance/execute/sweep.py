"""A batch of a sweep: a stretch of a box, run many operators to a model.

A model that fails is split until every case in it has its own outcome. A failure that needs several cases counts too.
"""

from collections import Counter
from contextlib import suppress
from itertools import islice

from ...model import Array, Case, Graph, Operator, Tensor
from ...oracle.call_verdict import CallVerdict, examine
from ...oracle.registry import SPECS
from ...strategies.draft import Draft
from ...strategies.forms.transforms import in_forms
from ...strategies.registry import RECIPES
from ...strategies.restriction import Restriction
from .assessment import PASSED, Judged, Result
from .batch import Batch, BatchResult, Execution, row_of
from .comparison import difference
from .interrupts import interruptible
from .outcome import message_lines
from .rows import Address, CaseList, Given, Row
from .subject import Subject

_OPERATORS = 128  # in one model


class _Point:
    __slots__ = ("bounds", "call_verdict", "expected", "features", "number")

    def __init__(self, number: int, call_verdict: CallVerdict) -> None:
        self.number, self.call_verdict = number, call_verdict
        self.expected, self.features = call_verdict.values(), frozenset(call_verdict.features)
        self.bounds = call_verdict.bounds() if SPECS[call_verdict.call.op].types else ()

    def is_wrong(self, received: list[Array]) -> bool:
        return difference(self.expected, received, bounds=self.bounds) is not None


def sweep_batch(batch: Batch) -> BatchResult:
    cases, execution = batch.cases, Execution(batch)
    assert cases is not None
    box, restriction, result = RECIPES[cases.op].boxes[cases.seed], cases.selection.restriction, execution.result
    call_verdicts = (
        (number, examine(call)) for number in batch.numbers for call in box.calls(range(number, number + 1))
    )
    points = (_Point(number, call_verdict) for number, call_verdict in call_verdicts if call_verdict.status == "valid")
    if restriction:
        points = (point for point in points if _is_allowed(point, restriction))
    sweepers = [_Sweeper(subject, cases) for subject in execution.subjects]
    with suppress(KeyboardInterrupt), interruptible():
        while chunk := list(islice(points, _OPERATORS)):
            for sweeper in sweepers:
                sweeper.run(chunk)
            result.cases += len(chunk)
        execution.stop_drivers()
        result.complete = True
    for own, sweeper in zip(result.backends, sweepers, strict=True):
        own.rows = [row._replace(cases=sweeper.counts[key]) for key, row in sweeper.rows.items()] + sweeper.joint
    return result


def _is_allowed(point: _Point, restriction: Restriction) -> bool:
    """The call's features are checked first, since those of its model take longer to find."""
    return restriction.excluded.isdisjoint(point.features) and restriction.allows_case(_model([point]))


class _Sweeper:
    def __init__(self, subject: Subject, cases: CaseList) -> None:
        self.subject, self.cases, self.restriction = subject, cases, cases.selection.restriction
        self.size = _OPERATORS  # it falls for a backend that keeps rejecting models with many operators
        self.run_alone: set[frozenset[str]] = set()  # the features of cases that gave no answer
        self.hung: dict[frozenset[str], Result] = {}
        self.rows: dict[object, Row] = {}  # one for the cases with the same features and outcome
        self.counts = Counter[object]()
        self.joint: list[Row] = []  # of models whose cases pass alone

    def add(self, point: _Point, result: Result) -> None:
        kind, message, signal, place = result.outcome
        key = point.features, kind, message and message_lines(message), signal, place
        self.counts[key] += 1
        if key not in self.rows:
            draft, format = Draft((point.call_verdict.call,)), self.subject.sandbox.info.format
            self.rows[key] = row_of(Address(self.cases, point.number), draft, result, format)

    def run(self, points: list[_Point]) -> None:
        self.alone([point for point in points if point.features in self.run_alone])
        rest = [point for point in points if point.features not in self.run_alone]
        while rest:
            some, rest = rest[: self.size], rest[self.size :]
            self.together(some)

    def together(self, points: list[_Point]) -> bool:
        """Whether every case passes alone."""
        if len(points) == 1:
            return self.alone(points)
        wrong, refused = self.wrong_in(points)
        if wrong is None:
            halves = points[: len(points) // 2], points[len(points) // 2 :]
            each_passes = all([self.together(half) for half in halves])  # noqa: C419 (both halves must run)
            self.size = min(self.size, len(halves[1])) if each_passes else self.size
            if each_passes and not refused:  # a runtime may reject a large model, but not crash on it
                self.add_joint_failure(points)
            return each_passes
        for point in points:
            if point not in wrong:
                self.add(point, PASSED)
        failing = [point for point in wrong if not self.alone([point])]
        if len(failing) < len(wrong):
            self.add_joint_failure([point for point in points if point not in failing])
        return not failing

    def wrong_in(self, points: list[_Point]) -> tuple[list[_Point] | None, bool]:
        """The cases that get a wrong answer side by side, or None if there is none; and whether it was rejected."""
        case = _model(points)
        if not self.restriction.allows_case(case):  # as when cases may not share a tensor
            return None, True
        (answer,) = self.subject.ask([case])
        if answer.status != "ran" or len(answer.outputs[0]) != len(case.graph.outputs):
            return None, answer.status in ("refused", "unsupported")
        outputs = iter(answer.outputs[0])
        return [each for each in points if each.is_wrong([next(outputs) for _ in each.expected])], False

    def alone(self, points: list[_Point]) -> bool:
        """Whether they all pass."""
        passed = True
        for point in points:
            result = self.hung.get(point.features) or self.result_of(point)  # waiting out each hang would take hours
            if result.outcome.kind == "hang":
                self.hung[point.features] = result
            if not result.answered:
                self.run_alone.add(point.features)
            self.add(point, result)
            passed &= result.is_right
        return passed

    def result_of(self, point: _Point) -> Result:
        (answer,) = self.subject.ask([_model([point])])
        if answer.status == "ran" and not point.is_wrong(answer.outputs[0]):
            return PASSED
        return self.subject.assess(Draft((point.call_verdict.call,)), answer)

    def add_joint_failure(self, points: list[_Point]) -> None:
        """Cases that pass alone failed side by side. If they do so again, their model is one more case."""

        def fails(some: list[_Point]) -> bool:
            wrong, refused = self.wrong_in(some) if len(some) > 1 else ([], False)
            return wrong != [] and not refused

        if not fails(points):
            return
        while half := next(filter(fails, (points[: len(points) // 2], points[len(points) // 2 :])), None):
            points = half
        trial = Judged.of(_model(points))
        self.joint.append(row_of(Given("", trial.case), trial, self.subject.run([trial])[0]))


def _model(points: list[_Point]) -> Case:
    """The cases side by side in one graph. Those that have an operand in common share its tensor."""
    tensors: list[Tensor] = []
    operators, indices, feed = [], dict[int, int](), dict[int, Array]()
    for point in points:
        call, inputs = point.call_verdict.call, []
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
        tensors += point.call_verdict.tensors()
        operators.append(Operator(call.op, tuple(inputs), tuple(range(first, len(tensors))), call.options))
    outputs = tuple(index for operator in operators for index in operator.outputs)
    graph = Graph(tuple(tensors), tuple(operators), tuple(feed), outputs)
    return in_forms(Case(graph, (tuple(feed.values()),)))
