"""Witnesses with subgraphs and variables, where the order of the inputs and of the operators matters."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from flatbuffers import flexbuffers

from opsieve.model import Case, Graph, Tensor

from .witness import Node, Value, apply, array, build_graph, fed, feeds_of, floats

Step: TypeAlias = Value | Node  # an output, or an operator that has none
Body: TypeAlias = Callable[..., Sequence[Step]]  # from a graph's inputs to its steps

ATTENTION, RMS_NORM = "odml.scaled_dot_product_attention", "odml.rms_norm"


def graph(inputs: Sequence[Value], body: Body) -> Graph:
    built, _ = build_graph(body(*inputs), inputs)
    return built._replace(inputs=tuple(range(len(inputs))))


def program(inputs: Sequence[Value], body: Body) -> Case:
    return Case(graph(inputs, body), feeds_of(inputs))


def constant(value: Any) -> Value:
    return Value(Tensor.constant(array(value)))


def call(name: str, inputs: Sequence[Value], outputs: Sequence[Tensor], /, **options: Any) -> list[Value]:
    """An operator's outputs, as they are declared."""
    node = Node(name, list(inputs), [], options)
    node.outputs = [Value(tensor._replace(data=None), node=node) for tensor in outputs]
    return node.outputs


def add(a: Value, b: Value) -> Value:
    return call("ADD", [a, b], [a.tensor])[0]


def handle(name: str = "v", container: str = "") -> Value:
    return call("VAR_HANDLE", [], [Tensor("resource", ())], container=container, shared_name=name)[0]


def read(variable: Value, like: Value) -> Value:
    return call("READ_VARIABLE", [variable], [like.tensor])[0]


def assign(variable: Value, value: Value) -> Node:
    return Node("ASSIGN_VARIABLE", [variable, value], [], {})


def initialize(value: Any) -> Node:
    """A CALL_ONCE that sets the default variable."""
    return Node("CALL_ONCE", [], [], {"init_subgraph": graph([], lambda: [assign(handle(), constant(value))])})


def if_else(condition: Value, inputs: Sequence[Value], then: Body, otherwise: Body) -> list[Value]:
    first, second = graph(inputs, then), graph(inputs, otherwise)
    outputs = [_either(*pair) for pair in zip(_results(first), _results(second), strict=True)]
    return call("IF", [condition, *inputs], outputs, then_subgraph=first, else_subgraph=second)


def branching(conditions: Sequence[bool], inputs: Sequence[Value], then: Body, otherwise: Body) -> Case:
    """One IF, with a condition for each invocation."""
    condition = fed(*map(np.bool_, conditions))
    return program([condition, *inputs], lambda flag, *rest: if_else(flag, rest, then, otherwise))


def looping(count: int, inputs: Sequence[Value], body: Body) -> Case:
    """One WHILE of so many iterations. Its first input is a constant counter, which the body does not see."""
    carried = [fed(count), *inputs]
    subgraphs = {
        "cond_subgraph": graph(carried, lambda left, *_: call("GREATER", [left, constant(0)], [Tensor("bool", ())])),
        "body_subgraph": graph(carried, lambda left, *rest: [add(left, constant(-1)), *body(*rest)]),
    }
    return program(inputs, lambda *xs: call("WHILE", [constant(count), *xs], [x.tensor for x in carried], **subgraphs))


def composite(name: str, inputs: Sequence[Value], body: Body, **attributes: float) -> list[Value]:
    inner, encoded = graph(inputs, body), bytes(flexbuffers.Dumps(attributes))
    options = {"name": name, "decomposition_subgraph": inner, "composite_attributes": encoded}
    return call("STABLEHLO_COMPOSITE", inputs, _results(inner), **options)


def attention(*inputs: Value, **attributes: float) -> Case:
    """Of a query, a key and a value [batch, tokens, heads, depth], and perhaps a mask."""

    def decomposition(query: Value, key: Value, value: Value, *mask: Value) -> list[Value]:
        *_, heads, depth = query.tensor.shape
        shared = np.arange(heads, dtype=np.int32) // (heads // key.tensor.shape[2])
        key, value = (apply("GATHER", x, shared, axis=2)[0] for x in (key, value))
        query, key, value = (apply("TRANSPOSE", x, [0, 2, 1, 3])[0] for x in (query, key, value))
        logits = apply("BATCH_MATMUL", query, key, adj_y=True)
        logits = apply("MUL", *logits, floats(attributes.get("scale", depth**-0.5)))
        if cap := attributes.get("logit_cap"):
            logits = apply("MUL", *apply("TANH", *apply("DIV", *logits, floats(cap))), floats(cap))
        shares = apply("SOFTMAX", *(apply("ADD", *logits, *mask) if mask else logits), beta=1.0)
        return apply("TRANSPOSE", *apply("BATCH_MATMUL", *shares, value), [0, 2, 1, 3])

    return program(inputs, lambda *xs: composite(ATTENTION, xs, decomposition, **attributes))


def rms_norm(*inputs: Value, epsilon: float) -> Case:
    def decomposition(x: Value, gamma: Value) -> list[Value]:
        mean = apply("MEAN", *apply("MUL", x, x), [-1], keep_dims=True)
        return apply("MUL", *apply("MUL", x, *apply("RSQRT", *apply("ADD", *mean, floats(epsilon)))), gamma)

    return program(inputs, lambda *xs: composite(RMS_NORM, xs, decomposition, epsilon=epsilon))


def _results(called: Graph) -> list[Tensor]:
    return [called.tensors[index] for index in called.outputs]


def _either(a: Tensor, b: Tensor) -> Tensor:
    return a if a.shape == b.shape else a._replace(signature=(-1,) * len(a.shape))
