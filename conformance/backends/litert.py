"""The interpreter of LiteRT, and of TensorFlow Lite before it."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from ...model import Array
from .base import Backend, Invoke, check_untouched
from .heap import poisoned_heap

_RESOLVERS = {"": "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "-ref": "BUILTIN_REF", "-xnnpack": "BUILTIN"}


class Lite(Backend):
    def __init__(self, module: str, suffix: str) -> None:
        self._module = import_module(module)
        self._resolver = self._module.OpResolverType[_RESOLVERS[suffix]]
        self._delegated = suffix == "-xnnpack"
        warnings.filterwarnings("ignore", message=r"(?s).*tf\.lite\.Interpreter is deprecated")

    def load(self, model: bytes) -> Invoke:
        with self.errors_of_the_delegate():
            interpreter = self._module.Interpreter(
                model_content=model, num_threads=self.threads, experimental_op_resolver_type=self._resolver
            )
        return _Session(interpreter, self).invoke

    @contextmanager
    def errors_of_the_delegate(self) -> Iterator[None]:
        """An error of the builtin kernels says nothing about XNNPACK."""
        try:
            yield
        except (ValueError, RuntimeError) as error:
            if self._delegated and not self._allows_fallback and "xnnpack" not in str(error).lower():
                raise NotImplementedError(f"turned down outside XNNPACK: {error}") from error
            raise

    def allocate(self, native: Any) -> None:
        with self.errors_of_the_delegate():
            native.AllocateTensors()
        self._fallback = _declined(native) if self._delegated else ()
        if self._delegated and not self._allows_fallback and (self._fallback or not native.NumNodes()):
            declined = native.NodeName(self._fallback[0]) if self._fallback else "graph"
            raise NotImplementedError(f"XNNPACK does not take this {declined}")


class _Session:
    """Talks to the native wrapper: the public `get_*_details` cost more than most kernels do."""

    def __init__(self, interpreter: Any, backend: Lite) -> None:
        self._owner = interpreter  # it keeps the model's bytes alive
        self._native = native = interpreter._interpreter
        self._backend = backend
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
                self._backend.allocate(native)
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


def _declined(native: Any) -> list[int]:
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
