"""Building a subgraph, an operator at a time, and building it again for other inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..model import Graph, Operator, Quantization, Tensor
from ..model.dtypes import QUANTIZABLE, TYPES
from ..model.subgraphs import CALLED
from ..model.wiring import with_tensors
from ..oracle.call import Call, Operand
from ..oracle.call_verdict import examine
from ..oracle.registry import SPECS
from .arithmetic.numbers import counting
from .factory import Unfit
from .recipe import make_call

_STEPS = ("ADD", "SUB", "MUL", "MAXIMUM", "CONCATENATION")  # of a drawn subgraph


class Subgraph:
    """Tensors get the shapes that they have for the given inputs. With `grows`, the first axis is dynamic."""

    def __init__(self, inputs: Sequence[Operand], *, grows: bool = False) -> None:
        self.operands: list[Operand] = []
        self._tensors: list[Tensor] = []
        self._operators: list[Operator] = []
        self._grows = grows
        self.inputs = [self._declare(x._replace(constant=False, bounds=None)) for x in inputs]

    def _declare(self, x: Operand) -> int:
        name = f"inner_{len(self._tensors)}"
        signature = (-1, *x.shape[1:]) if self._grows and x.rank else None
        fed = Tensor(x.dtype, x.shape, x.quantization, None, signature, name)
        self._tensors.append(Tensor.constant(x.value, x.quantization, name) if x.constant else fed)
        self.operands.append(x)
        return len(self.operands) - 1

    def constant(self, value: Any, dtype: str = "float32", quantization: Quantization | None = None) -> int:
        return self._declare(Operand(np.asarray(value, dtype), True, quantization))

    def steps(self, like: int, steps: Any) -> int:
        """A constant of a tensor's type, so many steps from its zero point."""
        x = self.operands[like]
        zero, type = x.quantization.zero_point if x.quantization else 0, TYPES[x.dtype]
        return self.constant(np.clip(np.add(steps, zero), type.min, type.max), x.dtype, x.quantization)

    def add(self, op: str, *inputs: int, **options: Any) -> int:
        """Adds an operator, and returns its first output. Raises Unfit if it is not valid."""
        return self.add_call(make_call(op, *(self.operands[i] for i in inputs), **options), inputs)[0]

    def add_call(self, call: Call, inputs: Sequence[int]) -> tuple[int, ...]:
        if (call_verdict := examine(call)).status != "valid":
            raise Unfit
        results = zip(call_verdict.values(), call_verdict.tensors(), strict=True)
        outputs = tuple(self._declare(Operand(value, False, tensor.quantization)) for value, tensor in results)
        self._operators.append(Operator(call.op, tuple(inputs), outputs, call.options))
        return outputs

    def graph(self, outputs: Sequence[int]) -> Graph:
        """The finished graph, without the operators and tensors that the outputs do not need."""
        needed, operators = {*self.inputs, *outputs}, list[Operator]()
        for operator in reversed(self._operators):
            if not needed.isdisjoint(operator.outputs):
                needed.update(operator.inputs, operator.outputs)
                operators.insert(0, operator)
        numbers = {old: new for new, old in enumerate(sorted(needed))}
        graph = Graph((), tuple(operators), tuple(self.inputs), tuple(outputs))
        return with_tensors(graph, [self._tensors[old] for old in numbers], numbers)._replace(name="subgraph")


def with_subgraphs_rebuilt(call: Call) -> Call:
    """Rebuilds the call's subgraphs for its operands. If their operators reject those, the call is unchanged."""
    operands = call.operands[1:] if call.op == "IF" else call.operands  # a branch does not get the condition
    body = call.options.get("body_subgraph")
    grows = body is not None and any(operator.name == "CONCATENATION" for operator in body.operators)
    try:
        return call.with_options(**{name: _replayed(call.options[name], operands, grows) for name in CALLED[call.op]})
    except (Unfit, ValueError):
        return call


def _replayed(graph: Graph, operands: Sequence[Operand], grows: bool) -> Graph:
    new = Subgraph(operands, grows=grows)
    numbers = dict(zip(graph.inputs, new.inputs, strict=True))

    def number(index: int, reader: str, like: int) -> int:
        """A tensor's index in the new graph. A constant takes the type of the tensor that it is used with."""
        if index in numbers:
            return numbers[index]
        if (tensor := graph.tensors[index]).data is None:
            raise Unfit
        if reader not in (*_STEPS, "") or like not in numbers:
            return new.constant(tensor.array(), tensor.dtype, tensor.quantization)
        steps = tensor.array().astype(np.float64) - (tensor.quantization.zero_point if tensor.quantization else 0)
        shape = new.operands[numbers[like]].shape
        shapes = {"CONCATENATION": (1, *shape[1:]), "": shape}
        return new.steps(numbers[like], np.resize(steps, shapes.get(reader, tensor.shape)))

    for operator in graph.operators:
        if SPECS[operator.name].has_state:
            raise Unfit
        inputs = [number(index, operator.name, operator.inputs[0]) for index in operator.inputs]
        if operator.name in _STEPS and not has_arithmetic(new.operands[inputs[0]]):
            raise Unfit
        call = make_call(operator.name, *(new.operands[i] for i in inputs), **operator.options)
        outputs = new.add_call(with_subgraphs_rebuilt(call) if call.op in CALLED else call, inputs)
        numbers.update(zip(operator.outputs, outputs, strict=True))
    return new.graph([number(index, "", graph.inputs[0] if graph.inputs else -1) for index in graph.outputs])


def substituted(graph: Graph, old: int, new: int) -> Graph:
    """The graph with `new` read in place of `old`."""

    def changed(indices: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(new if index == old else index for index in indices)

    operators = tuple(operator._replace(inputs=changed(operator.inputs)) for operator in graph.operators)
    return graph._replace(operators=operators, outputs=changed(graph.outputs))


def as_type(x: Operand, dtype: str, start: int = 0) -> Operand:
    """Plain data of its shape, with a scale if the type can have one."""
    quantization = Quantization.per_tensor(1, 0) if dtype in QUANTIZABLE else None
    return Operand(counting(dtype, x.shape, start, quantization), x.constant, quantization)


def has_arithmetic(x: Operand) -> bool:
    """Whether a subgraph may compute on x. Other data is only passed on, since a runtime may lack ADD for it."""
    return x.value.size > 0 and x.dtype in (("int8",) if x.quantization else ("float32", "int32"))
