"""opsieve's own interpreter, in its checking mode."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ... import runtime
from ...model import Array
from ...model.schema import schema
from .base import Backend, Crash, Invoke

T = TypeVar("T")


class Runtime(Backend):
    format = "circle"
    _any_format = True

    def __init__(self) -> None:
        schema(self.format)  # imports the bindings now, rather than in every worker

    def load(self, model: bytes) -> Invoke:
        interpreter = _guarded(runtime.Interpreter, model, checking=True)
        return lambda inputs: _guarded(interpreter.invoke, inputs)

    def gradients(self, model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
        return _guarded(runtime.gradients, model, inputs, output_gradients)


def _guarded(function: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
    try:
        return function(*arguments, **keywords)
    except runtime.MemoryFault as fault:
        raise Crash(str(fault)) from fault
