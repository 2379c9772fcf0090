"""IF, WHILE and STABLEHLO_COMPOSITE. All their data has one type and shape, but for the counter that WHILE has last."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np

from ...model import Graph, Operator
from ...model.graph import Shape
from ...model.subgraphs import CALLED
from ...oracle.call import Call, Operand
from ...oracle.call_verdict import examine
from ...oracle.registry import data_of
from ..arithmetic.numbers import counting, numbers
from ..arithmetic.operands import first_operand
from ..call_edits import data_indices
from ..composites import COMPOSITE, GENERIC, KNOWN, composite, draw_known, draw_known_data, plainer_known, reshape_known
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, Rewrite, resized
from ..subgraphs import Subgraph, as_type, has_arithmetic, substituted, with_subgraphs_rebuilt

_MAX_ELEMENTS = 2**16


def draw_data(factory: OperandFactory) -> Operand:
    return first_operand(factory, factory.shape(range(5), huge=False), most=1000)


def _with_others(factory: OperandFactory, x: Operand) -> list[Operand]:
    if x.rank > 4 or x.value.size > 8 * _MAX_ELEMENTS:
        raise Unfit
    count = factory.source.weighted({0: 4, 1: 5, 2: 3, 5: 1 if x.value.size < 100 else 0})
    values = (
        numbers(factory.flavour, x.dtype, x.shape, factory.take(x.shape), x.quantization, 1000) for _ in range(count)
    )
    return [x, *(Operand(each, factory.source.chance(15), x.quantization) for each in values)]


def _results(
    factory: OperandFactory, graph: Subgraph, data: Sequence[int], count: int, *, grows: bool, nests: bool
) -> list[int]:
    """`count` tensors, computed from the data by a few operators. With `grows`, the first gets one more row."""
    source, live, results = factory.source, list(data), [data[i % len(data)] for i in range(count)]
    x = graph.operands[data[0]]
    for _ in range(source.weighted({1: 6, 2: 4, 3: 2, 0: 2}) if has_arithmetic(x) else 0):
        place = source.below(count)
        op = source.weighted({"ADD": 5, "SUB": 3, "MAXIMUM": 1, "MUL": 0 if x.quantization else 2})
        if nests and not grows and factory.rarely(10):
            results[place] = _nested(factory, graph, results[place])
        elif op == "MUL" or grows or not source.chance(50):
            results[place] = graph.add(op, results[place], graph.steps(data[0], source.pick((2, 3, -2))))
        else:
            results[place] = graph.add(op, results[place], source.pick(live))
        live.append(results[place])
    if grows:
        row = graph.steps(data[0], counting("int32", (1, *x.shape[1:]), 0, None))
        results[0] = graph.add("CONCATENATION", results[0], row, axis=0)
        return results
    if source.chance(15):
        results[source.below(count)] = source.pick(live)
    if x.value.size and source.chance(8):
        results[source.below(count)] = graph.steps(data[0], counting("int32", x.shape, 3, None) % 2)
    return results[1:] + results[:1] if source.chance(25) else results


def _nested(factory: OperandFactory, graph: Subgraph, index: int) -> int:
    call = factory.source.pick((_if, _while))(factory, [graph.operands[index]], is_nested=True)
    others = (index if x is graph.operands[index] else graph.constant(x.value, x.dtype) for x in call.operands)
    return graph.add_call(call, list(others))[0]


def _may_grow(factory: OperandFactory, x: Operand) -> bool:
    return has_arithmetic(x) and x.rank > 0 and factory.source.chance(15)


def _if(factory: OperandFactory, data: Sequence[Operand], is_nested: bool = False) -> Call:
    source, options = factory.source, {}
    count = 1 if is_nested else source.weighted({1: 5, 2: 4, 3: 2})
    for option in CALLED["IF"]:
        branch, grows = Subgraph(data), not is_nested and source.chance(50) and _may_grow(factory, data[0])
        options[option] = branch.graph(
            _results(factory, branch, branch.inputs, count, grows=grows, nests=not is_nested)
        )
    value = np.full(source.pick(((), (1,))), not source.chance(50))
    return Call("IF", (Operand(value, is_nested or source.chance(15)), *data), options)


def _while(factory: OperandFactory, data: Sequence[Operand], is_nested: bool = False) -> Call:
    source, grows = factory.source, not is_nested and _may_grow(factory, data[0])
    counter = Operand(np.array(source.pick((0, 0, 2)), np.int32), is_nested or source.chance(60))
    body = Subgraph([*data, counter], grows=grows)
    iterations = source.weighted({1: 4, 2: 5, 3: 3, 4: 1, 0: 3})
    results = _results(factory, body, body.inputs[:-1], len(data), grows=grows, nests=not is_nested)
    return _loop([*data, counter], body, results, iterations, grows=grows)


def _loop(operands: Sequence[Operand], body: Subgraph, results: Sequence[int], iterations: int, *, grows: bool) -> Call:
    condition, end = Subgraph(operands, grows=grows), int(operands[-1].value) + iterations
    continues = condition.add("LESS", condition.inputs[-1], condition.constant(end, "int32"))
    next_count = body.add("ADD", body.inputs[-1], body.constant(1, "int32"))
    options = {"cond_subgraph": condition.graph([continues]), "body_subgraph": body.graph([*results, next_count])}
    return Call("WHILE", tuple(operands), options)


def _composite(factory: OperandFactory, data: Sequence[Operand]) -> Call:
    graph, count = Subgraph(data), factory.source.weighted({1: 6, 2: 3, 3: 1})
    results = _results(factory, graph, graph.inputs, count, grows=_may_grow(factory, data[0]), nests=True)
    return composite(GENERIC, data, graph.graph(results), {})


def draw(build: Callable[[OperandFactory, Sequence[Operand]], Call], factory: OperandFactory, x: Operand) -> Call:
    return build(factory, _with_others(factory, x))


def draw_composite(factory: OperandFactory, x: Operand) -> Call:
    with suppress(Unfit):
        if factory.source.chance(80):
            return draw_known(factory, x)
    return draw(_composite, factory, x)


def draw_composite_data(factory: OperandFactory) -> Operand:
    is_known = factory.dtype == "float32" and factory.scope.max_rank >= 4 and factory.source.chance(70)
    return draw_known_data(factory) if is_known else draw_data(factory)


def _with_data(call: Call, edit: Callable[[int, Operand], Operand]) -> Call:
    places = data_indices(call)
    return with_subgraphs_rebuilt(
        call.with_operands([edit(i, x) if i in places else x for i, x in enumerate(call.operands)])
    )


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    if call.options.get("name") in KNOWN:
        return reshape_known(call, shape)
    return _with_data(call, lambda _, x: resized(x, shape))


def retype(call: Call, dtype: str) -> Call:
    return _with_data(call, lambda i, x: as_type(x, dtype, 7 * i))


def _plainer_subgraphs(call: Call) -> Iterator[Call]:
    """Subgraphs with an operator removed, or an output replaced. A loop's counter is left alone."""
    if call.options.get("name") in KNOWN:  # its name says what it computes
        return
    if call.op == "WHILE":
        yield with_subgraphs_rebuilt(call.with_options(body_subgraph=_without_growth(call.options["body_subgraph"])))
    for option in ("body_subgraph",) if call.op == "WHILE" else CALLED[call.op]:
        graph: Graph = call.options[option]
        counter = graph.outputs[-1] if call.op == "WHILE" else None
        others = [
            substituted(graph, each.outputs[0], each.inputs[1 if each.name == "IF" else 0])
            for each in graph.operators
            if each.outputs and len(each.inputs) > 1 and counter not in each.outputs
        ]
        others += (
            _with_own_output(graph, place)
            for place, index in enumerate(graph.outputs)
            if index != counter and graph.inputs
        )
        yield from (with_subgraphs_rebuilt(call.with_options(**{option: other})) for other in others)


def _without_growth(graph: Graph) -> Graph:
    joins = [each for each in graph.operators if each.name == "CONCATENATION"]
    others = tuple(each for each in graph.operators if each not in joins)
    return substituted(graph._replace(operators=others), joins[0].outputs[0], joins[0].inputs[0]) if joins else graph


def _with_own_output(graph: Graph, place: int) -> Graph:
    """Replaces the output at `place` with the sum of an input and itself."""
    index = graph.inputs[place % len(graph.inputs)]
    added = Operator("ADD", (index, index), (len(graph.tensors),))
    outputs = (*graph.outputs[:place], len(graph.tensors), *graph.outputs[place + 1 :])
    return graph._replace(
        tensors=(*graph.tensors, graph.tensors[index]), operators=(*graph.operators, added), outputs=outputs
    )


def _fewer_tensors(call: Call) -> Iterator[Call]:
    """First the call with the fewest inputs and outputs, then those with one fewer than now."""
    fewest = call
    while (other := next(_one_tensor_less(fewest), None)) is not None:
        fewest = other
    return chain([fewest], _one_tensor_less(call))


def _one_tensor_less(call: Call) -> Iterator[Call]:
    places, graphs = data_indices(call), {option: call.options[option] for option in CALLED[call.op]}
    if call.options.get("name") in KNOWN:
        return
    count = len(graphs[CALLED[call.op][-1]].outputs)
    for place in range(count) if call.op != "WHILE" and count > 1 else ():
        yield with_subgraphs_rebuilt(
            call.with_options(**{name: _without_output(graph, place) for name, graph in graphs.items()})
        )
    for place, position in enumerate(places) if len(places) > 1 else ():
        others = {name: _without_input(graph, place) for name, graph in graphs.items()}
        if call.op == "WHILE":
            others["body_subgraph"] = _without_output(others["body_subgraph"], place)
        yield with_subgraphs_rebuilt(
            call.with_operands(call.operands[:position] + call.operands[position + 1 :]).with_options(**others)
        )


def _without_output(graph: Graph, place: int) -> Graph:
    return graph._replace(outputs=graph.outputs[:place] + graph.outputs[place + 1 :])


def _without_input(graph: Graph, place: int) -> Graph:
    kept = graph.inputs[:place] + graph.inputs[place + 1 :]
    return substituted(graph, graph.inputs[place], kept[0])._replace(inputs=kept)


def _other_condition(call: Call) -> Iterator[Call]:
    condition, (then, otherwise) = call.operands[0], map(call.options.get, CALLED["IF"])
    yield call.with_operand(0, Operand(condition.value.reshape(())))
    yield call.with_values(0, ~condition.value).with_options(then_subgraph=otherwise, else_subgraph=then)
    yield from (
        with_subgraphs_rebuilt(call.with_options(then_subgraph=each, else_subgraph=each)) for each in (then, otherwise)
    )


def _other_counts(call: Call) -> Iterator[Call]:
    if (counter := call.operands[-1]).dtype == "int32":
        yield from (call.with_values(len(call.operands) - 1, counter.value + more) for more in (3, 2, 1, -1))


def invalidate(call: Call) -> Iterator[Call]:
    for option in CALLED[call.op]:
        graph: Graph = call.options[option]
        yield call.with_options(**{option: graph._replace(outputs=(*graph.outputs, graph.outputs[0]))})
        # The operator on a loop's counter stays valid, so that a runtime which accepts the model still ends.
        if len(graph.operators) > (1 if call.op == "WHILE" else 0):
            first = graph.operators[0]._replace(inputs=graph.operators[0].inputs[:1])
            yield call.with_options(**{option: graph._replace(operators=(first, *graph.operators[1:]))})
    if call.op == "WHILE":
        condition, zero = call.options["cond_subgraph"], call.operands[-1].holding(0)
        stopped = call.with_operand(len(call.operands) - 1, zero)
        yield stopped.with_options(cond_subgraph=condition._replace(outputs=condition.inputs[-1:]))
        never = Subgraph(call.operands)
        yield call.with_options(cond_subgraph=never.graph([never.constant([[False]], "bool")]))
        *others, last = examine(call).tensors()
        yield call.declaring((*others, last._replace(dtype="float32")))


def _wired(graph: Subgraph, wiring: Sequence[str]) -> list[int]:
    a, b = graph.inputs[:2]
    ones = np.ones(graph.operands[a].shape)
    tensors = {"a": a, "b": b, "a - b": graph.add("SUB", a, b), "constant": graph.steps(a, ones)}
    return [tensors[name] for name in wiring]


def box_call(op: str, shape: Shape, first: str, second: str, number: int) -> Call:
    data = [Operand(counting("float32", shape, start, None)) for start in (0, 7)]
    operands = [*data, Operand(np.array(0, np.int32), constant=True)] if op == "WHILE" else data
    graph = Subgraph(operands)
    results = _wired(graph, (first, second))
    if op == "WHILE":
        return _loop(operands, graph, results, number, grows=False)
    if op == COMPOSITE:
        return composite(GENERIC, data, graph.graph(results), {})
    branches = {"then_subgraph": graph.graph(results), "else_subgraph": graph.graph(results[::-1])}
    return Call("IF", (Operand(np.array(bool(number))), *data), branches)


def _box(op: str) -> Box:
    more, count = {"IF": (", on both branches", 2), "WHILE": (", for 0 to 3 iterations", 4)}.get(op, ("", 1))
    outputs = ("a", "b", "a - b", "constant")
    return Box(
        f"two outputs that are each an input, a difference or a constant, on four shapes{more}",
        ([op], [(), (3,), (2, 3), (1, 2, 1, 3)], outputs, outputs, range(count)),
        box_call,
    )


def recipe(op: str, build: Callable[[OperandFactory, Sequence[Operand]], Call], own: dict[str, Rewrite]) -> Recipe:
    return Recipe(
        op,
        draw_composite if op == COMPOSITE else partial(draw, build),
        reshape,
        (_box(op),),
        data=draw_composite_data if op == COMPOSITE else draw_data,
        rewrites={
            **own,
            "count.": _fewer_tensors,
            "subgraph.": _plainer_subgraphs,
            "data.": lambda call: [retype(call, data_of(call).dtype)],
        },
        invalidate=invalidate,
        retype=retype,
        default_cases=300,
    )


RECIPES = [
    recipe("IF", _if, {"if.": _other_condition}),
    recipe("WHILE", _while, {"while.": _other_counts}),
    recipe(COMPOSITE, _composite, {"composite.": plainer_known}),
]
