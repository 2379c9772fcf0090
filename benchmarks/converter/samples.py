"""The cases that are converted, and what the converter is told of them."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np

from opsieve.model import Array, Case, Graph, Tensor
from opsieve.model.dtypes import PACKED
from opsieve.oracle.call import Call
from opsieve.oracle.evaluation import trace
from opsieve.oracle.forms import reads_as
from opsieve.oracle.registry import SPECS, data_of
from opsieve.strategies.calls import draw_call
from opsieve.strategies.draft import Draft
from opsieve.strategies.factory import OperandFactory, Scope
from opsieve.strategies.source import Source
from opsieve.strategies.suites import draw_function

from .ways import PLAIN, SAME_SCALES, Way

Sizes = list[int | None]

# What the converter is told of the data's shape.
SHAPES: dict[str, Callable[[Sizes], Sizes | None]] = {
    "static": lambda sizes: sizes,
    "dynamic batch": lambda sizes: [size if axis else None for axis, size in enumerate(sizes)],
    "unknown sizes": lambda sizes: [None] * len(sizes),
    "unknown rank": lambda _: None,
}
# No TensorFlow op stands for these. The quantizer puts them around any other operator.
_CARRIERS = {"QUANTIZE": "RELU", "DEQUANTIZE": "RELU"}
_FEWEST_WEIGHTS = 1024  # dynamic-range quantization leaves fewer in float32


class Sample(NamedTuple):
    case: Case
    shapes: str
    way: Way


def draw_sample(source: Source, op: str, way: Way) -> Sample:
    if SPECS[op].types or way.dtype:
        case = _draw_in_way(source, _CARRIERS.get(op, op), way)
    else:
        case = _expressible(draw_function("valid", op, ())(source).case)
        way = SAME_SCALES if is_quantized(case.graph) else PLAIN
    return Sample(case, source.pick(list(SHAPES)) if is_fed(case.graph, "data") else "static", way)


def _draw_in_way(source: Source, op: str, way: Way) -> Case:
    scope = Scope((way.dtype or "float32",)) if way.dtype or way.weights else Scope()
    while True:
        draft = Draft((draw_call(OperandFactory(source, scope, SPECS[op].types), op),))
        if draft.is_sound and _suits(draft.calls[0], way) and (way == PLAIN or _has_ranges(draft.case)):
            return Draft((_deepened(draft.calls[0]),)).case if way.weights == "int8" else draft.case


def _deepened(call: Call) -> Call:
    """Repeats each input channel, until there are enough weights for the quantizer to quantize them."""
    spec, options = SPECS[call.op], call.options
    axes = {spec.data_index: -2 if options.get("adj_x") else -1, 1: -1 if options.get("adj_y", True) else -2}
    axes |= dict.fromkeys(spec.indices(call, "bias") if call.op == "DEPTHWISE_CONV_2D" else (), -1)
    times = ceil(_FEWEST_WEIGHTS / call.operands[1].value.size)
    for i, axis in axes.items():
        call = call.with_values(i, np.repeat(call.operands[i].value, times, axis))
    return call


def _suits(call: Call, way: Way) -> bool:
    """The converter folds constant data. Its quantizer takes weights and a bias only as constants."""
    spec, data = SPECS[call.op], data_of(call)
    if data.constant or bool(data.quantization) != bool(way.dtype):
        return False
    if not way.dtype and any(x.quantization for x in call.operands):
        return False
    if way.weights:
        return all(x.constant for x in call.operands if x is not data)
    if any(x.dtype in PACKED for x in call.operands):  # only other quantizers write those
        return False
    if call.op == "PRELU":  # the converter knows it only as Keras writes it
        return call.operands[1].constant and call.operands[1].rank == data.rank - 1
    weights, biases = ([call.operands[i] for i in spec.indices(call, role)] for role in ("weights", "bias"))
    return not way.dtype or (
        all(x.constant for x in weights + biases)
        and all(x.quantization and (len(x.quantization.scales) > 1) == way.per_channel for x in weights)
        and all(x.dtype == way.bias for x in biases)
    )


def _has_ranges(case: Case) -> bool:
    """From an infinite range, or from none, calibration makes scales that mean nothing."""
    real = dequantized(case)
    tensors = trace(real.graph, real.inputs).values.values()
    return all(np.isfinite(x).all() and x.any() for x in tensors if x.dtype == "float32")


def _expressible(case: Case) -> Case:
    """The case with plain integers, unless calibration can give its quantization back: that of fed int8 values."""
    graph = case.graph
    fed = {
        index for index, array in zip(graph.inputs, case.inputs, strict=True) if array.size and array.dtype == "int8"
    }
    if with_role(graph, "data") <= fed:
        return case
    return Case(graph._replace(tensors=tuple(each._replace(quantization=None) for each in graph.tensors)), case.feeds)


def with_role(graph: Graph, role: str) -> set[int]:
    return set(reads_as(graph.operators, role))


def is_fed(graph: Graph, role: str) -> bool:
    return not with_role(graph, role).isdisjoint(graph.inputs)


def is_quantized(graph: Graph) -> bool:
    return any(tensor.quantization for tensor in graph.tensors)


def dequantized(case: Case) -> Case:
    def real(tensor: Tensor, stored: Array) -> Array:
        if not (q := tensor.quantization):
            return stored
        scales, zero_points = q.laid_over(stored.shape)
        return np.asarray((stored.astype(np.float32) - zero_points) * scales, np.float32)

    def declared(tensor: Tensor) -> Tensor:
        data = tensor.data and real(tensor, tensor.array()).tobytes()
        return tensor._replace(dtype="float32", quantization=None, data=data) if tensor.quantization else tensor

    graph = case.graph
    inputs = [graph.tensors[index] for index in graph.inputs]
    feeds = tuple(tuple(map(real, inputs, feed)) for feed in case.feeds)
    return Case(graph._replace(tensors=tuple(map(declared, graph.tensors))), feeds)
