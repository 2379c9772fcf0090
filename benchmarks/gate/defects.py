"""Defects that no kernel could have: a driver's crashes, lost support, and state that one case leaves for the next."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from opsieve.conformance.backends import Crash
from opsieve.model import Array, Graph, read

from .symptoms import Backend
from .worsening import Segfault, corrupted


class Invocation(NamedTuple):
    graph: Graph
    inputs: Sequence[Array]
    follows_a_refusal: bool

    @property
    def has_negative_axis(self) -> bool:
        return any(str(operator.options.get("axis")).startswith("-") for operator in self.graph.operators)

    @property
    def has_even_outputs(self) -> bool:
        """No feature describes this, so the trigger of a defect that needs it matches passing cases too."""
        return len(self.graph.outputs) % 2 == 0

    @property
    def is_resized(self) -> bool:
        return [x.shape for x in self.inputs] != [self.graph.tensors[index].shape for index in self.graph.inputs]

    def has(self, dtype: str) -> bool:
        return self.graph.tensors[self.graph.outputs[0]].dtype == dtype


# When each shows, and what it raises. None is a wrong answer.
DEFECTS: dict[str, tuple[Callable[[Invocation], bool], type[Exception] | None]] = {
    "crashes on some negative axes": (lambda call: call.has_negative_axis and call.has_even_outputs, Crash),
    "segfaults on some negative axes": (lambda call: call.has_negative_axis and call.has_even_outputs, Segfault),
    "crashes on negative axes": (lambda call: call.has_negative_axis, Crash),
    "is wrong on negative axes": (lambda call: call.has_negative_axis, None),
    "lacks int8": (lambda call: call.has("int8"), NotImplementedError),
    "lacks UNPACK": (lambda call: call.graph.operators[0].name == "UNPACK", NotImplementedError),
    "cannot resize": (lambda call: call.is_resized, ValueError),
    "refuses int64": (lambda call: call.has("int64"), ValueError),
    "is wrong after a refusal": (lambda call: call.follows_a_refusal, None),
}


class Defective:
    """Of several defects, the first that applies shows."""

    def __init__(self, backend: Backend, defects: Sequence[str]) -> None:
        self._backend, self._defects, self._has_refused = backend, [DEFECTS[name] for name in defects], False

    def __call__(self, model: bytes, inputs: Sequence[Array]) -> list[Array]:
        outputs, call = self._backend(model, inputs), Invocation(read(model), inputs, self._has_refused)
        effects = [effect for applies, effect in self._defects if applies(call)]
        self._has_refused = effects[:1] == [ValueError]
        if effects and effects[0]:
            raise effects[0]("planted")
        return list(map(corrupted, outputs)) if effects else outputs

    def gradients(self, model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
        return self._backend.gradients(model, inputs, output_gradients)
