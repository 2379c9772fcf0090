"""A backend under test: cases go in, and results come out."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import ceil
from time import perf_counter, time

from ..model import Case
from ..oracle import Verdict
from .isolation import Answer, Request, Sandbox
from .judging import Result, Trial, assess_under, declared_unsupported
from .open_shapes import through_a_function, through_raw_files, with_open_shapes
from .rewritten import with_outputs

_FIRST_LOOK_PATIENCE = 5  # times the short limit


class OutOfTime(KeyboardInterrupt):
    """It ends a task as Ctrl-C does: what has been found so far is kept."""


class Subject:
    """Waiting out the full time limit for every hang would take hours, so a request first gets a multiple of the
    backend's usual time. No finding rests on that: a hang that nothing explains is given the full limit.
    """

    def __init__(self, sandbox: Sandbox, unsupported: Sequence[str] = (), value_policy: Collection[str] = ()) -> None:
        self.sandbox, self.timeout = sandbox, sandbox.timeout
        self._unsupported, self._value_policy = unsupported, value_policy
        self.sandboxes = [sandbox]  # with any that it needs besides
        self.deadline: float | None = None  # of the task in hand, by the wall clock
        self.first_look = False  # of the task in hand; it cannot wait out many hangs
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
        full = min(self.timeout, ceil(_FIRST_LOOK_PATIENCE * short)) if self.first_look else self.timeout
        limit = full if patient else min(full, short)
        requests = [Request(case.model(self.sandbox.info.format), case.feeds, case.output_gradients) for case in cases]
        started = perf_counter()
        answers = self.answers(requests, limit) if cases else []
        if all(answer.status not in ("hang", "crash") for answer in answers):
            self._seconds, self._answers = self._seconds + perf_counter() - started, self._answers + len(answers)
        return [None if answer.status == "hang" and limit < full else answer for answer in answers]

    def answers(self, requests: Sequence[Request], seconds: float) -> list[Answer]:
        answers = [declared_unsupported(answer, self._unsupported) for answer in self.sandbox.ask(requests, seconds)]
        if not self.sandbox.info.rewrites:
            return answers
        return list(map(partial(with_outputs, on_litert=self._on_litert, policy=self._value_policy), requests, answers))

    def _on_litert(self, request: Request) -> Answer:
        (answer,) = self._litert.ask([request])
        if answer.status != "ran":
            self._litert.restart()
        return answer

    @cached_property
    def _litert(self) -> Sandbox:
        self.sandboxes.append(Sandbox("litert", timeout=self.timeout, memory=self.sandbox.memory))
        return self.sandboxes[-1]

    def run(self, trials: Sequence[Trial], *, fresh: bool = False, patient: bool = False) -> list[Result]:
        if fresh:
            self.sandbox.restart()
        answers = self.ask([trial.case for trial in trials], patient)
        return list(map(self.assess, trials, answers))

    def assess(self, trial: Trial, answer: Answer | None) -> Result:
        if answer and self.sandbox.info.protocol == "cmd":
            answer = through_raw_files(trial.case, trial.verdict, answer)
        elif answer and self.sandbox.info.protocol == "pipe":
            answer = with_open_shapes(trial.case, trial.verdict, answer)
        elif answer and self.sandbox.info.protocol == "py":
            answer = through_a_function(trial.case, answer)
        result = assess_under(self._value_policy, trial, answer)
        is_compiler = self.sandbox.info.protocol.endswith("+compile")  # even its right refusals are shown as no pass
        return replace(result, compiled=True) if is_compiler and result.outcome == "passed" else result
