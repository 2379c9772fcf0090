"""Runs a model one operator at a time on LiteRT's builtin kernels, so that a fault can step in anywhere."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from opsieve.model import Array, Graph, Model, ModelError, Operator, Tensor, read_model, write_model

Kernel = Callable[["Step"], Sequence[Array] | None]  # None leaves the operator to LiteRT


class LiteRT:
    """A whole file in one interpreter, with no delegate."""

    def __init__(self, data: bytes, reference: bool = False) -> None:
        kernels = OpResolverType.BUILTIN_REF if reference else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(model_content=data, experimental_op_resolver_type=kernels, num_threads=1)
        self.inputs = [details["index"] for details in self.interpreter.get_input_details()]
        self.outputs = [details["index"] for details in self.interpreter.get_output_details()]
        self.shapes: list[tuple[int, ...]] | None = None

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        shapes = [value.shape for value in inputs]
        if shapes != self.shapes:
            self.shapes = None  # in case the new shapes are refused
            for index, shape in zip(self.inputs, shapes, strict=True):
                self.interpreter.resize_tensor_input(index, shape)
            self.interpreter.allocate_tensors()
            self.shapes = shapes
        for index, value in zip(self.inputs, inputs, strict=True):
            if value.size:
                self.interpreter.set_tensor(index, value)
        self.interpreter.invoke()
        return [self.output(position) for position in range(len(self.outputs))]

    def output(self, position: int) -> Array:
        try:
            return np.asarray(self.interpreter.get_tensor(self.outputs[position]))
        except ValueError:  # LiteRT's binding cannot read every empty tensor
            details = self.interpreter.get_output_details()[position]
            if 0 in details["shape"]:
                return np.empty(details["shape"], details["dtype"])
            raise


class Executor:
    """A loaded model. Each operator keeps its interpreter, and with it its state, between invocations."""

    def __init__(self, model: Model, kernel: Kernel | None) -> None:
        self.model, self.graph, self.kernel = model, model.graphs[0], kernel
        self.constants = {i: tensor.array() for i, tensor in enumerate(self.graph.tensors) if tensor.data is not None}
        self.pieces: dict[tuple[int, Graph], LiteRT] = {}
        self.values: dict[int, Array] = {}
        self.previous: dict[int, Array] = {}  # the values of the invocation before this one
        self.kept: dict[int, Array] = {}  # for a fault to keep something between invocations, by operator

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        self.previous, self.values = self.values, self.constants | dict(zip(self.graph.inputs, inputs, strict=True))
        for position, op in enumerate(self.graph.operators):
            step = Step(self, position)
            results = self.kernel(step) if self.kernel else None
            self.values.update(zip(op.outputs, step.run() if results is None else results, strict=True))
        return [self.values[index].copy() for index in self.graph.outputs]

    def load(self, graph: Graph, has_subgraphs: bool = True) -> LiteRT:
        """Loads `graph` in place of the main graph, so that the subgraphs which it calls keep their numbers."""
        return LiteRT(write_model(Model((graph, *(self.model.graphs[1:] if has_subgraphs else ())))))


class Step:
    """An operator that is about to run, with all that a runtime knows at that moment."""

    def __init__(self, executor: Executor, position: int) -> None:
        self.executor, self.position = executor, position
        self.graph, self.values, self.previous = executor.graph, executor.values, executor.previous
        self.op = self.graph.operators[position]

    def tensor(self, slot: int) -> Tensor:
        return self.graph.tensors[self.op.inputs[slot]]

    def value(self, slot: int) -> Array:
        return self.values[self.op.inputs[slot]]

    def readers(self, index: int) -> list[int]:
        return [position for position, op in enumerate(self.graph.operators) if index in op.inputs]

    def is_internal(self, index: int) -> bool:
        """Whether a tensor lives in the arena: computed, and not handed to the caller."""
        return index not in self.graph.outputs and any(index in op.outputs for op in self.graph.operators)

    def producer(self, slot: int, name: str) -> "Step | None":
        """The operator of this name that computes an input."""
        for position, op in enumerate(self.graph.operators):
            if op.name == name and self.op.inputs[slot] in op.outputs:
                return Step(self.executor, position)
        return None

    def fusable(self, slot: int, name: str) -> "Step | None":
        """The producer, if nothing else needs its result."""
        index = self.op.inputs[slot]
        return self.producer(slot, name) if self.is_internal(index) and len(self.readers(index)) == 1 else None

    def run(self, changed: Mapping[int, Array | Tensor] | None = None, **options: Any) -> list[Array]:
        """The right results, but for other options, and other values or constants in these input slots."""
        tensors: list[Tensor] = []
        fed: dict[int, Array] = {}

        def declare(index: int, change: Array | Tensor | None = None) -> int:
            if index < 0:
                return index
            tensor = change if isinstance(change, Tensor) else self.graph.tensors[index]
            value = self.values.get(index) if change is None or isinstance(change, Tensor) else change
            if tensor.data is None and value is not None:
                fed[len(tensors)] = value
            elif value is not None and value is change:
                tensor = tensor._replace(shape=value.shape, data=value.tobytes())
            tensors.append(tensor)
            return len(tensors) - 1

        op = self.op._replace(
            inputs=tuple(declare(index, (changed or {}).get(slot)) for slot, index in enumerate(self.op.inputs)),
            outputs=tuple(map(declare, self.op.outputs)),
            intermediates=tuple(map(declare, self.op.intermediates)),
            options={**self.op.options, **options},
        )
        graph = Graph(tuple(tensors), (op,), tuple(fed), op.outputs)
        key = self.position, graph._replace(operators=(), name=repr(options))  # options cannot be hashed
        if key not in self.executor.pieces:
            self.executor.pieces[key] = self.executor.load(graph, _calls_subgraphs(op))
        return self.executor.pieces[key].invoke(list(fed.values()))


def _calls_subgraphs(op: Operator) -> bool:
    return any("subgraph" in name for name in op.options)


def _can_be_split(model: Model) -> bool:
    """False if operators share something that no array can carry from one interpreter to the next."""
    graph = model.graphs[0]
    uses = Counter([*graph.outputs, *(index for op in graph.operators for index in op.inputs)])
    tensors = [tensor for each in model.graphs for tensor in each.tensors]
    return not (
        model.dropped
        or any(tensor.dtype in ("resource", "variant", "string", "int4", "bfloat16") for tensor in tensors)
        or any(tensor.unsupported_reason for tensor in tensors)
        or any(tensor.is_variable and uses[index] > 1 for index, tensor in enumerate(graph.tensors))
        or any(op.name.startswith(("CALL_ONCE", "CUSTOM", "STABLEHLO", "UNKNOWN")) for op in graph.operators)
    )


def load(data: bytes, kernel: Kernel | None) -> Executor | LiteRT:
    """A file that cannot be split runs whole, and so without the fault."""
    try:
        model = read_model(data)
    except ModelError:
        return LiteRT(data)
    return Executor(model, kernel) if _can_be_split(model) else LiteRT(data)
