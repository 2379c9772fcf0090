"""From a case to TensorFlow's file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from opsieve.model import Array, Case, Graph, Tensor

from .samples import SHAPES, Sample, Sizes, dequantized, with_role
from .translations import evaluate
from .ways import SAME_SCALES

_TARGETS = {
    "int8": tf.lite.OpsSet.TFLITE_BUILTINS_INT8,
    "int16": tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
}


def feedable(array: Array) -> Array:
    """The converter takes bfloat16 inside a model, but not as an input."""
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def traced(sample: Sample) -> Any:
    case = dequantized(sample.case)
    graph, data, specs = case.graph, with_role(case.graph, "data"), []
    for index, *arrays in zip(graph.inputs, *case.feeds, strict=True):
        sizes: Sizes = [axis[0] if len({*axis}) == 1 else None for axis in zip(*(x.shape for x in arrays), strict=True)]
        specs.append(tf.TensorSpec(SHAPES[sample.shapes](sizes) if index in data else sizes, feedable(arrays[0]).dtype))

    def mark(index: int, value: Any) -> Any:
        return _fake_quantized(sample.case.graph.tensors[index], value) if sample.way.dtype == "uint8" else value

    return tf.function(lambda *fed: evaluate(graph, *fed, mark=mark), autograph=False).get_concrete_function(*specs)


def _fake_quantized(tensor: Tensor, value: Any) -> Any:
    """uint8 has no calibration. Its ranges come from the graph, as after quantization-aware training."""
    if not (q := tensor.quantization) or tensor.dtype != "uint8":
        return value
    return tf.quantization.fake_quant_with_min_max_args(value, -q.zero_point * q.scale, (255 - q.zero_point) * q.scale)


def _calibration(sample: Sample) -> Iterator[list[Array]]:
    """From the ends of int8's range, the quantizer arrives at the case's own scale and zero point."""
    case = sample.case
    if sample.way != SAME_SCALES:
        yield dequantized(case).inputs
        return
    pairs = [(case.graph.tensors[index], array) for index, array in zip(case.graph.inputs, case.inputs, strict=True)]
    for end in (-128, 127):
        feed = tuple(np.full_like(array, end) if tensor.quantization else array for tensor, array in pairs)
        yield dequantized(Case(case.graph, (feed,))).inputs


def _uint8_converter(function: Any, graph: Graph) -> Any:
    """Only the interface of TensorFlow 1 still writes uint8."""
    converter = tf.compat.v1.lite.TFLiteConverter(function.graph.as_graph_def(), function.inputs, function.outputs)
    converter.inference_type = tf.uint8
    converter.inference_input_type = converter.inference_output_type = tf.float32
    quantizations = (graph.tensors[index].quantization for index in graph.inputs)
    stats = ((q.zero_point, 1 / q.scale) if q else (0, 1) for q in quantizations)
    converter.quantized_input_stats = dict(zip(converter.get_input_arrays(), stats, strict=True))
    return converter


def convert(sample: Sample) -> bytes:
    function, way = traced(sample), sample.way
    if way.dtype == "uint8":
        converter = _uint8_converter(function, sample.case.graph)
    else:
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    converter.canonicalizing_inf_as_min_max_float = False  # by default, infinite constants are made finite
    if way.weights:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_types = [tf.float16] if way.weights == "float16" else []
        converter._experimental_disable_per_channel = not way.per_channel
    if way.dtype in _TARGETS:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: _calibration(sample)
        converter.target_spec.supported_ops = [_TARGETS[way.dtype]]
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(way.edges)
        converter._experimental_disable_per_channel = not way.per_channel
        converter._experimental_full_integer_quantization_bias_type = tf.as_dtype(way.bias)
    return bytes(converter.convert())
