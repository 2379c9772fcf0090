"""The runtimes that stand in for the oracle: for a whole model, and for a layer that it cannot judge."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple

from ...model import Array, ModelError
from ..errors import BackendError
from ..isolation import Answer, Request, Sandbox
from ..settings import Settings
from .pieces import Piece

# The first that can run a piece is its reference. Large block-wise weights have only `litert` and XNNPACK.
REFERENCES = ("runtime", "litert", "litert-ref", "litert-xnnpack")

_RESOURCE_FACTOR = 6  # times the time and memory of a backend under test: a reference may be slow, and gets noise too


class Expected(NamedTuple):
    reference: str
    piece: Piece  # with only the invocations that the reference ran
    outputs: list[list[Array]]


class References(ExitStack):
    """Each is started when it is first needed."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings, self._sandboxes = settings, dict[str, Sandbox]()

    def expected(self, piece: Piece, names: Iterable[str] = REFERENCES) -> Expected | None:
        """A made-up input may not suit the model, so an invocation that fails is left out."""
        for name in names:
            rest = piece
            while rest.invocations and (answer := self.answer(name, rest)).status != "unsupported":
                if answer.status == "ran":
                    return Expected(name, rest, answer.outputs)
                failed = min(len(answer.outputs), len(rest.invocations) - 1)
                rest = replace(rest, invocations=[*rest.invocations[:failed], *rest.invocations[failed + 1 :]])
        return None

    def answer(self, name: str, piece: Piece) -> Answer:
        if name not in self._sandboxes:
            self._sandboxes[name] = self.enter_context(
                Sandbox(name, memory=_RESOURCE_FACTOR * self._settings.memory << 20)
            )
        sandbox, seconds = self._sandboxes[name], _RESOURCE_FACTOR * self._settings.timeout + len(piece.graph.operators)
        with suppress(ModelError, BackendError):
            file = piece.file(piece.model.format if name == "runtime" else "tflite")  # which reads either format
            (answer,) = sandbox.ask([Request(file, piece.feeds, allows_fallback=True)], seconds)
            if answer.status != "ran":
                sandbox.restart()
            return answer
        return Answer("unsupported", [])
