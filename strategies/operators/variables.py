"""VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE and CALL_ONCE. None can stand alone; see `variable_graphs.py`."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NoReturn

import numpy as np

from ...model import Graph, Operator, Tensor
from ...model.graph import Options, Shape
from ...oracle.call import Call, Operand
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Recipe, counted, resized
from ..subgraphs import as_type

HANDLE, READ, ASSIGN, ONCE = "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CALL_ONCE"

Setup = list[tuple[Options, Operand]]  # the first value of each variable, by the options of its handle


def initializer(setup: Setup) -> Call:
    firsts = tuple((tuple(options.items()), Tensor.constant(x.value, x.quantization)) for options, x in setup)
    return Call(ONCE, (), {"init_subgraph": _assigning(firsts)})


@lru_cache(maxsize=8)  # so that two calls of one subgraph still share it after an edit of both
def _assigning(firsts: tuple[tuple[tuple[tuple[str, str], ...], Tensor], ...]) -> Graph:
    tensors, operators = list[Tensor](), list[Operator]()
    for options, first in firsts:
        handle = len(tensors)
        tensors += Tensor("resource", (), name=f"handle_{handle}"), first._replace(name=f"first_{handle}")
        operators += Operator(HANDLE, (), (handle,), dict(options)), Operator(ASSIGN, (handle, handle + 1), ())
    return Graph(tuple(tensors), tuple(operators), (), (), "initializer")


def _setup_of(call: Call) -> Setup:
    graph: Graph = call.options["init_subgraph"]
    names = {each.outputs[0]: each.options for each in graph.operators if each.name == HANDLE}
    pairs = (
        (names.get(each.inputs[0]), graph.tensors[each.inputs[1]]) for each in graph.operators if each.name == ASSIGN
    )
    return [
        (options, Operand(first.array(), True, first.quantization))
        for options, first in pairs
        if options and first.data
    ]


def _with_values(call: Call, edit: Callable[[Operand], Operand]) -> Call:
    if call.op == ONCE:
        return initializer([(name, edit(x)) for name, x in _setup_of(call)])
    return call.with_operand(1, edit(call.operands[1])) if call.op == ASSIGN else call


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    return _with_values(call, lambda x: resized(x, shape))


def retype(call: Call, dtype: str) -> Call:
    return _with_values(call, lambda x: as_type(x, dtype, 30 if call.op == ONCE else 0))


def renamed(call: Call, rename: Callable[[str, str], tuple[str, str]]) -> Call:
    """`rename` takes and gives a container and a name."""

    def changed(options: Options) -> Options:
        container, name = rename(options["container"] or "", options["shared_name"] or "")
        return {"container": container, "shared_name": name}

    if call.op == ONCE:
        return initializer([(changed(name), x) for name, x in _setup_of(call)])
    return call.with_options(**changed(call.options)) if call.op == HANDLE else call


def _fewer_variables(call: Call) -> Iterator[Call]:
    setup = _setup_of(call) if call.op == ONCE else []
    return (initializer(setup[:i] + setup[i + 1 :]) for i in range(len(setup)))


def invalidate(call: Call) -> Iterator[Call]:
    x, result = counted((1,)), Tensor("float32", (1,))
    if call.op == ONCE:
        graph: Graph = call.options["init_subgraph"]
        broken = graph._replace(operators=(graph.operators[0], graph.operators[1]._replace(inputs=(0,))))
        yield from (
            call.with_options(init_subgraph=each).declaring(()) for each in (graph._replace(outputs=(1,)), broken)
        )
        yield call.with_operands([x]).declaring(())
    elif call.op == HANDLE:
        yield call.declaring((Tensor("float32", ()),))
    else:
        others, outputs = ((x,), ()) if call.op == ASSIGN else ((), (result,))
        for operands in ((x, *others), (Operand(np.zeros(1, np.int32)), *others), (x, x, x)):
            yield Call(call.op, operands, {}, declared=outputs)


def _cannot_stand_alone(_factory: OperandFactory, _x: Operand) -> NoReturn:
    raise Unfit


RECIPES = [
    Recipe(
        op,
        _cannot_stand_alone,
        reshape,
        (),
        rewrites={"variable.several": _fewer_variables},
        invalidate=invalidate,
        retype=retype,
        default_cases=100,
    )
    for op in (HANDLE, READ, ASSIGN, ONCE)
]
