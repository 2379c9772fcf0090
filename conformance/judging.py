"""A backend's answer, judged against the oracle's verdict."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal, NamedTuple, Protocol, TypeAlias

from ..model import Array, Case, Graph
from ..oracle import Bounds, Verdict, judge
from ..oracle.bounds import share_used
from .backends.endings import ran_out_of_memory, was_aborted, was_killed
from .backends.sanitizers import is_report, tells_of_corruption
from .comparison import difference
from .isolation import Answer
from .results import Kind
from .tolerating import excused

# What a run counts besides the outcomes. "uncompared": the backend of --bit-exact-with gave no bits to hold a pass
# to. "excused": it passed only under the value policy. "untested": nothing could run the rewritten model.
Caveat: TypeAlias = Literal["uncompared", "excused", "untested"]


@dataclass(frozen=True, eq=False)
class Result:
    outcome: Kind | Literal["passed", "unsupported"]
    summary: str = ""
    message: str = ""
    received: list[list[Array]] = field(default_factory=list)
    declined: bool = False  # it passed by refusing what lies beyond TFLite, which shows nothing about the kernel
    bound_used: float | None = None  # of a right answer that had room for an error: its largest share of that
    caveat: Caveat | None = None
    compiled: bool = False  # nothing went wrong, but the backend cannot run the model
    rewritten: bytes | None = None  # the model that a rewriting tool gave

    @property
    def shown(self) -> str:
        """The outcome, for people."""
        return "compiled" if self.compiled else self.outcome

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
        return self.outcome == "crash" and was_killed(self.message)

    @property
    def is_slow(self) -> bool:
        """Whether the backend used up its time or its memory."""
        return self.outcome == "hang" or (self.outcome == "crash" and ran_out_of_memory(self.message))

    @property
    def by_sanitizer(self) -> bool:
        return self.outcome == "crash" and is_report(self.message)


PASSED = Result("passed")
CUT_SHORT = Result("hang", "it took far longer than usual")  # it was not given the full time limit


def assess(verdict: Verdict, answer: Answer | None, noun: str = "output") -> Result:
    if answer is None:
        return CUT_SHORT
    status, message, outputs = answer.status, answer.message, answer.outputs
    if status == "crash" or status == "hang":
        return Result(status, _ending(answer), message, outputs)
    if status == "malformed" and answer.rewritten is not None:
        return Result("wrong-model", *message.partition("\n")[::2])
    if verdict.status == "valid":
        assert verdict.expected is not None
        for run, (expected, received) in enumerate(zip(verdict.expected, outputs, strict=False)):
            if wrong := difference(expected, received, noun, verdict.bounds_in(run)):
                return Result(wrong.kind, on_invocation(run, wrong.summary), message, outputs)
        if status == "malformed":
            return Result(
                "wrong-dtype", on_invocation(len(outputs), "its answer is not a list of arrays"), message, outputs
            )
        if status == "refused" and verdict.beyond_tflite:
            return Result("passed", f"it refused a model in which {verdict.beyond_tflite}", message, declined=True)
        if status == "refused":
            return Result(status, on_invocation(len(outputs), "it refused a valid model"), message, outputs)
        if status == "ran" and verdict.bounds:
            return Result("passed", received=outputs, bound_used=_bound_used(verdict.bounds, outputs))
    elif verdict.status == "invalid" and status in ("ran", "malformed") and not _recovered(verdict, outputs):
        return Result("accepted-invalid", f"it ran a model in which {verdict.detail}", message, outputs)
    if status == "unsupported":
        return Result(status, message=message, caveat=None if answer.rewritten is None else "untested")
    return Result("passed", compiled=True) if status == "compiled" else PASSED


def assess_under(policy: Collection[str], trial: "Trial", answer: Answer | None) -> Result:
    """`assess` under a value policy. What was received stays as it was."""
    noun = "output" if trial.case.output_gradients is None else "gradient"
    result = assess(trial.verdict, answer, noun)
    if policy and answer and result.outcome in ("wrong-value", "wrong-dtype"):
        outputs = excused(trial.case, trial.verdict, answer.outputs, policy)
        result = assess(trial.verdict, answer._replace(outputs=outputs), noun)
        result = replace(result, received=answer.outputs, bound_used=None, caveat=None if result.kind else "excused")
    return replace(result, rewritten=answer.rewritten) if answer and answer.rewritten and result.kind else result


def _ending(answer: Answer) -> str:
    if answer.status == "hang":
        return "it did not answer within opsieve's time limit, which --timeout sets"
    is_stopped = ran_out_of_memory(answer.message)
    return "opsieve stopped it at its memory limit, which --memory sets" if is_stopped else "it crashed"


def _bound_used(bounds: list[list[Bounds | None]], outputs: list[list[Array]]) -> float | None:
    pairs = zip(chain(*bounds), chain(*outputs), strict=False)
    shares = (share_used(allowed, received) for allowed, received in pairs if allowed)
    return max((share for share in shares if share is not None), default=None)


def declared_unsupported(answer: Answer, patterns: Sequence[str]) -> Answer:
    """A refusal or an abort whose words the user has declared to mean that. No words excuse another crash."""
    is_deliberate = answer.status == "refused" or was_aborted(answer.message)
    if is_deliberate and any(re.search(pattern, answer.message) for pattern in patterns):
        return answer if tells_of_corruption(answer.message) else answer._replace(status="unsupported")
    return answer


def beside_twin(result: Result, twin: Result) -> Result:
    """The result of an invalid case, given that of a valid one like it. It says nothing if that fares no better."""
    if twin.answered or result.outcome in ("accepted-invalid", "unsupported") or (result.kind and twin.turned_down):
        return result
    return Result("unsupported", message=twin.message or twin.summary)


def op_of(graph: Graph) -> str:
    """What a finding or a tally calls this graph."""
    return "+".join(operator.name for operator in graph.operators) or "NONE"


def suite_of(case: Case, verdict: Verdict) -> str:
    if verdict.status != "valid":
        return "invalid"
    return "gradient" if case.output_gradients is not None else "chain" if len(case.graph.operators) > 1 else "valid"


def on_invocation(run: int, summary: str) -> str:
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
