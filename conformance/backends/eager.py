"""TensorFlow's eager ops as a backend: the independent check on the oracle.

It validates no file. Data that is only moved stays in integers, with the zero point as fill. A call that TensorFlow
has no equivalent for is unsupported.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# On some processors oneDNN would replace TensorFlow's kernels, and it takes fewer ranks. This is read on import.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

from ...model import Array, Graph, read
from ...model.dtypes import FLOATS, PACKED
from ...model.graph import ABSENT
from ...model.options import portable_options
from ...model.wiring import check_runnable, fit_gradients, fit_inputs
from .base import Backend, Invoke
from .eager_arithmetic import ARITHMETIC
from .eager_ops import OPERATORS, Node

_KERNELS = OPERATORS | ARITHMETIC
_LIMITS = ("not in the list of allowed values", "only support up to", "Only ranks up to", "are currently supported")


class Eager(Backend):
    """No op runs before the first model: that would start threads, and a process with threads cannot fork."""

    checks_models = False
    _any_format = True

    def load(self, model: bytes) -> Invoke:
        graph = _runnable(model)

        def invoke(inputs: Sequence[Array]) -> list[Array]:
            with _missing_kernels():
                fed = [tf.constant(array) for array in fit_inputs(graph, inputs)]
                return [_array(output) for output in _evaluate(graph, fed, differentiating=False)]

        return invoke

    def gradients(self, model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
        graph = _runnable(model)
        fed = [tf.constant(array) for array in fit_inputs(graph, inputs)]
        sources = [value for value in fed if value.dtype.name in FLOATS]
        with _missing_kernels():
            with tf.GradientTape() as tape:
                tape.watch(sources)
                # Identity gives an output that is listed twice, or is also an input, a gradient of its own.
                outputs = [tf.raw_ops.Identity(input=value) for value in _evaluate(graph, fed, differentiating=True)]
            seeds = fit_gradients(graph, [tuple(output.shape) for output in outputs], output_gradients)
            pairs = [(y, tf.constant(seed)) for y, seed in zip(outputs, seeds, strict=True) if seed is not None]
            if not pairs or not sources:
                return [np.zeros_like(_array(source)) for source in sources]
            targets, weights = map(list, zip(*pairs, strict=True))
            results = tape.gradient(targets, sources, weights, unconnected_gradients="zero")
            return [_array(tf.convert_to_tensor(result)) for result in results]  # GATHER's are sparse


def _array(tensor: Any) -> Array:
    return np.asarray(tensor.numpy())  # `np.asarray(tensor)` fails on a bfloat16 scalar


def _runnable(model: bytes) -> Graph:
    graph = read(model)
    check_runnable(graph)
    for operator in graph.operators:
        if operator.name not in _KERNELS:
            raise NotImplementedError(f"{operator.name} is out of scope")
    return graph


def _evaluate(graph: Graph, fed: list[Any], *, differentiating: bool) -> list[Any]:
    values = dict(zip(graph.inputs, fed, strict=True))

    def value(index: int) -> Any:
        if index not in values:
            array = graph.tensors[index].array()
            values[index] = tf.constant(array.astype(np.int8) if graph.tensors[index].dtype in PACKED else array)
        return values[index]

    for operator in graph.operators:
        present = [index for index in operator.inputs if index != ABSENT]
        node = Node(
            portable_options(operator.options),
            [graph.tensors[index] for index in present],
            graph.tensors[operator.outputs[0]],
            differentiating,
        )
        results = _KERNELS[operator.name](node, *map(value, present))
        values.update(zip(operator.outputs, results if isinstance(results, list) else [results], strict=True))
    return [value(index) for index in graph.outputs]


@contextmanager
def _missing_kernels() -> Iterator[None]:
    """Tell "there is no kernel for this dtype or rank" from "these arguments are wrong"."""
    try:
        yield
    except (tf.errors.NotFoundError, tf.errors.UnimplementedError) as error:
        raise NotImplementedError(error.message.splitlines()[0]) from error
    except tf.errors.InvalidArgumentError as error:
        if any(words in error.message for words in _LIMITS):
            raise NotImplementedError(error.message.splitlines()[0]) from error
        raise
