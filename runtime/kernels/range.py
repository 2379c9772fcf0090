"""RANGE and BROADCAST_ARGS. All their inputs are parameters, so `configure` does most of the work."""

from collections.abc import Sequence

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Options, Shape, Tensor
from ..kernel import INT32_64, Kernel, Port
from ..parameter import Parameter

_MAX_SIZES = 2**16


class _OfParameters(Kernel):
    same_index_type = True

    def __init__(self, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], options: Options) -> None:
        super().__init__(inputs, outputs, options)
        if inputs[0] and inputs[0].dtype != outputs[0].dtype:
            raise InvalidModelError(f"the output has type {outputs[0].dtype}, not {inputs[0].dtype}")

    def check_data_types(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        """There is no data."""

    def check_quantization(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        """There is no scale."""


class Range(_OfParameters):
    operators = ("RANGE",)
    ports = tuple(Port(name, ("float32", *INT32_64)) for name in ("start", "limit", "delta"))

    def configure(self, *parameters: Parameter) -> list[Shape]:
        for each in parameters:
            each.expect()
        self.start, limit, self.delta = (each.values()[0] for each in parameters)
        if not np.isfinite([self.start, limit, self.delta]).all():
            raise UnsupportedModelError("a range that is not finite is out of scope")
        span, step = limit.item() - self.start.item(), self.delta.item()
        if step == 0 or span * step < 0:
            raise InvalidModelError(f"steps of {step} do not lead from {self.start} to {limit}")
        return [(int(-(-span // step)),)]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        with np.errstate(over="ignore"):  # an integer product may wrap, and the sum then wraps back
            outputs[0][:] = self.start + np.arange(outputs[0].size, dtype=outputs[0].dtype) * self.delta


class BroadcastArgs(_OfParameters):
    operators = ("BROADCAST_ARGS",)
    ports = (Port("s0", INT32_64), Port("s1", INT32_64))

    def configure(self, *parameters: Parameter) -> list[Shape]:
        first, second = (each.vector(each.length(_MAX_SIZES), at_least=0) for each in parameters)
        shorter, self.sizes = sorted((first, second), key=len)
        for place, size in enumerate(shorter, len(self.sizes) - len(shorter)):
            if size != 1 and self.sizes[place] not in (1, size):
                raise InvalidModelError(f"the sizes {size} and {self.sizes[place]} do not broadcast")
            self.sizes[place] = self.sizes[place] if size == 1 else size
        return [(len(self.sizes),)]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][:] = self.sizes
