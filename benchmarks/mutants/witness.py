"""A short way to write a case, without any code of the strategies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from opsieve import runtime
from opsieve.model import Array, Case, Graph, Operator, Quantization, Tensor
from opsieve.model.graph import Options, Shape

SAME, VALID = 0, 1
RELU, RELU6 = 1, 3
INT32 = 2  # as an output_type


@dataclass(eq=False)
class Value:
    tensor: Tensor
    feeds: Sequence[Array] = ()  # of a graph input: one for each invocation, or one for all
    node: "Node | None" = None


@dataclass(eq=False)
class Node:
    name: str
    inputs: list[Value]
    outputs: list[Value]
    options: Options


def array(value: Any) -> Array:
    """Plain lists and numbers become int32."""
    return np.asarray(value, getattr(value, "dtype", np.int32))


def ramp(*shape: int, dtype: str = "float32") -> Array:
    """1, 2, 3, ... in a shape."""
    return np.arange(1, prod(shape) + 1).astype(dtype).reshape(shape)


def fed(*values: Any, quantization: Quantization | None = None) -> Value:
    """A graph input, with its value in each invocation."""
    arrays = [array(value) for value in values]
    return Value(_declare(arrays[0].dtype.name, [each.shape for each in arrays], quantization), arrays)


def data(*shape: int, dtype: str = "float32", scale: float = 1.0, zero_point: int | None = None) -> Value:
    quantization = None if zero_point is None else Quantization.per_tensor(scale, zero_point)
    return fed(ramp(*shape, dtype=dtype), quantization=quantization)


def floats(values: Any) -> Array:
    return np.asarray(values, np.float32)


def halves(values: Any) -> Array:
    return np.asarray(values, np.float16)


def row(*values: float, dtype: str = "float32") -> Array:
    """An image or a filter of one row and one channel."""
    return np.array(values, dtype).reshape(1, 1, -1, 1)


def quantized(values: Any, dtype: str = "int8", scale: float = 1.0, zero_point: int = 0) -> Value:
    """A graph input that stores these values."""
    return fed(np.asarray(values, dtype), quantization=Quantization.per_tensor(scale, zero_point))


def typed(dtype: str, scale: float | None = None, zero_point: int = 0) -> Value:
    """An output's type, for `like`."""
    return Value(Tensor(dtype, (), None if scale is None else Quantization.per_tensor(scale, zero_point)))


def weights(
    values: Any, dtype: str = "int8", scales: tuple[float, ...] = (1.0,), zero_point: int = 0, axis: int = 0
) -> Value:
    """A quantized constant."""
    return Value(Tensor.constant(np.asarray(values, dtype), Quantization(scales, (zero_point,) * len(scales), axis)))


def in_blocks(values: Any, scales: tuple[float, ...]) -> Value:
    """An int4 constant whose elements share the scales equally."""
    stored = np.asarray(values, "int4")
    return Value(Tensor.constant(stored, Quantization(scales, (0,), block=stored.size // len(scales))))


def apply(
    name: str, *operands: Any, declared: Sequence[Shape] = (), like: Value | list[Value] | None = None, **options: Any
) -> list[Value]:
    """An operator's outputs. An operand that is no `Value` is a constant.

    The outputs have the type of `like`, or else of the first `Value`. A list gives each output its own type.
    Only an invalid call, or an output with several scales, needs `declared` shapes.
    """
    like = like or next(each for each in operands if isinstance(each, Value))
    inputs = [each if isinstance(each, Value) else Value(Tensor.constant(array(each))) for each in operands]
    node = Node(name, inputs, [], options)
    count = len(declared) or options.get("num") or options.get("num_splits") or 1
    elements = [each.tensor for each in (like if isinstance(like, list) else [like] * count)]
    node.outputs = [Value(Tensor(each.dtype, (), each.quantization, has_rank=False), node=node) for each in elements]
    runs = [declared] if declared else _output_shapes(case(*node.outputs))
    for output, shapes in zip(node.outputs, zip(*runs, strict=True), strict=True):
        output.tensor = _declare(output.tensor.dtype, shapes, output.tensor.quantization)
    return node.outputs


def build_graph(steps: Sequence[Value | Node], first: Sequence[Value] = ()) -> tuple[Graph, list[Value]]:
    """A graph that lists no inputs yet, and the value of each of its tensors, beginning with `first`.

    A step is an output, or an operator that has none. Operators run in the order in which the steps need them.
    """
    indices = {value: place for place, value in enumerate(first)}
    operators: list[Operator] = []

    def add(node: Node) -> None:
        inputs = tuple(map(index, node.inputs))
        results = tuple(indices.setdefault(each, len(indices)) for each in node.outputs)
        operators.append(Operator(node.name, inputs, results, node.options))

    def index(value: Value) -> int:
        if value not in indices and value.node:
            add(value.node)
        return indices.setdefault(value, len(indices))

    outputs = []
    for step in steps:
        if isinstance(step, Node):
            add(step)
        else:
            outputs.append(index(step))
    return Graph(tuple(value.tensor for value in indices), tuple(operators), (), tuple(outputs)), list(indices)


def feeds_of(inputs: Sequence[Value]) -> tuple[tuple[Array, ...], ...]:
    runs = range(max((len(value.feeds) for value in inputs), default=1))
    return tuple(tuple(value.feeds[run % len(value.feeds)] for value in inputs) for run in runs)


def case(*outputs: Value) -> Case:
    """The graph that computes these outputs."""
    graph, values = build_graph(outputs)
    inputs = [value for value in values if value.feeds]
    return Case(graph._replace(inputs=tuple(map(values.index, inputs))), feeds_of(inputs))


def single(name: str, *operands: Any, **options: Any) -> Case:
    return case(*apply(name, *operands, **options))


def sliding(
    name: str, *operands: Any, stride: Shape = (1, 1), dilation: Shape = (), size: Shape = (), **options: Any
) -> Case:
    """A convolution, or a pool of this `size`. Each pair is a height and a width, and the padding defaults to SAME."""
    pairs = {
        ("stride_h", "stride_w"): stride,
        ("dilation_h_factor", "dilation_w_factor"): dilation,
        ("filter_height", "filter_width"): size,
    }
    for names, pair in pairs.items():
        options.update(zip(names, pair, strict=False))
    return single(name, *operands, **options)


def backward(forward: Case) -> Case:
    """The same case, asking for gradients."""
    outputs = [forward.graph.tensors[index] for index in forward.graph.outputs]
    return replace(forward, output_gradients=tuple(ramp(*each.shape, dtype=each.dtype) for each in outputs))


def _output_shapes(draft: Case) -> list[Sequence[Shape]]:
    return [[output.shape for output in runtime.run(draft.model(), feed)] for feed in draft.feeds]


def _declare(dtype: str, shapes: Sequence[Shape], quantization: Quantization | None) -> Tensor:
    signature = tuple(sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*shapes, strict=True))
    return Tensor(dtype, shapes[0], quantization, signature=signature if -1 in signature else None)
