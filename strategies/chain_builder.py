"""A chain while it is being drawn: its calls so far, and the tensors that the next one may read."""

from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

from ..model.dtypes import PACKED
from ..oracle.bounds import is_too_wide
from ..oracle.call import Call, Context, Operand
from ..oracle.call_verdict import CallVerdict, examine
from ..oracle.registry import SPECS
from .call_edits import data_indices
from .calls import draw_call
from .draft import Draft, Port
from .factory import OperandFactory, Unfit
from .pairs import FOLLOWERS
from .recipe import make_call

_MAX_ELEMENTS, _MAX_OUTPUTS = 1500, 8


class ChainBuilder:
    def __init__(self, factory: OperandFactory) -> None:
        self.factory = factory
        self.calls: list[Call] = []
        self.call_verdicts: list[CallVerdict] = []
        self.links: dict[Port, Port] = {}
        self.tensors: dict[Port, Operand] = {}
        self.newest: list[Operand] = []

    def start(self, op: str) -> None:
        """Begin again, with this operator."""
        self.calls, self.call_verdicts, self.links, self.tensors = [], [], {}, {}
        self.add(draw_call(self.factory, op))

    def extend(self, op: str, newest: bool = False) -> bool:
        """Apply an operator to one of the last call's outputs, or sometimes to any earlier tensor."""
        source = self.factory.source
        if not self.calls:
            return False
        data = source.pick(self.newest if newest or source.chance(72) else list(self.tensors.values()))
        self.factory.dtype, self.factory.quantization = data.dtype, data.quantization  # for any further operands
        with suppress(Unfit):
            return self.add_if_small(self.sharing(draw_call(self.factory, op, data)))
        return False

    def repeat(self) -> bool:
        """The last call again, with the same parameters: on its own result, or else on the same data."""
        call = self.calls[-1]
        onwards = call.with_operand(SPECS[call.op].data_index, self.newest[0])
        return self.add_if_small(onwards) or self.add_if_small(call)

    def follow(self, pair: str, op: str) -> bool:
        follower = FOLLOWERS.get(pair)
        self.factory.begin_call(())
        return follower is not None and self.add_if_small(follower(self.factory, op, self.calls[-1], self.newest))

    def sharing(self, call: Call) -> Call:
        """Replaces some of the call's other data operands with tensors of the same kind that the chain has."""
        for i in data_indices(call)[1:]:
            operand = call.operands[i]
            alike = [x for x in self.tensors.values() if _kind(x) == _kind(operand)]
            if alike and self.factory.source.chance(60):
                call = call.with_operand(i, self.factory.source.pick(alike))
        return call

    def add_if_small(self, call: Call) -> bool:
        call_verdict = examine(call)
        outputs = call_verdict.outputs or []
        largest = max((prod(output.shape) for output in outputs), default=0)
        deepest = max((len(output.shape) for output in outputs), default=0)
        fits = len(outputs) <= _MAX_OUTPUTS and largest <= _MAX_ELEMENTS and deepest <= self.factory.scope.max_rank
        # Intervals grow along a chain, and one that has grown too wide would pass any answer.
        if is_added := call_verdict.status == "valid" and fits and not any(map(is_too_wide, call_verdict.bounds())):
            self.add(call, call_verdict)
        return is_added

    def add(self, call: Call, call_verdict: CallVerdict | None = None) -> None:
        if SPECS[call.op].forwards_tensors and call_verdict is None:
            states = (each.notes.state for each in reversed(self.call_verdicts))
            call = replace(call, context=Context(next(filter(None, states), {})))
        step, call_verdict = len(self.calls), call_verdict or examine(call)
        for i, operand in enumerate(call.operands):
            port = Port(step, "operand", i)
            if earlier := next((other for other, x in self.tensors.items() if x is operand), None):
                self.links[port] = earlier
            elif SPECS[call.op].input(i).role == "data" and operand.dtype not in PACKED and _has_one_scale(operand):
                self.tensors[port] = operand
        results = zip(call_verdict.values(), call_verdict.tensors(), call_verdict.bounds(), strict=True)
        self.newest = [Operand(value, False, tensor.quantization, bounds) for value, tensor, bounds in results]
        self.tensors.update((Port(step, "output", i), operand) for i, operand in enumerate(self.newest))
        self.calls.append(call)
        self.call_verdicts.append(call_verdict)

    def apply(self, op: str, /, *operands: Operand, **options: Any) -> Operand:
        """Add a call, and return its first output."""
        self.add(make_call(op, *operands, **options))
        return self.newest[0]

    def draft(self) -> Draft:
        """The finished chain. Some of its intermediate results are graph outputs too."""
        if len(self.calls) < 2:  # no operator accepts the result, so the call is made twice on one input
            self.add(self.calls[0])
        read = sorted({port for port in self.links.values() if port.side == "output"})
        exposed = frozenset(port for port in read if self.factory.source.chance(18))
        return Draft.of_call_verdicts(self.call_verdicts, self.links, exposed)


def _has_one_scale(x: Operand) -> bool:
    return x.quantization is None or x.quantization.is_per_tensor


def _kind(x: Operand) -> tuple[object, ...]:
    return x.dtype, x.shape, x.constant, x.quantization
