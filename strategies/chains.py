"""Graphs of 2 to 6 operators, with fan-out, exposed intermediates, and the pairs that optimisers look for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod

from ..oracle.call import Call, Operand
from ..oracle.graph_features import PAIRS
from ..oracle.registry import SPECS
from ..oracle.ruling import Ruling, examine
from .computed_parameters import with_computed_parameter
from .draft import Draft, Port
from .forms.drawing import with_forms
from .maker import Maker, Scope, Unfit
from .pairs import FOLLOWERS, plain_steps
from .source import Source
from .valid import draw_call, with_repeat

MAX_OPERATORS = 6
CHAIN_DTYPES = ("float32", "int8", "int32")
_MAX_ELEMENTS, _MAX_OUTPUTS, _ATTEMPTS = 1500, 8, 30


def draw_chain(source: Source, op: str, ops: Sequence[str], scope: Scope) -> Draft:
    """A chain that holds `op`, with the others from `ops`."""
    chain = _Chain(Maker(source, scope._replace(modest=True)))
    length = source.weighted({2: 7, 3: 5, 4: 3, 5: 2, MAX_OPERATORS: 2})
    pairs = [
        (name, first, second)
        for name, (firsts, seconds, _) in PAIRS.items()
        for first in sorted(firsts)
        for second in sorted(seconds)
        if op in (first, second) and {first, second} <= {op, *ops}
    ]
    if pairs and source.chance(65):
        name, first, second = source.pick(pairs)
        if length > 2 and source.chance(30):
            chain.start(source.pick(ops))
        if first == "STRIDED_SLICE" and not chain.calls and scope.max_rank >= 3 and source.chance(40):
            chain.add(plain_steps(chain.maker))
        elif not chain.extend(first):
            chain.start(first)
        if not (source.chance(70) and chain.follow(name, second)):
            chain.extend(second, newest=True)
    elif source.chance(50):
        chain.start(source.pick(ops))
    if all(call.op != op for call in chain.calls) and not chain.extend(op):
        chain.start(op)
    for _ in range(_ATTEMPTS):
        if len(chain.calls) < length and not (source.chance(10) and chain.repeat()):
            chain.extend(source.pick(ops))
    if len(chain.calls) < 2:  # nothing takes what `op` gives, so it reads the same input twice
        chain.add(chain.calls[0])
    read = sorted({port for port in chain.links.values() if port.side == "output"})
    exposed = frozenset(port for port in read if source.chance(18))
    draft = Draft(tuple(chain.calls), chain.links, exposed)
    if not scope.forms:
        return with_repeat(source, draft)
    if len(draft.calls) < MAX_OPERATORS and scope.fed_parameters and "int32" in scope.dtypes and source.chance(5):
        draft = with_computed_parameter(source, draft, ops)
    return with_forms(source, with_repeat(source, draft))


def draw_backward(source: Source, op: str, ops: Sequence[str], scope: Scope) -> Draft:
    """A test of gradients: mostly of one operator, but also of chains, where gradients add up."""
    # Sums of float16 would round.
    scope = scope._replace(dtypes=("float32", "float64"))
    if source.chance(20):
        return replace(draw_chain(source, op, ops, scope), repeat="once", backward=True)
    call = draw_call(Maker(source, scope), op)
    fed = [x._replace(constant=False) if i == SPECS[op].data_index else x for i, x in enumerate(call.operands)]
    return Draft((call.with_operands(fed),), backward=True)


class _Chain:
    def __init__(self, maker: Maker) -> None:
        self.maker = maker
        self.calls: list[Call] = []
        self.links: dict[Port, Port] = {}
        self.tensors: dict[Port, Operand] = {}
        self.newest: list[Operand] = []

    def start(self, op: str) -> None:
        """Begin again, with this operator."""
        self.calls, self.links, self.tensors = [], {}, {}
        self.add(draw_call(self.maker, op))

    def extend(self, op: str, newest: bool = False) -> bool:
        """Apply an operator to one of the last call's outputs, or sometimes to any earlier tensor."""
        source = self.maker.source
        if not self.calls:
            return False
        data = source.pick(self.newest if newest or source.chance(72) else list(self.tensors.values()))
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
            alike = [x for x in self.tensors.values() if (x.shape, x[1:]) == (operand.shape, operand[1:])]
            if alike and self.maker.source.chance(60):
                call = call.with_operand(i, self.maker.source.pick(alike))
        return call

    def add_if_modest(self, call: Call) -> bool:
        ruling = examine(call)
        outputs = ruling.outputs or []
        largest = max((prod(output.shape) for output in outputs), default=0)
        deepest = max((len(output.shape) for output in outputs), default=0)
        fits = len(outputs) <= _MAX_OUTPUTS and largest <= _MAX_ELEMENTS and deepest <= self.maker.scope.max_rank
        if ruling.status == "valid" and fits:
            self.add(call, ruling)
        return ruling.status == "valid" and fits

    def add(self, call: Call, ruling: Ruling | None = None) -> None:
        step, ruling = len(self.calls), ruling or examine(call)
        for i in SPECS[call.op].indices(call, "data"):
            port, operand = Port(step, "operand", i), call.operands[i]
            if earlier := next((other for other, x in self.tensors.items() if x is operand), None):
                self.links[port] = earlier
            else:
                self.tensors[port] = operand
        pairs = zip(ruling.values(), ruling.tensors(), strict=True)
        self.newest = [Operand(value, False, tensor.quantization) for value, tensor in pairs]
        self.tensors.update((Port(step, "output", i), operand) for i, operand in enumerate(self.newest))
        self.calls.append(call)
