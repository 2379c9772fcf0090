"""VAR_HANDLE, READ_VARIABLE and ASSIGN_VARIABLE."""

from hashlib import blake2b

import numpy as np

from ...model.dtypes import RESOURCE, dtype_name
from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Tensor
from ..dynamic import Dynamic
from ..kernel import Port


def _require_handle(tensor: Tensor | None) -> None:
    if tensor and tensor.dtype != "resource":
        error = UnsupportedModelError if tensor.dtype == "int32" else InvalidModelError
        raise error(f"the handle has type {tensor.dtype}, not resource")


class VarHandle(Dynamic):
    operators = ("VAR_HANDLE",)
    ports = ()

    def prepare(self) -> None:
        super().prepare()
        _require_handle(self.outputs[0])

    def name(self) -> tuple[str, str]:
        return self.options["container"] or "", self.options["shared_name"] or ""

    def run(self) -> list[Array]:
        digest = blake2b("\0".join(self.name()).encode(), digest_size=RESOURCE.itemsize).digest()
        return [np.frombuffer(digest, RESOURCE).reshape(())]


class ReadVariable(Dynamic):
    operators = ("READ_VARIABLE",)
    ports = (Port("handle"),)

    def prepare(self) -> None:
        super().prepare()
        _require_handle(self.inputs[0])

    def run(self, handle: Array) -> list[Array]:
        if (value := self.session.variables.get(handle.tobytes())) is None:
            raise UnsupportedModelError("reading a variable that was never assigned is out of scope")
        if dtype_name(value.dtype) != self.outputs[0].dtype:
            raise InvalidModelError(f"the variable has type {value.dtype}, not {self.outputs[0].dtype}")
        return [value]


class AssignVariable(Dynamic):
    operators = ("ASSIGN_VARIABLE",)
    ports = (Port("handle"), Port("value"))
    output_count = 0

    def prepare(self) -> None:
        super().prepare()
        _require_handle(self.inputs[0])

    def run(self, handle: Array, value: Array) -> list[Array]:
        self.session.variables[handle.tobytes()] = value.copy()
        return []
