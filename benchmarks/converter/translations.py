"""Each operator as the TensorFlow ops that the converter turns into it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from opsieve.conformance.backends.eager_arithmetic import ARITHMETIC
from opsieve.conformance.backends.eager_ops import OPERATORS, Node, raw
from opsieve.model import Graph
from opsieve.model.graph import ABSENT
from opsieve.oracle.arithmetic.activation import NONE, RELU, RELU6, RELU_N1_TO_1
from opsieve.oracle.registry import SPECS

_ACTIVATIONS: dict[int, Callable[[Any], Any]] = {
    NONE: lambda x: x,
    RELU: tf.nn.relu,
    RELU6: tf.nn.relu6,
    RELU_N1_TO_1: lambda x: tf.maximum(tf.minimum(x, 1), -1 if x.dtype.min < 0 else 0),
}


def _sliding(node: Node) -> dict[str, Any]:
    options = node.options
    return {
        "strides": [1, options["stride_h"], options["stride_w"], 1],
        "dilations": [1, options.get("dilation_h_factor", 1), options.get("dilation_w_factor", 1), 1],
        "padding": ("SAME", "VALID")[options["padding"]],
    }


def _biased(x: Any, bias: Any) -> Any:
    return x if bias is None else x + bias


def _conv(node: Node, x: Any, filter: Any, bias: Any = None) -> Any:
    return _biased(raw.Conv2D(input=x, filter=tf.transpose(filter, [1, 2, 3, 0]), **_sliding(node)), bias)


def _depthwise(node: Node, x: Any, filter: Any, bias: Any = None) -> Any:
    filter = tf.reshape(filter, [*filter.shape[1:3], -1, node.options["depth_multiplier"]])
    return _biased(raw.DepthwiseConv2dNative(input=x, filter=filter, **_sliding(node)), bias)


def _fully_connected(node: Node, x: Any, weights: Any, bias: Any = None) -> Any:
    """A batched product with constant weights becomes keep_num_dims."""
    rows = x if node.options["keep_num_dims"] else tf.reshape(x, [-1, weights.shape[1]])
    return _biased(tf.matmul(rows, weights, transpose_b=True), bias)


def _reduce(op: Callable[..., Any], node: Node, x: Any, axis: Any) -> Any:
    return op(input=x, axis=axis, keep_dims=node.options["keep_dims"])


_REDUCTIONS = {"MEAN": raw.Mean, "REDUCE_MAX": raw.Max, "REDUCE_MIN": raw.Min, "REDUCE_PROD": raw.Prod, "SUM": raw.Sum}
_REDUCTIONS |= {"REDUCE_ALL": raw.All, "REDUCE_ANY": raw.Any}

# The eager translations of these need values or ranks that tracing lacks, or hide the operator from the converter.
TRACEABLE: dict[str, Callable[..., Any]] = {
    **OPERATORS,
    "CONCATENATION": lambda node, *parts: tf.concat(parts, node.options["axis"]),
    "DYNAMIC_UPDATE_SLICE": lambda _, *operands: xla.dynamic_update_slice(*operands),
    "GATHER": lambda node, x, indices: raw.GatherV2(params=x, indices=indices, **node.options),
    "GATHER_ND": lambda _, x, indices: raw.GatherNd(params=x, indices=indices),
    "SPLIT_V": lambda node, x, sizes, axis: raw.SplitV(
        value=x, size_splits=sizes, axis=tf.reshape(axis, []), num_split=node.options["num_splits"]
    ),
    "TILE": lambda _, x, multiples: tf.tile(x, multiples),
    **ARITHMETIC,
    **{name: partial(_reduce, op) for name, op in _REDUCTIONS.items()},
    "CONV_2D": _conv,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FLOOR_MOD": lambda _, x, y: raw.FloorMod(x=x, y=y),
    "FULLY_CONNECTED": _fully_connected,
    "HARD_SWISH": lambda _, x: x * tf.nn.relu6(x + 3) * (1 / 6),
    "PRELU": lambda _, x, slopes: tf.nn.relu(x) + -slopes * tf.nn.relu(-x),
    "RELU_0_TO_1": lambda _, x: tf.minimum(tf.maximum(tf.cast(0, x.dtype), x), 1),  # any other order makes a RELU
    "RELU_N1_TO_1": lambda _, x: _ACTIVATIONS[RELU_N1_TO_1](x),
    "ZEROS_LIKE": lambda _, x: raw.ZerosLike(x=x),
}


def evaluate(graph: Graph, *fed: Any, mark: Callable[[int, Any], Any] = lambda _, value: value) -> list[Any]:
    """A graph without quantization as TensorFlow's ops, eager or traced. `mark` may add an op after each tensor."""
    values = {i: tf.constant(x.array()) for i, x in enumerate(graph.tensors) if x.data is not None}
    values |= {i: tf.cast(x, graph.tensors[i].dtype) for i, x in zip(graph.inputs, fed, strict=True)}
    values = {i: mark(i, x) for i, x in values.items()}
    for operator in graph.operators:
        present = [index for index in operator.inputs if index != ABSENT]
        options = {**SPECS[operator.name].options, **operator.options}
        activation = _ACTIVATIONS[options.pop("fused_activation_function", NONE)]
        node = Node(options, [graph.tensors[i] for i in present], graph.tensors[operator.outputs[0]], False)
        results = tf.nest.flatten(TRACEABLE[operator.name](node, *(values[index] for index in present)))
        values |= {i: mark(i, activation(y)) for i, y in zip(operator.outputs, results, strict=True)}
    return [values[index] for index in graph.outputs]
