"""EXPAND_DIMS: insert an axis of size 1."""

from ...model.graph import Shape
from ..families import Relabelling
from ..kernel import DATA, INT32_64, Port
from ..parameter import Parameter


class ExpandDims(Relabelling):
    operators = ("EXPAND_DIMS",)
    ports = (DATA, Port("axis", INT32_64))

    def configure(self, shape: Shape, axis: Parameter) -> list[Shape]:
        at = self.wrap_axis(axis.scalar(), len(shape) + 1)
        return [(*shape[:at], 1, *shape[at:])]
