"""A backend's answer, judged against the oracle's verdict."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal, NamedTuple, Protocol, TypeAlias

from ...model import Array, Case, Graph
from ...oracle import Bounds, Verdict, judge
from ...oracle.bounds import mean_error, share_used
from ...strategies.draft import Draft
from ...strategies.valid import minimal_case
from ..backends.endings import MEMORY_LIMIT
from ..backends.raw import Unshaped
from ..isolation import Answer
from .comparison import difference
from .outcome import Grade, Outcome
from .value_policy import excused

# What a run counts besides the outcomes. "uncompared": the backend of --bit-exact-with gave nothing to compare
# with. "excused": it passed only under the value policy. "untested": nothing could run the rewritten model.
# "stateless": a model with state was invoked only once.
Caveat: TypeAlias = Literal["uncompared", "excused", "untested", "stateless"]

_ASSERTION = re.compile(r"([\w.+-]+:\d+): [^\n]*Assertion ")


class Trial(Protocol):
    """A case with the oracle's verdict on it, such as a draft or a stored case."""

    @property
    def case(self) -> Case: ...

    @property
    def verdict(self) -> Verdict: ...

    @property
    def twin(self) -> Draft | None:
        """Of a case that is not valid: a valid one like it, as a control."""


class Judged(NamedTuple):
    case: Case
    verdict: Verdict

    @classmethod
    def of(cls, case: Case) -> "Judged":
        return cls(case, judge(case))

    @property
    def twin(self) -> Draft | None:
        return None if self.verdict.status == "valid" else minimal_case(self.case.graph.operators[-1].name)


@dataclass(frozen=True, eq=False)
class Result:
    """An outcome with its details."""

    outcome: Outcome
    summary: str = ""
    received: list[list[Array]] = field(default_factory=list)
    bound_used: float | None = None  # of a right answer that had room for an error: its largest share of that
    caveat: Caveat | None = None
    rewritten: bytes | None = None  # the model that a rewriting tool gave
    fallback: tuple[int, ...] = ()  # as in `Answer`
    reference: list[list[Array]] = field(default_factory=list)  # of other bits: what the reference gave

    @property
    def grade(self) -> Grade:
        return self.outcome.grade

    @property
    def summary_or_reason(self) -> str:
        return (self.outcome.kind == "unsupported" and self.outcome.message) or self.summary

    @property
    def is_right(self) -> bool:
        return self.outcome.kind in ("passed", "compiled")

    @property
    def answered(self) -> bool:
        """Whether a valid model ran, rightly or not."""
        return self.is_right or self.outcome.kind.startswith("wrong")


PASSED, NOT_RUN = Result(Outcome("passed")), Result(Outcome("not run"))


def assess(verdict: Verdict, answer: Answer, noun: str = "output") -> Result:
    status, message, outputs = answer.status, answer.message, answer.outputs
    if status == "crash" or status == "hang":
        place = answer.place or (_assertion_in(message) if status == "crash" else "")
        return Result(Outcome(status, message, answer.signal, place), _ending(answer), outputs)
    if status == "malformed" and answer.rewritten is not None:
        summary, _, printed = message.partition("\n")
        return Result(Outcome("wrong-model", printed), summary)
    if verdict.status == "valid" and (failure := _failure(verdict, answer, noun)):
        return failure
    if verdict.status == "invalid" and status in ("ran", "malformed", "overwrote") and not _recovered(verdict, outputs):
        return Result(Outcome("accepted-invalid", message), f"it ran a model in which {verdict.detail}", outputs)
    if status == "unsupported":
        caveat: Caveat | None = None if answer.rewritten is None else "untested"
        return Result(Outcome(status, message), "it does not support the model", caveat=caveat)
    if verdict.status == "unspecified" or (status == "ran" and _admits_anything(verdict)):
        return Result(Outcome("unspecified"))
    if status == "ran" and verdict.status == "valid" and verdict.bounds:
        return Result(PASSED.outcome, received=outputs, bound_used=_bound_used(verdict.bounds, outputs))
    return Result(Outcome("compiled")) if status == "compiled" else PASSED


def _failure(verdict: Verdict, answer: Answer, noun: str) -> Result | None:
    """How the answer to a valid case is wrong, if it is."""
    assert verdict.expected is not None
    status, message, outputs = answer.status, answer.message, answer.outputs
    said = message if status == "ran" else ""  # otherwise it is about a later invocation
    for run, (expected, received) in enumerate(zip(verdict.expected, outputs, strict=False)):
        if wrong := difference(expected, received, noun, verdict.bounds_in(run)):
            return Result(Outcome(wrong.kind, said), on_invocation(run, wrong.summary), outputs)
        if summary := _bias(received, verdict.bounds_in(run)):
            return Result(Outcome("wrong-mean", said), on_invocation(run, summary), outputs)
    if status == "overwrote":
        return Result(Outcome("wrong-input"), on_invocation(len(outputs), message.partition("\n")[0]), outputs)
    if status == "malformed":
        summary = on_invocation(len(outputs), "its outputs cannot be read")
        return Result(Outcome("wrong-dtype", message), summary, outputs)
    if status == "refused" and (reason := verdict.beyond_tflite):
        return Result(Outcome("unsupported", message), f"it refused a model in which {reason}")
    if status == "refused":
        outcome = Outcome(status, message, place=_assertion_in(message))
        return Result(outcome, on_invocation(len(outputs), "it refused a valid model"), outputs)
    return None


def _assertion_in(message: str) -> str:
    """The file and line of the assertion that failed, if any did."""
    return match[1] if (match := _ASSERTION.search(message)) else ""


def _bias(received: Sequence[Array], bounds: Sequence[Bounds | None]) -> str:
    for i, (got, allowed) in enumerate(zip(received, bounds, strict=False)):
        if allowed and (error := mean_error(allowed, got)):
            return f"output {i} is too {'high' if error > 0 else 'low'} by {abs(error):.2f} steps on average"
    return ""


def _admits_anything(verdict: Verdict) -> bool:
    """Whether no value could have been wrong."""
    return verdict.status == "valid" and all(
        each and each.admits_anything for each in chain(*verdict.bounds or [[None]])
    )


def assess_under(policy: Collection[str], trial: Trial, answer: Answer) -> Result:
    """`assess` under a value policy. What was received stays as it was."""
    noun = "output" if trial.case.output_gradients is None else "gradient"
    result = assess(trial.verdict, answer, noun)
    kind = result.outcome.kind
    if policy and (kind in ("wrong-value", "wrong-dtype") or (kind == "wrong-mean" and "one-step" in policy)):
        outputs = excused(trial.case, trial.verdict, answer.outputs, policy)
        result = assess(trial.verdict, answer._replace(outputs=outputs), noun)
        caveat: Caveat | None = None if result.grade.is_failure else "excused"
        result = replace(result, received=answer.outputs, bound_used=None, caveat=caveat)
    return replace(result, rewritten=answer.rewritten) if answer.rewritten and result.grade.is_failure else result


def _ending(answer: Answer) -> str:
    if answer.status == "hang":
        return "it did not answer within opsieve's time limit, which --timeout sets"
    is_stopped = answer.place == MEMORY_LIMIT
    return "opsieve stopped it at its memory limit, which --memory sets" if is_stopped else "it crashed"


def _bound_used(bounds: list[list[Bounds | None]], outputs: list[list[Array]]) -> float | None:
    pairs = zip(chain(*bounds), chain(*outputs), strict=False)
    shares = (share_used(allowed, received) for allowed, received in pairs if allowed)
    return max((share for share in shares if share is not None), default=None)


def beside_twin(result: Result, twin: Result) -> Result:
    """A rejection of an invalid case counts only if its valid twin runs, and a crash only if the twin has none."""
    if twin.answered or result.grade in (Grade.WRONG, Grade.UNSUPPORTED):
        return result
    if result.grade == Grade.CRASHED and twin.grade.is_rejection:
        return result
    return Result(Outcome("unsupported", twin.outcome.message or twin.summary), "it runs no valid model like it")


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
    received = [
        got.reshape(due.shape) if isinstance(got, Unshaped) and got.size == due.size else got for due, got in pairs
    ]
    return difference(verdict.expected[0], received, bounds=verdict.bounds_in(0)) is None
