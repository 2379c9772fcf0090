"""SVDF."""

from collections.abc import Mapping

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Shape
from ..arithmetic.recurrent import Recurrent
from ..kernel import DATA, Port


class Svdf(Recurrent):
    operators = ("SVDF",)
    ports = (DATA, Port("feature"), Port("time"), Port("bias", optional=True), Port("state", is_state=True))

    def due_types(self, dtype: str) -> Mapping[str, str]:
        if dtype == "float32":
            weights = "int8" if self.tensors["feature"].dtype == "int8" else dtype
            return {"input": dtype, "feature": weights, "time": weights, "bias": dtype, "state": dtype}
        kept = "int8" if self.tensors["state"].dtype == "int8" else "int16"
        return {"input": "int8", "feature": "int8", "time": kept, "bias": "int32", "state": kept}

    def due_shapes(self) -> Mapping[str, Shape]:
        (batch, depth), (filters, _), (_, memory) = (self.shape_of(name, 2) for name in ("input", "feature", "time"))
        if (rank := self.options["rank"]) < 1 or filters % rank:
            raise InvalidModelError(f"rank {rank} does not divide {filters} filter(s)")
        self.units = filters // rank
        shapes = (filters, depth), (filters, memory), (self.units,), (batch, filters * memory)
        return dict(zip(("feature", "time", "bias", "state"), shapes, strict=True))

    def shifted(self, state: Array, newest: Array) -> Array:
        """`state` is [batch, filters, memory]."""
        return np.concatenate([state[..., 1:], newest[..., None]], -1)

    def summed(self, filters: Array) -> Array:
        """From [batch, filters] to [batch, units]."""
        return np.asarray(filters.reshape(len(filters), self.units, -1).sum(-1))

    def advance(self) -> Array:
        values, newest = self.values, self.product(self.values["input"], "feature")
        if self.is_quantized:
            newest = self.rescaled(newest, self.scale("input") * self.scale("feature"), self.tensors["state"])
        state = self.shifted(values["state"].reshape(len(newest), *values["time"].shape), newest)
        values["state"] = state.reshape(len(state), -1)
        weights = values["time"] if self.is_quantized else self.real("time")
        sums = self.summed((state * weights).sum(-1)) + values.get("bias", 0)
        if not self.is_quantized:
            return self.activated(sums)
        if self.options["fused_activation_function"] > 1:
            raise UnsupportedModelError("that activation of int8 data is out of scope")
        return self.activated(self.rescaled(sums, self.scale("state") * self.scale("time"), self.tensors["output"]))
