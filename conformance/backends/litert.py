"""The interpreter of LiteRT, and of TensorFlow Lite before it."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from ...model import Array
from .base import Backend, Invoke, check_untouched
from .heap import poisoned_heap


class Lite(Backend):
    """The interpreter's own kernels."""

    def __init__(self, module: str, resolver: str) -> None:
        self._module = import_module(module)
        self._resolver = self._module.OpResolverType[resolver]
        warnings.filterwarnings("ignore", message=r"(?s).*tf\.lite\.Interpreter is deprecated")

    def load(self, model: bytes) -> Invoke:
        return _Session(self._interpreter(model), self._allocate).invoke

    def _interpreter(self, model: bytes) -> Any:
        return self._module.Interpreter(
            model_content=model, num_threads=self.threads, experimental_op_resolver_type=self._resolver
        )

    def _allocate(self, native: Any) -> None:
        native.AllocateTensors()


class Delegated(Lite):
    """A delegate. What the builtin kernels do in its place, right or wrong, says nothing about it."""

    _delegate_name: str

    @abstractmethod
    def _is_delegate_error(self, error: Exception, native: Any) -> bool:
        """Whether the delegate caused this error. `native` is None if the model did not load."""

    def _interpreter(self, model: bytes) -> Any:
        with self._errors_of_the_delegate(None):
            return super()._interpreter(model)

    def _allocate(self, native: Any) -> None:
        with self._errors_of_the_delegate(native):
            native.AllocateTensors()
        self._fallback = declined(native)
        if not self._allows_fallback and (self._fallback or not native.NumNodes()):
            what = native.NodeName(self._fallback[0]) if self._fallback else "graph"
            raise NotImplementedError(f"{self._delegate_name} does not take this {what}")

    @contextmanager
    def _errors_of_the_delegate(self, native: Any) -> Iterator[None]:
        try:
            yield
        except (ValueError, RuntimeError) as error:
            if self._allows_fallback or self._is_delegate_error(error, native):
                raise
            raise NotImplementedError(f"rejected by LiteRT, not by {self._delegate_name}: {error}") from error


class Xnnpack(Delegated):
    _delegate_name = "XNNPACK"

    def _is_delegate_error(self, error: Exception, native: Any) -> bool:
        return "xnnpack" in str(error).lower()


class _Session:
    """Talks to the native wrapper: the public `get_*_details` cost more than most kernels do."""

    def __init__(self, interpreter: Any, allocate: Callable[[Any], None]) -> None:
        self._owner = interpreter  # it keeps the model's bytes alive
        self._native = native = interpreter._interpreter
        self._allocate = allocate
        self._inputs = native.InputIndices().tolist()
        self._outputs = native.OutputIndices().tolist()
        self._shapes = [tuple(native.TensorSize(index, 0).tolist()) for index in self._inputs]
        self._any_rank = {index for index, shape in zip(self._inputs, self._shapes, strict=True) if not shape}
        self._allocated = False

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        native = self._native
        if len(inputs) != len(self._inputs):
            raise ValueError(f"the model takes {len(self._inputs)} input(s), but got {len(inputs)}")
        shapes = [array.shape for array in inputs]
        with poisoned_heap:
            if shapes != self._shapes:
                self._resize(shapes)
            if not self._allocated:
                self._allocate(native)
                self._allocated = True
            for index, array in zip(self._inputs, inputs, strict=True):
                if array.size:  # an empty tensor may have no buffer, which the wrapper takes for an error
                    native.SetTensor(index, array)
            native.Invoke()
        held = (native.GetTensor(index) if x.size else x for index, x in zip(self._inputs, inputs, strict=True))
        check_untouched((x.tobytes() for x in inputs), held)
        try:
            return list(map(native.GetTensor, self._outputs))
        except ValueError:
            return list(map(self._read, self._outputs))

    def _resize(self, shapes: list[tuple[int, ...]]) -> None:
        for index, old, new in zip(self._inputs, self._shapes, shapes, strict=True):
            if old != new:
                # A strict resize changes only the sizes that are marked -1, and so no tensor of unknown rank.
                strict = index not in self._any_rank
                self._native.ResizeInputTensor(index, np.array(new, np.int32), strict)
        self._shapes, self._allocated = shapes, False

    def _read(self, index: int) -> Array:
        """Like `GetTensor`, which rejects an empty tensor that does have a buffer."""
        shape = self._native.TensorSize(index, 0).tolist()
        if 0 in shape:
            return np.empty(shape, self._native.TensorType(index, 0))
        array: Array = self._native.GetTensor(index)
        return array


def declined(native: Any) -> list[int]:
    """The positions of the operators that no delegate took.

    Each delegated partition is appended as one more node, and the nodes that it replaces stay in the list.
    """
    count = total = native.NumNodes()
    while count and native.NodeName(count - 1) == "DELEGATE":
        count -= 1
    if count == 1 < total:
        return []
    producers = {index: node for node in range(count) for index in native.NodeOutputs(node).tolist()}
    left = set(range(count))
    for partition in range(count, total):
        boundary = set(native.NodeInputs(partition).tolist())
        pending = native.NodeOutputs(partition).tolist()
        while pending:
            index = pending.pop()
            if index not in boundary and (node := producers.get(index, -1)) in left:
                left.remove(node)
                pending += native.NodeInputs(node).tolist()
    return sorted(left)
