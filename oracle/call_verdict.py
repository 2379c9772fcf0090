"""Applying the rules to one call."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..model.dtypes import QUANTIZABLE
from ..model.errors import LimitError
from ..model.graph import Array, Tensor
from ..model.limits import check_size
from .arithmetic.result import Computed
from .arithmetic.windows import MAX_READS
from .bounds import Bounds, moved_bounds
from .call import Call, Operand
from .common_checks import RECOVERABLE, check_operands, checked_outputs, overflows
from .index_map import FILL, Output
from .notes import Notes, Stop
from .registry import SPECS, data_of
from .traits import traits

Status: TypeAlias = Literal["valid", "invalid", "unspecified"]

_LARGE = 2**20  # elements


class CallVerdict(NamedTuple):
    call: Call
    notes: Notes
    outputs: Sequence[Output | Computed] | None  # None when a broken rule leaves no shapes

    @property
    def status(self) -> Status:
        return "invalid" if self.notes.breaches else "unspecified" if self.notes.gaps else "valid"

    @property
    def rule(self) -> str:
        """The first rule broken, or else the first gap; empty for a valid call."""
        return next(iter(self.notes.breaches or self.notes.gaps), "")

    @property
    def features(self) -> list[str]:
        """The operator's own features and the common ones. This reads the data and computes the outputs."""
        if self.outputs is None:
            return list(self.notes.features)
        found = self.notes.features + traits(SPECS[self.call.op], self.call, self.outputs)
        if self.status == "valid":
            found += (feature for y in self.outputs if isinstance(y, Computed) for feature in y.features)
        return found

    @property
    def has_result(self) -> bool:
        """Whether the rules give values: also for an invalid call whose only fault is how it declares its outputs."""
        return not self.notes.gaps and self.notes.breaches.keys() <= RECOVERABLE

    @property
    def is_computable(self) -> bool:
        """Windows can read far more than any tensor holds, and so reach a limit that `examine` does not check."""
        if SPECS[self.call.op].family != "windows" or not self.has_result:
            return True
        try:
            if max(prod(part.shape) for part in (*self.call.operands, *(self.outputs or ()))) ** 2 > MAX_READS:
                self.values()
        except LimitError:
            return False
        return True

    def with_other_data(self, operands: Sequence[Operand]) -> "CallVerdict":
        """For operands that differ only in the values of the data or the fill. No index map depends on the data."""
        call, spec = self.call.with_operands(operands), SPECS[self.call.op]
        if spec.types or spec.indices(call, "fill") or self.call.declared is not None:
            return examine(call)
        return self._replace(call=call)

    def tensors(self) -> tuple[Tensor, ...]:
        """The outputs, declared as the rules give them."""
        assert self.outputs is not None
        data = data_of(self.call)
        quantization = self.call.quantization_after(data)
        return tuple(
            Tensor(y.dtype, y.shape, y.quantization, None, y.signature)
            if isinstance(y, Computed)
            else Tensor(data.dtype, y.shape, quantization)
            for y in self.outputs
        )

    def values(self) -> list[Array]:
        """The outputs. For an operator that computes, they are the stored values nearest to the real ones."""
        if SPECS[self.call.op].types:
            return [output.expected for output in self.outputs or () if isinstance(output, Computed)]
        return self._moved(self.call)

    def bounds(self) -> list[Bounds | None]:
        """For each output; None where it must be bit-exact."""
        assert self.outputs is not None
        if SPECS[self.call.op].types:
            return [output.bounds for output in self.outputs if isinstance(output, Computed)]
        if not any(operand.bounds for operand in self.call.operands):
            return [None] * len(self.outputs)
        low, high = (
            self._moved(
                self.call.with_operands([x.holding(getattr(x.bounds, end, x.value)) for x in self.call.operands])
            )
            for end in ("low", "high")
        )
        return list(map(moved_bounds, low, high))

    def _moved(self, call: Call) -> list[Array]:
        spec = SPECS[call.op]
        data = data_of(call)
        moved = {i: call.operands[i].value for i in spec.indices(call, "data", "fill")}
        quantization = call.quantization_after(data)
        if not quantization or data.dtype not in QUANTIZABLE:
            return self.move(moved, 0)
        if spec.requantize:
            moved = {i: spec.requantize(call, call.operands[i]) for i in moved}
        return self.move(moved, quantization.zero_point)

    def move(self, operands: dict[int, Array], fill: int) -> list[Array]:
        """Applies the index maps to these arrays, which replace the data operands."""
        assert self.outputs is not None
        last = max(operands)
        starts = self.call.starts if last else (0, operands[0].size)
        maps = [output.index_map() for output in self.outputs if isinstance(output, Output)]
        if len(operands) == 1 and operands[last].size > _LARGE:  # read where it lies, since a copy may cost gigabytes
            flat, filler = operands[last].reshape(-1), np.array(fill, operands[last].dtype)
            return [np.where(each == FILL, filler, flat.take(each - starts[last], mode="clip")) for each in maps]
        pool = np.empty(starts[last + 1] + 1, operands[last].dtype)
        for index, value in operands.items():
            pool[starts[index] : starts[index + 1]] = value.ravel()
        pool[-1] = fill
        return [np.asarray(pool[each]) for each in maps]


def apply_rules(call: Call, *, with_parameters: bool = True) -> CallVerdict:
    """Validity and shapes, but no values yet. Without the parameters' values, it checks only the operands."""
    spec, notes, outputs = SPECS[call.op], Notes(), None
    with suppress(Stop):
        check_operands(spec, call, notes)
        if with_parameters:
            outputs = checked_outputs(spec, call, notes)
    return CallVerdict(call, notes, outputs)


def examine(call: Call) -> CallVerdict:
    """Like `apply_rules`, but raises LimitError for outputs that are too large."""
    verdict = apply_rules(call)
    outputs = verdict.outputs
    # Nothing can allocate an output that overflows, so a backend may be shown it.
    if outputs and (not verdict.notes.breaches or (call.declared and not overflows(outputs[0].shape))):
        item_size = data_of(call).value.itemsize
        for output in outputs:
            check_size(output.shape, item_size, f"the output of {call.op}")
    return verdict
