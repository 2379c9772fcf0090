"""Graphs with variables: a few that are read and assigned in turns, and the layers of a streaming model."""

from collections.abc import Sequence

import numpy as np

from ..model import Graph, Operator, Tensor
from ..model.graph import Options, Shape
from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS
from .arithmetic.operands import first_operand
from .chain_builder import ChainBuilder
from .draft import Draft
from .factory import OperandFactory
from .operators.variables import ASSIGN, HANDLE, ONCE, READ, initializer
from .recipe import integers

# What is done to one variable in an invocation: r reads it, and a assigns it.
_AFTER_SETUP, _WITHOUT_SETUP = ("ra", "rar", "raa", "rara"), ("ar", "arar", "aar")
_LONG_NAME = "model/sequential/streaming_block/depthwise_convolution/stream/states_{i}"


def _names(factory: OperandFactory, count: int) -> list[Options]:
    """Some differ only in their containers, at the end of a long name, or in their lengths."""
    if factory.source.chance(15):
        return [{"container": f"layer_{i}", "shared_name": "state"} for i in range(count)]
    name = factory.source.weighted({"state_{i}": 6, _LONG_NAME: 2, "state{ones}": 2})
    return [{"container": "", "shared_name": name.format(i=i, ones="_1" * i)} for i in range(count)]


def _value(factory: OperandFactory, shape: Shape) -> Operand:
    return first_operand(factory, shape)._replace(constant=False)


def _assign_if(name: Options, value: Operand, condition: bool) -> Call:
    """An IF that passes a value on, and in one branch assigns it too."""
    tensor = Tensor(value.dtype, value.shape, value.quantization, name="value")
    operators = Operator(HANDLE, (), (1,), name), Operator(ASSIGN, (1, 0), ())
    then = Graph((tensor, Tensor("resource", (), name="handle")), operators, (0,), (0,), "assigning")
    options = {"then_subgraph": then, "else_subgraph": Graph((tensor,), (), (0,), (0,), "passing")}
    return Call("IF", (Operand(np.array(condition)), value), options)


def _draw_shape(factory: OperandFactory) -> Shape:
    return tuple(size or 2 for size in factory.shape(range(5), huge=False))


def draw_program(factory: OperandFactory, op: str, *, branches: bool = False) -> Draft:
    """Reads and assignments of a few variables, in turns. With `branches`, an IF does some of the latter."""
    source, chain, shape = factory.source, ChainBuilder(factory), _draw_shape(factory)
    names = _names(factory, source.weighted({1: 5, 2: 4, 3: 2}))
    shapes = [shape, *(_draw_shape(factory) if source.chance(40) else shape for _ in names[1:])]
    is_set_up = op == ONCE or source.chance(70)
    if is_set_up:
        chain.add(initializer([(name, _value(factory, own)) for name, own in zip(names, shapes, strict=True)]))
    if is_set_up and source.chance(10):  # a second initializer overwrites the last variable
        chain.add(initializer([(names[-1], _value(factory, shapes[-1]))]))
    handles = [chain.apply(HANDLE, **name) for name in names]
    plans = {i: list(source.pick(_AFTER_SETUP if is_set_up else _WITHOUT_SETUP)) for i in range(len(names))}
    reads: list[Operand] = []
    while waiting := [i for i, plan in plans.items() if plan]:
        i = source.pick(waiting)
        handle = chain.apply(HANDLE, **names[i]) if source.chance(10) else handles[i]
        if plans[i].pop(0) == "r":
            reads.append(chain.apply(READ, handle))
        elif is_set_up and source.chance(2):
            chain.add(chain.calls[0])  # which has run already
        elif branches and is_set_up and source.chance(60):
            chain.add(_assign_if(names[i], _value(factory, shapes[i]), source.chance(50)))
        elif (alike := [x for x in reads if x.shape == shapes[i]]) and source.chance(25):
            chain.add(Call(ASSIGN, (handle, source.pick(alike)), {}))
        else:
            if not is_set_up and source.chance(20):
                shapes[i] = shapes[i][::-1] if source.chance(50) else _draw_shape(factory)
            chain.add(Call(ASSIGN, (handle, _value(factory, shapes[i])._replace(constant=source.chance(6))), {}))
    draft = chain.draft()
    return Draft(
        draft.calls,
        draft.links,
        frozenset(port for port in draft.links.values() if draft.calls[port.call].op == READ and port.side == "output"),
    )


def draw_stream(factory: OperandFactory, ops: Sequence[str]) -> Draft:
    """Layers that keep their last frames: read, concatenate, slice and assign. The next layer takes the newest."""
    source, chain = factory.source, ChainBuilder(factory)
    frames, rest = source.pick((1, 2, 3)), source.pick(((1, 3), (2,), (1, 8)))[: max(factory.scope.max_rank - 2, 0)]
    setup = [
        (name, _value(factory, (1, source.pick((2, 1, 4)), *rest))) for name in _names(factory, source.pick((1, 2)))
    ]
    chain.add(initializer(setup))
    x = _value(factory, (1, frames, *rest))
    for name, first in setup:
        handle = chain.apply(HANDLE, **name)
        joined = chain.apply("CONCATENATION", chain.apply(READ, handle), x, axis=1)
        if name is setup[-1][0] and (others := [op for op in ops if not SPECS[op].needs_trace]):
            chain.extend(source.pick(others), newest=True)
        chain.add(Call(ASSIGN, (handle, _frames(chain, joined, frames, frames + first.shape[1])), {}))
        x = _frames(chain, joined, 0, frames)
    return chain.draft()


def _frames(chain: ChainBuilder, x: Operand, begin: int, end: int) -> Operand:
    ends = [0, begin, *[0] * (x.rank - 2)], [1, end, *x.shape[2:]], [1] * x.rank
    return chain.apply("STRIDED_SLICE", x, *map(integers, ends))
