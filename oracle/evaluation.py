"""Running a graph by the rules, forwards and backwards."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..model import Case, InvalidModelError, ModelError, UnsupportedModelError, read
from ..model.dtypes import FLOATS
from ..model.graph import ABSENT, Array, Graph, Operator
from ..model.options import portable_options
from ..model.subgraphs import every_graph
from ..model.wiring import check_runnable, computed_tensors, fit_gradients, fit_inputs, read_tensors
from .arithmetic.result import ends, zero_of
from .bounds import Bounds
from .call import LEFT_OUT, NO_CONTEXT, Call, Context, Operand, Widen
from .call_verdict import CallVerdict, examine
from .index_map import FILL
from .registry import SPECS
from .vocabulary import RULES


class UnspecifiedError(ModelError):
    """No source defines the model's result, or the sources disagree on purpose."""


class Trace(NamedTuple):
    """One invocation, as far as the rules define it."""

    graph: Graph
    call_verdicts: list[CallVerdict]  # it ends early at an operator that has no result
    values: dict[int, Array]
    bounds: dict[int, Bounds]  # of the tensors that depend on arithmetic
    context: Context  # for the next invocation

    @property
    def fault(self) -> CallVerdict | None:
        """The first call verdict that is not valid."""
        return next((call_verdict for call_verdict in self.call_verdicts if call_verdict.status != "valid"), None)

    @property
    def outputs(self) -> list[Array] | None:
        if any(index not in self.values for index in self.graph.outputs):
            return None
        return [self.values[index] for index in self.graph.outputs]

    @property
    def output_bounds(self) -> list[Bounds | None]:
        return list(map(self.bounds.get, self.graph.outputs))


def run(model: bytes, inputs: Sequence[Array]) -> list[Array]:
    """The outputs that the specification requires of a TFLite or Circle model; of arithmetic, the nearest values.

    For a model with state, they are those of its first invocation.
    """
    valid = _valid_trace(read(model), inputs)
    return [valid.values[index].copy() for index in valid.graph.outputs]


def gradients(model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
    """The gradient for each floating-point graph input."""
    return back_propagate(_valid_trace(read(model), inputs), output_gradients)


def _valid_trace(graph: Graph, inputs: Sequence[Array]) -> Trace:
    check_scope(graph)
    result = trace(graph, fit_inputs(graph, inputs))
    if fault := result.fault:
        where = f"operator {result.call_verdicts.index(fault)} ({fault.call.op})"
        if fault.status == "invalid":
            raise InvalidModelError(f"{where} breaks {fault.rule}: {fault.notes.breaches[fault.rule]}")
        raise UnspecifiedError(f"{where} is unspecified ({fault.rule}): {RULES[fault.rule].text}")
    return result


def check_scope(graph: Graph) -> None:
    if outside := sorted({operator.name for each in every_graph(graph) for operator in each.operators} - SPECS.keys()):
        raise UnsupportedModelError(f"operators out of scope: {', '.join(outside)}")
    check_runnable(graph)


def traces(case: Case, widen: Widen | None = None, first: Sequence[CallVerdict] = ()) -> list[Trace]:
    """Each invocation, with the state that the one before has left. `first` is `known` for the first one."""
    found, context = list[Trace](), Context(widen=widen)
    for before, feed in zip((case.feeds[0], *case.feeds), case.feeds, strict=False):
        if context.state and [x.shape for x in before] != [x.shape for x in feed]:
            context = context._replace(state={key: _or_reset(x) for key, x in context.state.items()})
        found.append(trace(case.graph, feed, context, () if found else first))
        context = found[-1].context
    return found


def _or_reset(x: Operand) -> Operand:
    """`state.carry`: after a resize, a state may keep its value or start again."""
    if not x.variable:
        return x
    zero, (_, low, high) = np.array(zero_of(x), x.value.dtype), ends(x)
    return x._replace(bounds=Bounds(np.minimum(low, zero), np.maximum(high, zero)))


def trace(
    graph: Graph,
    inputs: Sequence[Array],
    context: Context = NO_CONTEXT,
    known: Sequence[CallVerdict] = (),
    input_bounds: Sequence[Bounds | None] = (),
) -> Trace:
    """Apply the rules to a graph that is in scope, with inputs that fit it.

    `known` has each operator's call verdict, if the caller has them already.
    """
    needed = read_tensors(graph)
    values = {i: tensor.array() for i, tensor in enumerate(graph.tensors) if tensor.data is not None and i in needed}
    values.update(zip(graph.inputs, inputs, strict=True))
    call_verdicts, bounds, widen = [], dict[int, Bounds](), context.widen

    def enter_bounds(pairs: Iterable[tuple[int, Bounds | None]]) -> None:
        for index, own in pairs:
            if allowed := widen(values[index], own) if widen else own:
                bounds[index] = allowed

    enter_bounds((dict.fromkeys(values) | dict(zip(graph.inputs, input_bounds, strict=False))).items())
    for position, operator in enumerate(graph.operators):
        call_verdict = known[position] if known else examine(lift(graph, operator, values, bounds, context))
        call_verdicts.append(call_verdict)
        if not call_verdict.has_result:
            break
        values.update(zip(operator.outputs, call_verdict.values(), strict=True))
        enter_bounds(zip(operator.outputs, call_verdict.bounds(), strict=True))
        if SPECS[operator.name].needs_trace:
            context = _after(context, graph, operator, call_verdict)
        if call_verdict.notes.breaches and len(graph.operators) > 1:
            break  # later operators would be judged on a tensor that is not as declared
    return Trace(graph, call_verdicts, values, bounds, context)


def _after(context: Context, graph: Graph, operator: Operator, call_verdict: CallVerdict) -> Context:
    state = dict(call_verdict.notes.state or context.state)
    for position, result in call_verdict.notes.written.items():
        bounds = context.widen(result.expected, result.bounds) if context.widen else result.bounds
        state[id(graph), operator.inputs[position]] = result.operand._replace(bounds=bounds, variable=True)
    return context._replace(state=state)


def lift(
    graph: Graph,
    operator: Operator,
    values: dict[int, Array],
    bounds: Mapping[int, Bounds] = {},
    context: Context = NO_CONTEXT,
) -> Call:
    """An operator with the values of its inputs. For most, those after an absent input count as absent too."""
    spec, operands, resized = SPECS[operator.name], [], False
    for position, index in enumerate(operator.inputs):
        if index == ABSENT and not spec.keeps_absent_inputs:
            break
        if index == ABSENT:
            operands.append(LEFT_OUT)
        elif (tensor := graph.tensors[index]).is_variable:
            current = context.state.get((id(graph), index))
            operands.append(current or Operand(tensor.initial(), False, tensor.quantization, variable=True))
        else:
            constant = tensor.data is not None and index not in graph.inputs and index not in operator.outputs
            # Converters leave scales on int32 data, which only some operators read.
            is_plain = tensor.dtype == "int32" and spec.input(position).role == "data" and not spec.reads_int32_scale
            quant = None if is_plain else tensor.quantization
            operands.append(Operand(values[index], constant, quant, bounds.get(index)))
            resized |= values[index].shape != tensor.shape
    declared = tuple(graph.tensors[index] for index in operator.outputs)
    if resized:  # the stored shapes of the outputs no longer bind
        declared = tuple(tensor._replace(has_rank=False) for tensor in declared)
    options = {**spec.options, **portable_options(operator.options)}
    quantization, dtype = (declared[0].quantization, declared[0].dtype) if declared else (None, "")
    inner = tuple(graph.tensors[index]._replace(name="") for index in operator.intermediates if index != ABSENT)
    context = context if spec.forwards_tensors else NO_CONTEXT
    return Call(operator.name, tuple(operands), options, quantization, declared, dtype, inner, context)


def only_moves(graph: Graph) -> bool:
    """Whether every operator only moves data, so that `origins` applies."""
    return not any(SPECS[operator.name].types for operator in graph.operators)


def origins(valid: Trace) -> tuple[list[Array], dict[int, int]]:
    """The index map of a whole graph: for each output element, the number of the element it came from, or FILL.

    The elements of the fed and constant tensors are numbered in one run. The second result says where
    each such tensor's numbers start.
    """
    graph = valid.graph
    computed = computed_tensors(graph)
    numbers, starts, start = {}, {}, 0
    for index, value in valid.values.items():
        if index not in computed:
            numbers[index], starts[index] = np.arange(start, start + value.size).reshape(value.shape), start
            start += value.size
    for operator, call_verdict in zip(graph.operators, valid.call_verdicts, strict=True):
        moved = {
            i: numbers[operator.inputs[i]] for i in SPECS[operator.name].indices(call_verdict.call, "data", "fill")
        }
        numbers.update(zip(operator.outputs, call_verdict.move(moved, FILL), strict=True))
    return [numbers[index] for index in graph.outputs], starts


def back_propagate(valid: Trace, output_gradients: Sequence[Array]) -> list[Array]:
    """Each input element gets the sum of the gradients at all the places it was copied to."""
    graph = valid.graph
    if computing := sorted({operator.name for operator in graph.operators if SPECS[operator.name].types}):
        raise UnsupportedModelError(f"gradients are out of scope for {', '.join(computing)}")
    maps, starts = origins(valid)
    sums = np.zeros(sum(valid.values[index].size for index in starts) + 1)  # the last is FILL's
    for numbers, gradient in zip(maps, fit_gradients(graph, [m.shape for m in maps], output_gradients), strict=True):
        if gradient is not None:
            np.add.at(sums, numbers.ravel(), gradient.ravel())
    inputs = [(starts[i], valid.values[i]) for i in graph.inputs if graph.tensors[i].dtype in FLOATS]
    with np.errstate(over="ignore"):
        return [sums[start : start + x.size].astype(x.dtype).reshape(x.shape) for start, x in inputs]
