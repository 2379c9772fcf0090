"""TensorFlow Lite Micro, through the native half of its Python package. The other half parses each model slowly."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from tflite_micro.python.tflite_micro import _runtime

from ...model import Array, read_model
from ...model.schema import schema
from .base import Backend, Invoke
from .heap import poisoned_heap
from .tflm_sizes import arena_for, count_variables


class Micro(Backend):
    def __init__(self) -> None:
        schema("tflite")  # imports the bindings now, rather than in every worker

    def load(self, model: bytes) -> Invoke:
        graph, *_ = graphs = read_model(model).graphs
        if any(graph.tensors[index].dtype == "uint16" for index in (*graph.inputs, *graph.outputs)):
            raise NotImplementedError("TensorFlow Lite Micro's Python package cannot pass uint16 tensors")
        configuration = _runtime.PythonInterpreterConfig.kAllocationRecording
        with poisoned_heap:
            interpreter = _runtime.InterpreterWrapper(
                model, [], arena_for(graphs), count_variables(graphs), configuration, 0
            )
        shapes = [graph.tensors[index].shape for index in graph.inputs]
        dynamic, invocations = any(tensor.is_dynamic for tensor in graph.tensors), count()

        def invoke(inputs: Sequence[Array]) -> list[Array]:
            if len(inputs) != len(shapes):
                raise ValueError(f"the model takes {len(shapes)} input(s), but got {len(inputs)}")
            if [array.shape for array in inputs] != shapes or (dynamic and next(invocations)):
                raise NotImplementedError("TensorFlow Lite Micro keeps the shapes that a model declares")
            for position, array in enumerate(inputs):
                if array.size:
                    interpreter.SetInputTensor(array, position)
            if status := interpreter.Invoke():
                raise RuntimeError(f"Invoke returned status {status}")
            return [read_output(position) for position in range(len(graph.outputs))]

        def read_output(position: int) -> Array:
            try:
                return np.array(interpreter.GetOutputTensor(position))
            except (ValueError, RuntimeError):
                # The wrapper rejects a tensor that has no buffer, even an empty one.
                details = interpreter.GetOutputTensorDetails(position)
                if 0 not in details["shape"]:
                    raise
                return np.empty(details["shape"], details["dtype"])

        return invoke
