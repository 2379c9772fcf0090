"""CONCATENATION: join inputs along an axis. uint8 inputs are brought to the output's quantization."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Options, Quantization, Shape, Tensor
from ..families import Assembly
from ..window import pieces


class Concatenation(Assembly):
    operators = ("CONCATENATION",)

    def load(self, options: Options) -> None:
        super().load(options)
        self.tables: dict[int, Array] = {}  # by input position: the output value for each stored value
        if options["fused_activation_function"]:
            raise InvalidModelError("a fused activation is not allowed")

    def check_quantization(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        if data[0].dtype != "uint8":
            super().check_quantization(data, outputs)
            return
        target, table = outputs[0].quantization, cache(self.table)
        for position, tensor in enumerate(data):
            if tensor.quantization != target:
                self.tables[position] = table(_usable(tensor.quantization), _usable(target))

    def table(self, source: Quantization, target: Quantization) -> Array:
        """LiteRT's arithmetic, in float32 and in its order, which decides the ties."""
        with np.errstate(all="ignore"):
            factor = np.float32(source.scale) * (np.float32(1) / np.float32(target.scale))
            scaled = np.arange(256, dtype=np.float32) * factor - np.float32(source.zero_point) * factor
        if np.isnan(scaled).any():
            raise InvalidModelError(f"requantizing from scale {source.scale} to {target.scale} overflows float32")
        table: Array = np.clip(self.round(scaled.astype(np.float64)) + target.zero_point, 0, 255).astype(np.uint8)
        return table

    def round(self, values: Array) -> Array:
        """Halves go away from zero."""
        rounded: Array = np.trunc(values + np.copysign(0.5, values))
        return rounded

    def configure(self, shape: Shape, *others: Shape) -> list[Shape]:
        if not shape:
            raise InvalidModelError("scalars have no axis to be joined along")
        axis = self.wrap_axis(self.axis, len(shape))
        before, after = shape[:axis], shape[axis + 1 :]
        for position, other in enumerate(others, 1):
            if len(other) != len(shape) or other[:axis] != before or other[axis + 1 :] != after:
                raise InvalidModelError(
                    f"input {position} has shape {list(other)}, which does not join {list(shape)} along axis {axis}"
                )
        sizes = [each[axis] for each in (shape, *others)]
        joined = (*before, sum(sizes), *after)
        self.windows = pieces(joined, axis, sizes)
        return [joined]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        super().execute([self.tables[i][x] if i in self.tables else x for i, x in enumerate(inputs)], outputs)


def _usable(quantization: Quantization | None) -> Quantization:
    if quantization is None or len(quantization.scales) > 1:
        raise InvalidModelError("unequal quantization needs one scale on every input and on the output")
    if not (0 < quantization.scale < np.inf and 0 <= quantization.zero_point <= 255):
        raise InvalidModelError(
            f"scale {quantization.scale} with zero point {quantization.zero_point} is not for uint8"
        )
    return quantization
