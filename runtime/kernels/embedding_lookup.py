"""EMBEDDING_LOOKUP: only the rows that are picked are dequantized."""

from collections.abc import Sequence

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Shape, Tensor
from ..arithmetic.base import Arithmetic, require_fit, require_scales
from ..kernel import INT32, Port
from ..parameter import Parameter

_MAX_ROWS = 2**28


class EmbeddingLookup(Arithmetic):
    operators = ("EMBEDDING_LOOKUP",)
    ports = (Port("lookup", INT32), Port("table"))
    plain_types = ("float32", "int8", "uint8")
    quantized_types = ("int8", "int4", "int2")

    def due_types(self, dtype: str) -> list[tuple[str, Tensor, tuple[str, ...]]]:
        if self.is_quantized and self.output.dtype in (dtype, "float16"):
            raise UnsupportedModelError(f"a quantized table with a {self.output.dtype} output is out of scope")
        return [("the output", self.output, ("float32" if self.is_quantized else dtype,))]

    def check_quantization(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        if self.is_quantized:
            self.quantization = quant = require_scales(data[0], several=True)
            if quant.axis:
                raise UnsupportedModelError("scales along another axis than the first are out of scope")
            self.scales, self.zero_points = np.array(quant.scales, np.float32), np.array(quant.zero_points, np.int32)

    def configure(self, lookup: Parameter, table: Shape) -> list[Shape]:
        if len(table) < 2:
            raise InvalidModelError(f"the table needs two axes, but has shape {list(table)}")
        if self.is_quantized:
            require_fit(self.quantization, table)
        count = lookup.length(_MAX_ROWS)
        self.rows = lookup.values() if count else np.zeros(0, np.int32)
        self.check_indices(self.rows, table[0])
        return [(count, *table[1:])]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        rows = self.picked(inputs[0])
        outputs[0][:] = (self.dequantized(rows) if self.is_quantized else rows).ravel()

    def picked(self, numbers: Array) -> Array:
        return np.asarray(numbers.reshape(self.input_shapes[0][0], -1)[self.rows])

    def dequantized(self, rows: Array) -> Array:
        """A row has one scale, or one for each of its blocks."""
        scales, zero_points = (
            self.picked(each)[..., None] if each.size > 1 else each.reshape(1, 1, 1)
            for each in (self.scales, self.zero_points)
        )
        steps = rows.astype(np.int32).reshape(len(rows), scales.shape[1], -1) - zero_points
        with np.errstate(over="ignore"):
            return np.asarray(steps.astype(np.float32) * scales)
