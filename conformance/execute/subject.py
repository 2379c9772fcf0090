"""A backend under test: cases go in, and results come out."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from time import perf_counter

from ...model import Case
from ...strategies.draft import Draft
from ..isolation import Answer, Request, Sandbox
from .assessment import Result, Trial, assess_under, beside_twin, on_invocation
from .comparison import difference, past_overflows
from .declared import NOTHING_DECLARED, Declared
from .open_shapes import through_a_function, through_raw_files, with_open_shapes
from .outcome import Outcome
from .rewritten import with_outputs

_NOT_OFFERED = Answer("unsupported", [], "it takes no part in this suite, or its format cannot hold the model")


class Subject:
    """Runs cases on one backend, and judges its answers.

    A request first gets a multiple of the backend's usual time, since waiting the full limit for every hang would take
    hours. A hang is confirmed with the full limit before it is reported.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        declared: Declared = NOTHING_DECLARED,
        value_policy: Collection[str] = (),
        reference: "Subject | None" = None,
        allows_fallback: bool = False,
    ) -> None:
        """`reference` is the backend of `--bit-exact-with`."""
        self.sandbox, self.timeout = sandbox, sandbox.timeout
        self._declared, self._value_policy, self._reference = declared, value_policy, reference
        self.sandboxes: list[Sandbox] = [sandbox, *(reference.sandboxes if reference else ())]
        self._allows_fallback = allows_fallback
        self._seconds, self._answers = 0.0, 0
        self._twins: dict[bytes, Result] = {}

    @property
    def name(self) -> str:
        return self.sandbox.info.name

    @property
    def usual_seconds(self) -> float | None:
        return self._seconds / self._answers if self._answers else None

    @property
    def short_timeout(self) -> float:
        return min(self.timeout, 0.3 + self.sandbox.info.grace + 20 * (self.usual_seconds or self.timeout))

    def offers(self, trial: Trial) -> bool:
        """Whether the backend takes part in this kind of case at all."""
        info, is_forward = self.sandbox.info, trial.case.output_gradients is None
        takes_part = (info.gradients or is_forward) and (info.checks_models or trial.verdict.status == "valid")
        return takes_part and info.reads(trial.case.formats)

    def run(self, trials: Sequence[Trial], *, full_timeout: bool = False) -> list[Result]:
        """Without `full_timeout`, a case gets only a multiple of the usual time."""
        offered = list(map(self.offers, trials))
        answers = iter(self.ask([trial.case for trial, due in zip(trials, offered, strict=True) if due], full_timeout))
        results = [
            self.assess(trial, next(answers) if due else _NOT_OFFERED)
            for trial, due in zip(trials, offered, strict=True)
        ]
        return list(map(self._with_controls, trials, results))

    def ask(self, cases: list[Case], full_timeout: bool = False) -> list[Answer]:
        info = self.sandbox.info
        requests = [
            Request(
                case.model(case.format_for(info.format)),
                case.feeds[:1] if info.loses_state_of(case) else case.feeds,
                case.output_gradients,
                self._allows_fallback,
                case.threads,
            )
            for case in cases
        ]
        self.sandbox.start()  # so that the time below is that of the cases
        started = perf_counter()
        answers = self.answers(requests, self.timeout if full_timeout else self.short_timeout)
        if all(answer.status != "hang" for answer in answers):
            self._seconds, self._answers = self._seconds + perf_counter() - started, self._answers + len(answers)
        return answers

    def answers(self, requests: Sequence[Request], seconds: float) -> list[Answer]:
        answers = list(map(self._declared.applied_to, self.sandbox.ask(requests, seconds)))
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

    def adapted(self, trial: Trial, answer: Answer) -> Answer:
        """The answer, corrected for the shapes and statuses that the backend's protocol cannot carry."""
        protocol = self.sandbox.info.protocol
        if protocol == "cmd":
            return through_raw_files(trial.case, trial.verdict, answer)
        if protocol == "pipe":
            return with_open_shapes(trial.case, trial.verdict, answer)
        return through_a_function(trial.case, answer) if protocol == "py" else answer

    def assess(self, trial: Trial, answer: Answer) -> Result:
        result = assess_under(self._value_policy, trial, self.adapted(trial, answer))
        result = replace(result, fallback=answer.fallback) if answer.fallback else result
        if result.is_right and self.sandbox.info.loses_state_of(trial.case):
            result = replace(result, caveat="stateless")
        is_compiler = self.sandbox.info.protocol.endswith("+compile")  # a compiler never passes, even by refusing
        return replace(result, outcome=Outcome("compiled")) if is_compiler and result.is_right else result

    def _with_controls(self, trial: Trial, result: Result) -> Result:
        """Check the result against a control: the valid twin of an invalid case, or the bit-exact reference."""
        if trial.twin and result.outcome.kind not in ("unsupported", "accepted-invalid"):
            return beside_twin(result, self._of_twin(trial.twin))
        if self._reference and result.is_right and result.received and trial.verdict.bounds:
            (reference,) = self._reference.run([trial], full_timeout=True)
            return _beside_reference(trial.case, result, reference, self._reference.name)
        return result

    def _of_twin(self, twin: Draft) -> Result:
        digest = twin.case.digest(self.sandbox.info.format)
        if digest not in self._twins:
            result = self.assess(twin, self.ask([twin.case])[0])
            if result.grade.is_failure:  # an invalid case may have corrupted the worker
                self.sandbox.restart()
                result = self.assess(twin, self.ask([twin.case], full_timeout=True)[0])
            self._twins[digest] = replace(result, received=[])
        return self._twins[digest]


def _beside_reference(case: Case, result: Result, reference: Result, name: str) -> Result:
    """Neither a wrong answer nor an element that an overflow reaches can serve as the reference."""
    if not reference.is_right:
        return replace(result, caveat="uncompared")
    if not any(map(difference, reference.received, result.received)):
        return result
    due = past_overflows(case, reference.received, result.received)
    for run, wrong in enumerate(map(difference, due, result.received)):
        if wrong:
            summary = f"within the bounds, but unlike {name}: {on_invocation(run, wrong.summary)}"
            return replace(result, outcome=Outcome("wrong-bits"), summary=summary, reference=reference.received)
    return replace(result, caveat="uncompared")
