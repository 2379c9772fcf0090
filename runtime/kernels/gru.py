"""Circle's GRU."""

from collections.abc import Mapping

import numpy as np

from ...model.errors import UnsupportedModelError
from ...model.graph import Array, Shape
from ..arithmetic.recurrent import TANH, Recurrent, sigmoid
from ..kernel import DATA, Port


class Gru(Recurrent):
    """W and b are for the input, and R and c for the output h."""

    operators = ("GRU",)
    ports = (DATA, Port("W"), Port("b", optional=True), Port("R"), Port("c", optional=True), Port("initial"))

    def due_types(self, dtype: str) -> Mapping[str, str]:
        return {port.name: "float32" for port in self.ports}

    def due_shapes(self) -> Mapping[str, Shape]:
        (_, batch, depth), (_, units) = self.shape_of("input", 3), self.shape_of("initial", 2)
        if batch != 1 or self.options["return_sequences"] or self.options["fused_activation_function"] not in (0, TANH):
            raise UnsupportedModelError("this kind of GRU is out of scope")
        rows = 3 * units
        return {"W": (rows, depth), "b": (rows,), "R": (rows, units), "c": (rows,), "initial": (1, units)}

    def step(self, x: Array, h: Array) -> Array:
        (az, ar, an), (bz, br, bn) = (
            np.split(each, 3, -1) for each in (self.product(x, "W", "b"), self.product(h, "R", "c"))
        )
        update = sigmoid(az + bz)
        return np.asarray(update * h + (1 - update) * np.tanh(an + sigmoid(ar + br) * bn))

    def advance(self) -> Array:
        h = self.values["initial"]
        for x in self.values["input"]:
            h = self.step(x, h)
        return h[None]
