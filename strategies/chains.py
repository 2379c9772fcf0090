"""Graphs of 2 to 6 operators that move data, with fan-out, exposed results, and the pairs that optimisers look for."""

from collections.abc import Sequence
from dataclasses import replace

from ..oracle.graph_features import PAIRS
from ..oracle.registry import MOVEMENT, SPECS
from .calls import draw_call
from .chain_builder import ChainBuilder
from .computed_parameters import with_computed_parameter
from .draft import Draft
from .factory import OperandFactory, Scope
from .forms.draw import with_forms
from .pairs import plain_steps
from .source import Source
from .valid import with_repeat

MAX_OPERATORS = 6
CHAIN_DTYPES = ("float32", "int8", "int32")
GRADIENT_DTYPES = ("float32", "float64")  # sums of float16 would round
_ATTEMPTS = 30


def draw_chain(source: Source, op: str, ops: Sequence[str], scope: Scope) -> Draft:
    """A chain that holds `op`, with the others from those of `ops` that move data."""
    ops = [other for other in ops if other in MOVEMENT]
    chain = ChainBuilder(OperandFactory(source, scope._replace(small=True)))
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
            chain.add(plain_steps(chain.factory))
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
    draft = chain.draft()
    if not scope.forms:
        return with_repeat(source, draft)
    if len(draft.calls) < MAX_OPERATORS and scope.fed_parameters and "int32" in scope.dtypes and source.chance(5):
        draft = with_computed_parameter(source, draft, ops)
    return with_forms(source, with_repeat(source, draft))


def draw_backward(source: Source, op: str, ops: Sequence[str], scope: Scope) -> Draft:
    """A test of gradients: mostly of one operator, but also of chains, where gradients add up."""
    scope = scope._replace(dtypes=GRADIENT_DTYPES)
    if source.chance(20):
        return replace(draw_chain(source, op, ops, scope), repeat="once", backward=True)
    call = draw_call(OperandFactory(source, scope), op)
    fed = [x._replace(constant=False) if i == SPECS[op].data_index else x for i, x in enumerate(call.operands)]
    return Draft((call.with_operands(fed),), backward=True)
