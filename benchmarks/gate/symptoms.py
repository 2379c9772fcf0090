"""How a backend fails on a case, observed in this process and without the gate's code."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from opsieve.conformance.backends import Crash
from opsieve.conformance.execute.comparison import difference
from opsieve.model import Array, Case
from opsieve.oracle import Verdict

Answer: TypeAlias = list[Array] | Exception
Outcome: TypeAlias = Literal["passed", "untested", "wrong", "crashed"]  # untested: unsupported, refused or unspecified

_NUMBERS = re.compile(r"-?\d+(, -?\d+)*,?")  # one, or a list of any length


class Backend(Protocol):
    def __call__(self, model: bytes, inputs: Sequence[Array]) -> list[Array]: ...

    def gradients(self, model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]: ...


class Symptom(NamedTuple):
    kind: Literal["refusal", "wrong answer", "crash"]  # any answer to an invalid model is a wrong one
    message: str = ""  # of a refusal, without its numbers


def ask(backend: Backend, model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array] | None) -> Answer:
    try:
        if output_gradients is None:
            return backend(model, inputs)
        return backend.gradients(model, inputs, output_gradients)
    except Exception as error:
        return error


def is_refusal(answer: Answer) -> bool:
    """`NotImplementedError` means unsupported, and `Crash` a crash."""
    return isinstance(answer, Exception) and not isinstance(answer, NotImplementedError | Crash)


def symptom_of(answer: Answer, verdict: Verdict, invocation: int = 0) -> Symptom | None:
    """None unless the answer is a failure."""
    if isinstance(answer, Crash):
        return Symptom("crash")
    if isinstance(answer, Exception):
        wrongly_refused = is_refusal(answer) and verdict.status == "valid"
        return Symptom("refusal", _NUMBERS.sub("#", str(answer))) if wrongly_refused else None
    if verdict.status == "unspecified" or (verdict.expected and not difference(verdict.expected[invocation], answer)):
        return None
    return Symptom("wrong answer")


def observe(backend: Backend, case: Case, verdict: Verdict) -> Symptom | None:
    """The symptom of the first invocation that fails."""
    return _observe(backend, case, verdict)[0]


def _observe(backend: Backend, case: Case, verdict: Verdict) -> tuple[Symptom | None, Answer]:
    """The symptom, and the last answer."""
    for invocation, feed in enumerate(case.feeds):
        with np.errstate(all="ignore"):  # faults overflow
            answer = ask(backend, case.model(), feed, case.output_gradients)
        if (symptom := symptom_of(answer, verdict, invocation)) or isinstance(answer, Exception):
            break
    return symptom, answer


def outcome_of(backend: Backend, case: Case, verdict: Verdict, control: Outcome = "passed") -> Outcome:
    """`control` is the outcome of a valid case like an invalid one. A rejection counts only if that case runs."""
    symptom, answer = _observe(backend, case, verdict)
    if symptom and symptom.kind == "wrong answer":
        return "wrong"
    if symptom and symptom.kind == "crash":
        return "untested" if control == "crashed" else "crashed"
    is_tested = verdict.status != "unspecified" and control in ("passed", "wrong")
    return "passed" if is_tested and not (symptom or isinstance(answer, NotImplementedError)) else "untested"


def is_worse(was: Outcome, now: Outcome, *, recorded_with_both: bool = False) -> bool:
    """The gate's table, written out again. `recorded_with_both`: a finding has both wrong answers and crashes."""
    match was:
        case "passed":
            return now != "passed"
        case "untested":
            return now in ("wrong", "crashed")
        case "wrong" | "crashed":
            return {was, now} == {"wrong", "crashed"} and not recorded_with_both
