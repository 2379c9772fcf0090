"""LiteRT's CompiledModel API, with its CPU accelerator, which is XNNPACK. The caller owns the inputs and outputs."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, CpuOptions, Environment, Options

from ...model import Array, read_model
from .base import Backend, Invoke, check_untouched
from .heap import POISON, poisoned_heap


class Compiled(Backend):
    def __init__(self) -> None:
        self._environment = Environment.create()

    def load(self, model: bytes) -> Invoke:
        options = Options(cpu_options=CpuOptions(num_threads=self.threads))
        compiled = CompiledModel.from_buffer(model, environment=self._environment, options=options)
        main = _main_signature(model) if compiled.get_num_signatures() > 1 else 0
        self._check_accelerated(compiled)
        declared = [_shape(buffer) for buffer in compiled.create_input_buffers(main)]
        shapes = list(declared)

        def invoke(inputs: Sequence[Array]) -> list[Array]:
            if len(inputs) != len(shapes):
                raise ValueError(f"the model takes {len(shapes)} input(s), but got {len(inputs)}")
            with poisoned_heap:
                for position, array in enumerate(inputs):
                    if array.shape != shapes[position]:
                        # A strict resize changes only the sizes that are marked -1, and so no tensor of unknown rank.
                        compiled.resize_input_tensor(position, array.shape, main, strict=bool(declared[position]))
                        shapes[position] = array.shape
                given, taken = compiled.create_input_buffers(main), compiled.create_output_buffers(main)
                self._check_accelerated(compiled)  # a resize can undo it
                for buffer, array in zip(given, inputs, strict=True):
                    buffer.write(np.frombuffer(array.tobytes(), np.uint8))
                for buffer in taken:
                    buffer.write(np.full(_nbytes(buffer), POISON, np.uint8))
                compiled.run_by_index(main, given, taken)
            check_untouched((x.tobytes() for x in inputs), map(_read, given))
            return list(map(_read, taken))

        return invoke

    def _check_accelerated(self, compiled: Any) -> None:
        """The API does not say which operators were left, so an audit lists none."""
        if not (self._allows_fallback or compiled.is_fully_accelerated()):
            raise NotImplementedError("the CPU accelerator does not take every operator")


def _main_signature(model: bytes) -> int:
    return next((position for position, each in enumerate(read_model(model).signatures) if each.graph == 0), 0)


def _shape(buffer: Any) -> tuple[int, ...]:
    return tuple(buffer.get_tensor_details()["shape"])


def _nbytes(buffer: Any) -> int:
    return prod(_shape(buffer)) * int(np.dtype(buffer.get_tensor_details()["dtype"]).itemsize)


def _read(buffer: Any) -> Array:
    """As bytes, because `read` and `write` know only some of the dtypes."""
    array: Array = buffer.read(_nbytes(buffer), np.uint8).view(buffer.get_tensor_details()["dtype"])
    return array.reshape(_shape(buffer))
