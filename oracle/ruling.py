"""Applying the rules to one call."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..model.dtypes import QUANTIZABLE
from ..model.graph import Array, Tensor
from ..model.limits import check_size
from .call import Call
from .common_checks import check_declared, check_inputs, check_quantization
from .index_map import Output
from .notes import Notes, Stop
from .registry import SPECS
from .traits import traits

Status: TypeAlias = Literal["valid", "invalid", "unspecified"]


class Ruling(NamedTuple):
    call: Call
    notes: Notes
    outputs: list[Output] | None  # None when a broken rule leaves no shapes

    @property
    def status(self) -> Status:
        return "invalid" if self.notes.breaches else "unspecified" if self.notes.gaps else "valid"

    @property
    def rule(self) -> str:
        """The first rule broken, or else the first gap; empty for a valid call."""
        return next(iter(self.notes.breaches or self.notes.gaps), "")

    def tensors(self) -> tuple[Tensor, ...]:
        """The outputs, declared as the rules give them."""
        assert self.outputs is not None
        data = self.call.operands[SPECS[self.call.op].data_index]
        quantization = self.call.output_quantization or data.quantization
        return tuple(Tensor(data.dtype, output.shape, quantization) for output in self.outputs)

    def values(self) -> list[Array]:
        call, spec = self.call, SPECS[self.call.op]
        data = call.operands[spec.data_index]
        moved = {i: call.operands[i].value for i in spec.indices(call, "data", "fill")}
        quantization = call.output_quantization or data.quantization
        if not quantization or data.dtype not in QUANTIZABLE:
            return self.move(moved, 0)
        if spec.requantize:
            moved = {i: spec.requantize(call, call.operands[i]) for i in moved}
        return self.move(moved, quantization.zero_point)

    def move(self, operands: dict[int, Array], fill: int) -> list[Array]:
        """Send these arrays, which stand for the data operands, where the index maps say."""
        assert self.outputs is not None
        last = max(operands)
        starts = self.call.starts if last else (0, operands[0].size)
        pool = np.empty(starts[last + 1] + 1, operands[last].dtype)
        for index, value in operands.items():
            pool[starts[index] : starts[index + 1]] = value.ravel()
        pool[-1] = fill
        return [np.asarray(pool[output.index_map()]) for output in self.outputs]


def examine(call: Call) -> Ruling:
    """Validity, shapes and features, but no values yet. Raises LimitError for outputs that are too large."""
    spec, notes = SPECS[call.op], Notes()
    try:
        check_inputs(spec, call, notes)
        check_quantization(spec, call, notes)
        outputs = spec.outputs(call, notes)
        check_declared(spec, call, outputs, notes)
    except Stop:
        return Ruling(call, notes, None)
    if not notes.breaches or call.declared:
        item_size = call.operands[spec.data_index].value.itemsize
        for output in outputs:
            check_size(output.shape, item_size, f"the output of {call.op}")
    notes.features += traits(spec, call, outputs)
    return Ruling(call, notes, outputs)
