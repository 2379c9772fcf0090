"""A backend's answer, judged against the oracle's verdict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import ceil
from time import perf_counter, time
from typing import Literal, NamedTuple, Protocol

from ..model import Array, Case, Graph
from ..oracle import Bounds, Verdict, judge
from ..oracle.bounds import share_used
from .backends.sanitizers import is_report, tells_of_corruption
from .comparison import difference
from .isolation import Answer, Request, Sandbox
from .open_shapes import through_a_function, through_raw_files, with_open_shapes
from .results import Kind

_OUT_OF_MEMORY = "used more than"
_HASTY_PATIENCE = 5  # times the short limit


@dataclass(frozen=True, eq=False)
class Result:
    outcome: Kind | Literal["passed", "unsupported"]
    summary: str = ""
    message: str = ""
    received: list[list[Array]] = field(default_factory=list)
    declined: bool = False  # it passed by refusing what lies beyond TFLite, which shows nothing about the kernel
    bound_used: float | None = None  # of a right answer that had room for an error: its largest share of that
    uncompared: bool = False  # it passed, and the backend of --bit-exact-with gave no bits to hold it to

    @property
    def kind(self) -> Kind | None:
        """The kind of failure, if it is one."""
        return None if self.outcome == "passed" or self.outcome == "unsupported" else self.outcome

    @property
    def turned_down(self) -> bool:
        return self.outcome in ("refused", "unsupported")

    @property
    def answered(self) -> bool:
        """Whether a valid model ran, rightly or not."""
        return self.is_right or self.outcome.startswith("wrong")

    @property
    def is_right(self) -> bool:
        return self.outcome == "passed" and not self.declined

    @property
    def by_signal(self) -> bool:
        return self.outcome == "crash" and self.message.startswith("killed by")

    @property
    def is_slow(self) -> bool:
        """Whether the backend used up its time or its memory."""
        return self.outcome == "hang" or (self.outcome == "crash" and self.message.startswith(_OUT_OF_MEMORY))

    @property
    def by_sanitizer(self) -> bool:
        return self.outcome == "crash" and is_report(self.message)


PASSED = Result("passed")
HASTY_HANG = Result("hang", "it took far longer than usual")  # it was not given the full time limit


def assess(verdict: Verdict, answer: Answer | None, noun: str = "output") -> Result:
    if answer is None:
        return HASTY_HANG
    status, message, outputs = answer.status, answer.message, answer.outputs
    if status == "crash" or status == "hang":
        return Result(status, _ending(answer), message, outputs)
    if verdict.status == "valid":
        assert verdict.expected is not None
        for run, (expected, received) in enumerate(zip(verdict.expected, outputs, strict=False)):
            if wrong := difference(expected, received, noun, verdict.bounds_in(run)):
                return Result(wrong.kind, _in_run(run, wrong.summary), message, outputs)
        if status == "malformed":
            return Result("wrong-dtype", _in_run(len(outputs), "its answer is not a list of arrays"), message, outputs)
        if status == "refused" and verdict.beyond_tflite:
            return Result("passed", f"it refused a model in which {verdict.beyond_tflite}", message, declined=True)
        if status == "refused":
            return Result(status, _in_run(len(outputs), "it refused a valid model"), message, outputs)
        if status == "ran" and verdict.bounds:
            return Result("passed", received=outputs, bound_used=_bound_used(verdict.bounds, outputs))
    elif verdict.status == "invalid" and status in ("ran", "malformed") and not _recovered(verdict, outputs):
        return Result("accepted-invalid", f"it ran a model in which {verdict.detail}", message, outputs)
    return Result("unsupported", message=message) if status == "unsupported" else PASSED


def _ending(answer: Answer) -> str:
    if answer.status == "hang":
        return "it did not answer within opsieve's time limit, which --timeout sets"
    is_stopped = answer.message.startswith(_OUT_OF_MEMORY)
    return "opsieve stopped it at its memory limit, which --memory sets" if is_stopped else "it crashed"


def _bound_used(bounds: list[list[Bounds | None]], outputs: list[list[Array]]) -> float | None:
    pairs = zip(chain(*bounds), chain(*outputs), strict=False)
    shares = (share_used(allowed, received) for allowed, received in pairs if allowed)
    return max((share for share in shares if share is not None), default=None)


def declared_unsupported(answer: Answer, patterns: Sequence[str]) -> Answer:
    """A refusal or an abort whose words the user has declared to mean that. No words excuse another crash."""
    is_deliberate = answer.status == "refused" or answer.message.startswith("killed by SIGABRT")
    if is_deliberate and any(re.search(pattern, answer.message) for pattern in patterns):
        return answer if tells_of_corruption(answer.message) else answer._replace(status="unsupported")
    return answer


def beside_twin(result: Result, twin: Result) -> Result:
    """The result of an invalid case, given that of a valid one like it. It says nothing if that fares no better."""
    if twin.answered or result.outcome in ("accepted-invalid", "unsupported") or (result.kind and twin.turned_down):
        return result
    return Result("unsupported", message=twin.message or twin.summary)


def subject(graph: Graph) -> str:
    """What a finding or a tally calls this graph."""
    return "+".join(operator.name for operator in graph.operators) or "NONE"


def suite_of(case: Case, verdict: Verdict) -> str:
    if verdict.status != "valid":
        return "invalid"
    return "gradient" if case.output_gradients is not None else "chain" if len(case.graph.operators) > 1 else "valid"


def _in_run(run: int, summary: str) -> str:
    return f"on invocation {run + 1}, {summary}" if run else summary


def _recovered(verdict: Verdict, outputs: list[list[Array]]) -> bool:
    """Whether the backend ignored a wrong declaration and answered rightly. Raw files may come without a shape."""
    if not verdict.expected or not outputs or len(outputs[0]) != len(verdict.expected[0]):
        return False
    pairs = zip(verdict.expected[0], outputs[0], strict=True)
    received = [got.reshape(due.shape) if got.shape == (due.size,) else got for due, got in pairs]
    return difference(verdict.expected[0], received, bounds=verdict.bounds_in(0)) is None


class Trial(Protocol):
    """A case with the oracle's verdict on it, such as a draft or a stored case."""

    @property
    def case(self) -> Case: ...

    @property
    def verdict(self) -> Verdict: ...


class Judged(NamedTuple):
    case: Case
    verdict: Verdict

    @classmethod
    def of(cls, case: Case) -> "Judged":
        return cls(case, judge(case))


class Runner(Protocol):
    """The one way in which diagnosis reaches a backend."""

    def __call__(self, trials: Sequence[Trial], *, fresh: bool = False, patient: bool = False) -> list[Result]:
        """`fresh`: start in a new worker. `patient`: allow the full time limit."""


class OutOfTime(KeyboardInterrupt):
    """It ends a task as Ctrl-C does: what has been found so far is kept."""


class Subject:
    """A backend under test.

    Waiting out the full time limit for every hang would take hours, so a request first gets a multiple of the
    backend's usual time. No finding rests on that: a hang that nothing explains is given the full limit.
    """

    def __init__(self, sandbox: Sandbox, timeout: float, unsupported: Sequence[str] = ()) -> None:
        self.sandbox, self.timeout, self._unsupported = sandbox, timeout, unsupported
        self.sandboxes = [sandbox]  # with any that it needs besides
        self.deadline: float | None = None  # of the task in hand, by the wall clock
        self.hasty = False  # the task is part of a first look, which cannot wait out many hangs
        self._seconds, self._answers = 0.0, 0

    @property
    def name(self) -> str:
        return self.sandbox.info.name

    def offers(self, case: Case, verdict: Verdict) -> bool:
        """Whether the backend takes part in this kind of case at all."""
        info = self.sandbox.info
        return (info.gradients or case.output_gradients is None) and (info.checks_models or verdict.status == "valid")

    def ask(self, cases: list[Case], patient: bool = False) -> list[Answer | None]:
        """None for a case that was cut short before the full time limit."""
        if self.deadline is not None and time() > self.deadline:
            raise OutOfTime
        usual = self._seconds / self._answers if self._answers else self.timeout
        short = 0.3 + self.sandbox.info.grace + 20 * usual
        full = min(self.timeout, ceil(_HASTY_PATIENCE * short)) if self.hasty else self.timeout
        limit = full if patient else min(full, short)
        requests = [Request(case.model(self.sandbox.info.format), case.feeds, case.output_gradients) for case in cases]
        started = perf_counter()
        answers = self.answers(requests, limit) if cases else []
        if all(answer.status not in ("hang", "crash") for answer in answers):
            self._seconds, self._answers = self._seconds + perf_counter() - started, self._answers + len(answers)
        return [None if answer.status == "hang" and limit < full else answer for answer in answers]

    def answers(self, requests: Sequence[Request], seconds: float) -> list[Answer]:
        return [declared_unsupported(answer, self._unsupported) for answer in self.sandbox.ask(requests, seconds)]

    def run(self, trials: Sequence[Trial], *, fresh: bool = False, patient: bool = False) -> list[Result]:
        if fresh:
            self.sandbox.restart()
        answers = self.ask([trial.case for trial in trials], patient)
        return list(map(self._assess, trials, answers))

    def _assess(self, trial: Trial, answer: Answer | None) -> Result:
        if answer and self.sandbox.info.protocol == "cmd":
            answer = through_raw_files(trial.case, trial.verdict, answer)
        elif answer and self.sandbox.info.protocol == "pipe":
            answer = with_open_shapes(trial.case, trial.verdict, answer)
        elif answer and self.sandbox.info.protocol == "py":
            answer = through_a_function(trial.case, answer)
        return assess(trial.verdict, answer, "output" if trial.case.output_gradients is None else "gradient")
