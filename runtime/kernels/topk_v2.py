"""TOPK_V2. Quantization keeps the order, so the stored values are sorted."""

from collections.abc import Sequence

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape, Tensor
from ..arithmetic.base import Arithmetic
from ..kernel import DATA, Port
from ..parameter import Parameter


class TopK(Arithmetic):
    operators = ("TOPK_V2",)
    ports = (DATA, Port("k", ("int32", "int16")))
    output_count = 2
    plain_types = ("float32", "int32", "int64", "int8", "uint8", "int16")
    keeps_quantization = True

    def check_data_types(self, data: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().check_data_types(data, outputs)
        if outputs[1].dtype not in ("int32", "int16"):
            raise InvalidModelError(f"the indices have type {outputs[1].dtype}, not int32 or int16")

    def configure(self, shape: Shape, k: Parameter) -> list[Shape]:
        if not shape:
            raise InvalidModelError("the input needs an axis")
        self.k = k.scalar()
        if not 0 <= self.k <= shape[-1]:
            raise InvalidModelError(f"k {self.k} is outside [0, {shape[-1]}]")
        if self.k and 0 not in shape and shape[-1] > np.iinfo(self.output_dtypes[1]).max:
            raise InvalidModelError(f"{self.output_dtypes[1]} indices cannot count a row of {shape[-1]}")
        return [(*shape[:-1], self.k)] * 2

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        rows = inputs[0].reshape(-1, self.input_shapes[0][-1])
        order = self.ranked(rows)[:, : self.k]
        outputs[0][:], outputs[1][:] = np.take_along_axis(rows, order, 1).ravel(), order.ravel()

    def ranked(self, rows: Array) -> Array:
        """Each row's indices, from its largest element down. Sorting it backwards puts the earlier of equals first."""
        return np.asarray(rows.shape[1] - 1 - rows[:, ::-1].argsort(kind="stable")[:, ::-1])
