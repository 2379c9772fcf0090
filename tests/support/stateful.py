"""Small models with state or subgraphs, built by hand, and backends that get them wrong."""

import numpy as np

from opsieve.model import Case, Graph, Operator, Tensor
from opsieve.runtime import Interpreter
from opsieve.runtime.kernels import KERNELS

NUMBER, COUNT, FLAG, HANDLE = Tensor("float32", ()), Tensor("int32", ()), Tensor("bool", ()), Tensor("resource", ())


def fed(graph, *feeds):
    dtypes = [graph.tensors[index].dtype for index in graph.inputs]
    return Case(graph, tuple(tuple(map(np.array, feed, dtypes)) for feed in feeds))


def loop(step=1):
    """(a, b) becomes (b, a + b), for as long as a counter is below 5."""
    below = Operator("LESS", (2, 3), (4,))
    condition = Graph((NUMBER, NUMBER, COUNT, Tensor.constant(np.int32(5)), FLAG), (below,), (0, 1, 2), (4,))
    sums = Operator("ADD", (0, 1), (4,)), Operator("ADD", (2, 3), (5,))
    body = Graph((NUMBER, NUMBER, COUNT, Tensor.constant(np.int32(step)), NUMBER, COUNT), sums, (0, 1, 2), (1, 4, 5))
    operator = Operator("WHILE", (0, 1, 2), (3, 4, 5), {"cond_subgraph": condition, "body_subgraph": body})
    return Graph((NUMBER, NUMBER, COUNT) * 2, (operator,), (0, 1, 2), (3, 4, 5))


def handle(index):
    return Operator("VAR_HANDLE", (), (index,), {"container": "", "shared_name": "secret"})


def running_sum():
    """Of all that it has been fed, from 100 on."""
    first = Graph(
        (HANDLE, Tensor.constant(np.float32(100))), (handle(0), Operator("ASSIGN_VARIABLE", (0, 1), ())), (), ()
    )
    operators = (
        Operator("CALL_ONCE", (), (), {"init_subgraph": first}),
        handle(1),
        Operator("READ_VARIABLE", (1,), (2,)),
        Operator("ADD", (0, 2), (3,)),
        Operator("ASSIGN_VARIABLE", (1, 3), ()),
    )
    return Graph((NUMBER, HANDLE, NUMBER, NUMBER), operators, (0,), (3,))


def branch(then, otherwise):
    operator = Operator("IF", (0, 1), (2,), {"then_subgraph": then, "else_subgraph": otherwise})
    return Graph((FLAG, NUMBER, NUMBER), (operator,), (0, 1), (2,))


def unary(op):
    return Graph((NUMBER, NUMBER), (Operator(op, (0,), (1,)),), (0,), (1,))


def svdf(*, is_variable=True):
    """100 times its input, plus 10 times the one before, plus the one before that."""
    weights = (Tensor.constant(np.array(each, np.float32)) for each in ([[1]], [[1, 10, 100]]))
    tensors = (
        Tensor("float32", (1, 1)),
        *weights,
        Tensor("float32", (1, 3), is_variable=is_variable),
        Tensor("float32", (1, 1)),
    )
    return Graph(
        tensors, (Operator("SVDF", (0, 1, 2, -1, 3), (4,), {"rank": 1}),), (0,) if is_variable else (0, 3), (4,)
    )


class Forgetful:
    """It loads the model anew for each invocation."""

    def __init__(self, model):
        self.model = model

    def invoke(self, inputs):
        return Interpreter(self.model).invoke(inputs)


class _ShortLoop(KERNELS["WHILE"]):
    def run(self, *inputs):
        carried = list(inputs)
        for _ in range(2):
            carried = self.iterate(carried) if self.goes_on(carried) else carried
        return carried


class TwoIterations(Interpreter):
    def __init__(self, model):
        super().__init__(model, kernels={**KERNELS, "WHILE": _ShortLoop})
