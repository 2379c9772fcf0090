"""From a case to TensorFlow's file."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from opsieve.conformance.backends.eager_ops import OPERATORS, Node
from opsieve.model import Array, Case, Graph, Tensor
from opsieve.model.graph import ABSENT
from opsieve.oracle.registry import SPECS

Sizes = list[int | None]

# What the converter is told of the data's shape.
SHAPES: dict[str, Callable[[Sizes], Sizes | None]] = {
    "static": lambda sizes: sizes,
    "dynamic batch": lambda sizes: [size if axis else None for axis, size in enumerate(sizes)],
    "unknown sizes": lambda sizes: [None] * len(sizes),
    "unknown rank": lambda _: None,
}

# The eager translations of these need values or ranks that tracing lacks, or hide the operator from the converter.
TRACEABLE: dict[str, Callable[..., Any]] = {
    **OPERATORS,
    "CONCATENATION": lambda node, *parts: tf.concat(parts, node.options["axis"]),
    "DYNAMIC_UPDATE_SLICE": lambda _, *operands: xla.dynamic_update_slice(*operands),
    "GATHER": lambda node, x, indices: tf.raw_ops.GatherV2(params=x, indices=indices, **node.options),
    "GATHER_ND": lambda _, x, indices: tf.raw_ops.GatherNd(params=x, indices=indices),
    "SPLIT_V": lambda node, x, sizes, axis: tf.raw_ops.SplitV(
        value=x, size_splits=sizes, axis=tf.reshape(axis, []), num_split=node.options["num_splits"]
    ),
    "TILE": lambda _, x, multiples: tf.tile(x, multiples),
}


def with_role(graph: Graph, role: str) -> set[int]:
    return {i for each in graph.operators for n, i in enumerate(each.inputs) if SPECS[each.name].input(n).role == role}


def is_fed(graph: Graph, role: str) -> bool:
    return not with_role(graph, role).isdisjoint(graph.inputs)


def is_quantized(graph: Graph) -> bool:
    return any(tensor.quantization for tensor in graph.tensors)


def expressible(case: Case) -> Case:
    """The case with plain integers, unless calibration can give its quantization back: that of fed int8 values."""
    graph = case.graph
    fed = {
        index for index, array in zip(graph.inputs, case.inputs, strict=True) if array.size and array.dtype == "int8"
    }
    if with_role(graph, "data") <= fed:
        return case
    return Case(graph._replace(tensors=tuple(each._replace(quantization=None) for each in graph.tensors)), case.feeds)


def dequantized(case: Case) -> Case:
    def real(tensor: Tensor, stored: Array) -> Array:
        q = tensor.quantization
        return np.asarray((stored.astype(np.float32) - q.zero_point) * q.scale) if q else stored

    def declared(tensor: Tensor) -> Tensor:
        data = tensor.data and real(tensor, tensor.array()).tobytes()
        return tensor._replace(dtype="float32", quantization=None, data=data) if tensor.quantization else tensor

    graph = case.graph
    inputs = [graph.tensors[index] for index in graph.inputs]
    feeds = tuple(tuple(map(real, inputs, feed)) for feed in case.feeds)
    return Case(graph._replace(tensors=tuple(map(declared, graph.tensors))), feeds)


def feedable(array: Array) -> Array:
    """The converter takes bfloat16 inside a model, but not as an input."""
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def evaluate(graph: Graph, *fed: Any) -> list[Any]:
    """The graph as TensorFlow's ops, eager or traced."""
    values = {i: tf.constant(x.array()) for i, x in enumerate(graph.tensors) if x.data is not None}
    values |= {i: tf.cast(x, graph.tensors[i].dtype) for i, x in zip(graph.inputs, fed, strict=True)}
    for operator in graph.operators:
        present = [index for index in operator.inputs if index != ABSENT]
        options = {**SPECS[operator.name].options, **operator.options}
        node = Node(options, [graph.tensors[i] for i in present], graph.tensors[operator.outputs[0]], False)
        results = TRACEABLE[operator.name](node, *(values[index] for index in present))
        values.update(zip(operator.outputs, tf.nest.flatten(results), strict=True))
    return [values[index] for index in graph.outputs]


def traced(case: Case, shapes: str) -> Any:
    graph, data, specs = case.graph, with_role(case.graph, "data"), []
    for index, *arrays in zip(graph.inputs, *case.feeds, strict=True):
        sizes: Sizes = [axis[0] if len({*axis}) == 1 else None for axis in zip(*(x.shape for x in arrays), strict=True)]
        specs.append(tf.TensorSpec(SHAPES[shapes](sizes) if index in data else sizes, feedable(arrays[0]).dtype))
    return tf.function(lambda *fed: evaluate(graph, *fed), autograph=False).get_concrete_function(*specs)


def calibration(case: Case) -> Iterator[list[Array]]:
    """The ends of int8's range, from which the quantizer arrives at the case's own scale and zero point."""
    pairs = [(case.graph.tensors[index], array) for index, array in zip(case.graph.inputs, case.inputs, strict=True)]
    for end in (-128, 127):
        feed = tuple(np.full_like(array, end) if tensor.quantization else array for tensor, array in pairs)
        yield dequantized(Case(case.graph, (feed,))).inputs


def convert(case: Case, shapes: str) -> bytes:
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced(dequantized(case), shapes)])
    converter.canonicalizing_inf_as_min_max_float = False  # by default, infinite constants are made finite
    if is_quantized(case.graph):
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: calibration(case)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())
