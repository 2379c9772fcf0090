"""How a backend fails on a case, observed in this process and without opsieve's search."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, TypeAlias

from opsieve.conformance.backends import Crash
from opsieve.conformance.execute.comparison import difference
from opsieve.model import Array, Case
from opsieve.oracle import Verdict

Answer: TypeAlias = list[Array] | Exception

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
    for invocation, feed in enumerate(case.feeds):
        answer = ask(backend, case.model(), feed, case.output_gradients)
        resized = [array.shape for array in feed] != [array.shape for array in case.inputs]
        if resized and is_refusal(answer):  # from a `py:` backend, that means "unsupported"
            return None
        if (symptom := symptom_of(answer, verdict, invocation)) or isinstance(answer, Exception):
            return symptom
    return None
