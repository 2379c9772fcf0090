"""A unit of a sweep: a stretch of a box, run many operators to a model.

A model that fails is split until every case in it has its own verdict. A failure that needs several cases counts too.
"""

from collections import defaultdict
from itertools import islice

from ...model import Array, Case, Graph, Operator, Tensor
from ...oracle.registry import SPECS
from ...oracle.ruling import Ruling, examine
from ...strategies.draft import Draft
from ...strategies.forms.applying import in_forms
from ...strategies.registry import RECIPES
from ...strategies.restriction import Restriction
from ..attribution.bug import Bug
from ..attribution.symptoms import message_lines
from ..comparison import difference
from ..diagnosis.stored import settle_stored
from ..diagnosis.triage import Standing
from ..judging import Judged, Result
from .examiner import Examiner
from .units import Task, UnitRun

_OPERATORS = 128  # in one model
_TRACED = 2  # failures with the same features and symptom that are traced to one bug before the rest are taken on trust


class _Point:
    __slots__ = ("bounds", "expected", "features", "ruling")

    def __init__(self, ruling: Ruling) -> None:
        self.ruling, self.expected, self.features = ruling, ruling.values(), frozenset(ruling.features)
        self.bounds = ruling.bounds() if SPECS[ruling.call.op].types else ()

    def is_wrong(self, received: list[Array]) -> bool:
        return difference(self.expected, received, bounds=self.bounds) is not None


def sweep_unit(task: Task, examiners: list[Examiner], run: UnitRun) -> None:
    unit, restriction = task.unit, task.backends.restriction
    calls = RECIPES[unit.op].boxes[unit.number].calls(range(unit.start, unit.start + unit.size))
    points = (_Point(ruling) for ruling in map(examine, calls) if ruling.status == "valid")
    if restriction:
        points = (point for point in points if _is_allowed(point, restriction))
    sweepers = [_Sweeper(examiner, restriction) for examiner in examiners]
    while batch := list(islice(points, _OPERATORS)):
        for sweeper in sweepers:
            sweeper.run(batch)
        run.cases += len(batch)
    run.complete = True


def _is_allowed(point: _Point, restriction: Restriction) -> bool:
    """Its features are in hand; those of its model take longer."""
    return restriction.excluded.isdisjoint(point.features) and restriction.allows_case(_model([point]))


class _Sweeper:
    def __init__(self, examiner: Examiner, restriction: Restriction) -> None:
        self.restriction = restriction
        self.examiner, self.triage, self.subject = examiner, examiner.triage, examiner.subject
        self.triage.explore = False  # the box says which cases are run
        self.size = _OPERATORS  # it falls for a backend that keeps turning down models with many operators
        self.run_alone: set[frozenset[str]] = set()  # the features of cases that gave no answer
        # By features and symptom, what failures have been traced to.
        self.traced: dict[object, list[tuple[Standing, list[Bug]]]] = defaultdict(list)

    def run(self, points: list[_Point]) -> None:
        self.alone([point for point in points if point.features in self.run_alone])
        rest = [point for point in points if point.features not in self.run_alone]
        while rest:
            some, rest = rest[: self.size], rest[self.size :]
            self.together(some)
        self.examiner.result.valid_passed = any(self.examiner.result.counts[each] for each in ("passed", "compiled"))

    def together(self, points: list[_Point]) -> bool:
        """Whether every case passes alone."""
        if len(points) == 1:
            return self.alone(points)
        wrong, refused = self.wrong_in(points)
        if wrong is None:
            halves = points[: len(points) // 2], points[len(points) // 2 :]
            each_passes = all([self.together(half) for half in halves])  # noqa: C419 (both halves must run)
            self.size = min(self.size, len(halves[1])) if each_passes else self.size
            if each_passes and not refused:  # a runtime may turn a large model down, but not crash on it
                self.settle_joint_failure(points)
            return each_passes
        self.examiner.result.counts["passed"] += len(points) - len(wrong)
        failing = [point for point in wrong if not self.alone([point])]
        if len(failing) < len(wrong):
            self.settle_joint_failure([point for point in points if point not in failing])
        return not failing

    def wrong_in(self, points: list[_Point]) -> tuple[list[_Point] | None, bool]:
        """The cases that get a wrong answer side by side, or None if there is none; and whether it was turned down."""
        case = _model(points)
        if not self.restriction.allows_case(case):  # as when cases may not share a tensor
            return None, True
        (answer,) = self.subject.ask([case])
        if answer is None or answer.status != "ran" or len(answer.outputs[0]) != len(case.graph.outputs):
            return None, answer is not None and answer.status in ("refused", "unsupported")
        outputs = iter(answer.outputs[0])
        return [each for each in points if each.is_wrong([next(outputs) for _ in each.expected])], False

    def alone(self, points: list[_Point]) -> bool:
        """Whether they all pass."""
        passed = True
        for point in points:
            # Waiting out every case of a common hang would take hours.
            hangs = self.is_traced((point.features, "hang", frozenset()))
            answer = None if hangs else self.subject.ask([_model([point])])[0]
            if answer is None or answer.status != "ran":
                self.run_alone.add(point.features)
            elif not point.is_wrong(answer.outputs[0]):
                self.examiner.result.counts["passed"] += 1
                continue
            symptom = (answer.status, message_lines(answer.message)) if answer else ("hang", frozenset())
            draft, passed = Draft((point.ruling.call,)), False
            self.settle((point.features, *symptom), draft, self.subject.assess(draft, answer))
        return passed

    def settle_joint_failure(self, points: list[_Point]) -> None:
        """Cases that pass alone failed side by side. If they do so again, one of them counts as failed after all."""

        def fails(some: list[_Point]) -> bool:
            wrong, refused = self.wrong_in(some) if len(some) > 1 else ([], False)
            return wrong != [] and not refused

        if not fails(points):
            return
        while half := next(filter(fails, (points[: len(points) // 2], points[len(points) // 2 :])), None):
            points = half
        trial = Judged.of(_model(points))
        self.examiner.result.counts["passed"] -= 1
        (result,) = self.subject.run([trial])
        self.settle(result.outcome, trial, result)

    def is_traced(self, key: object) -> bool:
        traced = self.traced.get(key, [])
        return len(traced) >= _TRACED and traced[-1] == traced[-2] and traced[-1][0] not in ("passed", "unconfirmed")

    def settle(self, key: object, trial: Draft | Judged, result: Result) -> None:
        if not self.is_traced(key):
            if isinstance(trial, Draft):
                standing = self.examiner.settle(trial, result)
            else:
                standing = settle_stored(self.triage, trial, result)
            self.traced[key].append((standing, self.triage.blamed))
        standing, self.triage.blamed = self.traced[key][-1]
        self.examiner.count(standing)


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
    graph = Graph(tuple(tensors), tuple(operators), tuple(feed), outputs)
    return in_forms(Case(graph, (tuple(feed.values()),)))
