"""A backend that fails on the same cases as another, but with another symptom."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from opsieve.conformance.backends import Crash
from opsieve.conformance.execute.comparison import difference
from opsieve.model import Array, Case, InvalidModelError, ModelError, read
from opsieve.oracle import judge

from ..mutants.mutant import Runtime
from ..mutants.native import AsFunction
from .symptoms import Answer, Backend, ask, is_refusal, symptom_of

Worsening: TypeAlias = Literal["crash", "signal", "wrong answer", "another message"]

OF_WRONG_ANSWERS: tuple[Worsening, ...] = ("crash", "signal")
OF_REFUSALS: tuple[Worsening, ...] = ("wrong answer", "another message")


class Segfault(Crash):
    """Becomes a real signal in a worker. The benchmark's own process sees a plain crash."""


class Worsened:
    """The slow oracle is asked only about answers that differ from the correct runtime's."""

    def __init__(self, faulty: Backend, worsening: Worsening) -> None:
        self._faulty, self._correct, self._worsening = faulty, AsFunction(Runtime), worsening

    def __call__(self, model: bytes, inputs: Sequence[Array]) -> list[Array]:
        return self._run(model, tuple(inputs), None)

    def gradients(self, model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
        return self._run(model, tuple(inputs), tuple(output_gradients))

    def _run(self, model: bytes, inputs: tuple[Array, ...], output_gradients: tuple[Array, ...] | None) -> list[Array]:
        answer = ask(self._faulty, model, inputs, output_gradients)
        if is_refusal(answer) if self._worsening in OF_REFUSALS else isinstance(answer, list):
            correct = ask(self._correct, model, inputs, output_gradients)
            if _differ(answer, correct) and _fails(answer, Case(read(model), (inputs,), output_gradients)):
                answer = self._worse(correct)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _worse(self, correct: Answer) -> Answer:
        match self._worsening:
            case "crash":
                return Crash("heap buffer overflow")
            case "signal":
                return Segfault()
            case "another message":
                return InvalidModelError("failed to allocate a scratch buffer")
            case "wrong answer":
                return correct if isinstance(correct, Exception) else [corrupted(array) for array in correct]


def _differ(answer: Answer, correct: Answer) -> bool:
    if isinstance(answer, list) and isinstance(correct, list):
        return difference(correct, answer) is not None
    return isinstance(answer, list) or isinstance(correct, list)


def _fails(answer: Answer, case: Case) -> bool:
    try:
        return symptom_of(answer, judge(case)) is not None
    except ModelError:  # out of the oracle's scope
        return False


def corrupted(array: Array) -> Array:
    """With every bit flipped; or, if it is empty, with one more axis."""
    if not array.size:
        return array[np.newaxis]
    bits = array if array.dtype.kind == "b" else array.view(f"u{array.itemsize}")
    return np.asarray(~bits).view(array.dtype)
