"""A chain while it is being drawn: its calls so far, and the tensors that the next one may read."""

from contextlib import suppress
from math import prod

from ..oracle.bounds import tells_little
from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS
from ..oracle.ruling import Ruling, examine
from .draft import Draft, Port
from .maker import Maker, Unfit
from .pairs import FOLLOWERS
from .valid import draw_call

_MAX_ELEMENTS, _MAX_OUTPUTS = 1500, 8


class ChainBuilder:
    def __init__(self, maker: Maker) -> None:
        self.maker = maker
        self.calls: list[Call] = []
        self.rulings: list[Ruling] = []
        self.links: dict[Port, Port] = {}
        self.tensors: dict[Port, Operand] = {}
        self.newest: list[Operand] = []

    def start(self, op: str) -> None:
        """Begin again, with this operator."""
        self.calls, self.rulings, self.links, self.tensors = [], [], {}, {}
        self.add(draw_call(self.maker, op))

    def extend(self, op: str, newest: bool = False) -> bool:
        """Apply an operator to one of the last call's outputs, or sometimes to any earlier tensor."""
        source = self.maker.source
        if not self.calls:
            return False
        data = source.pick(self.newest if newest or source.chance(72) else list(self.tensors.values()))
        self.maker.dtype, self.maker.quantization = data.dtype, data.quantization  # for any further operands
        with suppress(Unfit):
            return self.add_if_modest(self.sharing(draw_call(self.maker, op, data)))
        return False

    def repeat(self) -> bool:
        """The last call again, with the same parameters: on its own result, or else on the same data."""
        call = self.calls[-1]
        onwards = call.with_operand(SPECS[call.op].data_index, self.newest[0])
        return self.add_if_modest(onwards) or self.add_if_modest(call)

    def follow(self, pair: str, op: str) -> bool:
        follower = FOLLOWERS.get(pair)
        self.maker.begin_call(())
        return follower is not None and self.add_if_modest(follower(self.maker, op, self.calls[-1], self.newest))

    def sharing(self, call: Call) -> Call:
        """The call with some further data operands replaced by like tensors that the chain already has."""
        for i in SPECS[call.op].indices(call, "data")[1:]:
            operand = call.operands[i]
            alike = [x for x in self.tensors.values() if _kind(x) == _kind(operand)]
            if alike and self.maker.source.chance(60):
                call = call.with_operand(i, self.maker.source.pick(alike))
        return call

    def add_if_modest(self, call: Call) -> bool:
        ruling = examine(call)
        outputs = ruling.outputs or []
        largest = max((prod(output.shape) for output in outputs), default=0)
        deepest = max((len(output.shape) for output in outputs), default=0)
        fits = len(outputs) <= _MAX_OUTPUTS and largest <= _MAX_ELEMENTS and deepest <= self.maker.scope.max_rank
        # Intervals grow along a chain, and one that has grown too wide would pass any answer.
        if is_added := ruling.status == "valid" and fits and not any(map(tells_little, ruling.bounds())):
            self.add(call, ruling)
        return is_added

    def add(self, call: Call, ruling: Ruling | None = None) -> None:
        step, ruling = len(self.calls), ruling or examine(call)
        for i, operand in enumerate(call.operands):
            port = Port(step, "operand", i)
            if earlier := next((other for other, x in self.tensors.items() if x is operand), None):
                self.links[port] = earlier
            elif SPECS[call.op].input(i).role == "data":
                self.tensors[port] = operand
        results = zip(ruling.values(), ruling.tensors(), ruling.bounds(), strict=True)
        self.newest = [Operand(value, False, tensor.quantization, bounds) for value, tensor, bounds in results]
        self.tensors.update((Port(step, "output", i), operand) for i, operand in enumerate(self.newest))
        self.calls.append(call)
        self.rulings.append(ruling)

    def draft(self) -> Draft:
        """Some of the results that are read are graph outputs too."""
        if len(self.calls) < 2:  # nothing takes what the operator gives, so it reads the same input twice
            self.add(self.calls[0])
        read = sorted({port for port in self.links.values() if port.side == "output"})
        exposed = frozenset(port for port in read if self.maker.source.chance(18))
        return Draft.of_rulings(self.rulings, self.links, exposed)


def _kind(x: Operand) -> tuple[object, ...]:
    return x.dtype, x.shape, x.constant, x.quantization
