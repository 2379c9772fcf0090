"""`+rewrite` and `+compile` backends, sound and with planted bugs."""

import os

import numpy as np

from opsieve import oracle
from opsieve.conformance.backends import CompiledOnly
from opsieve.conformance.storage.cases import made_up_inputs
from opsieve.model import Graph, Operator, Tensor, read, read_model, write


def rewriter(edit):
    """`edit(graph)` may return another graph."""

    def rewrite(model):
        graph = edit(read(model))
        return write(graph, read_model(model).format) if graph else model

    return rewrite


def unchanged(model):
    return model


def has_negative_axis(graph):
    axes = [graph.tensors[each.inputs[1]] for each in graph.operators if each.name == "REVERSE_V2"]
    return any(axis.data and (axis.array() < 0).any() for axis in axes)


def folds_constants(model):
    """It takes a negative axis for none."""
    graph = read(model)
    if graph.inputs or len(graph.operators) > 1 or len(graph.outputs) > 1:
        return model
    x = graph.tensors[graph.operators[0].inputs[0]]
    value = x.array() if has_negative_axis(graph) else oracle.run(model, [])[0]
    return write(Graph((Tensor.constant(value, x.quantization),), (), (), (0,)))


def truncates(model):
    return model[:40] if has_negative_axis(read(model)) else model


@rewriter
def drops_the_axis(graph):
    return graph._replace(operators=tuple(each._replace(inputs=each.inputs[:1]) for each in graph.operators))


@rewriter
def adds_an_input(graph):
    return graph._replace(tensors=(*graph.tensors, Tensor("float32", (1,))), inputs=(*graph.inputs, len(graph.tensors)))


@rewriter
def drops_quantization(graph):
    return graph._replace(tensors=tuple(each._replace(quantization=None) for each in graph.tensors))


def returns_nothing(model):
    return None


def appending(name):
    """The first output passes through one more operator, which opsieve does not specify."""

    @rewriter
    def edit(graph):
        last, count = graph.outputs[0], len(graph.tensors)
        tensors = (*graph.tensors, graph.tensors[last]._replace(name="last"))
        operators = (*graph.operators, Operator(name, (last, last), (count,)))
        return graph._replace(tensors=tensors, operators=operators, outputs=(count, *graph.outputs[1:]))

    return edit


appends_atan2, appends_custom = appending("ATAN2"), appending("CUSTOM:npu")


@rewriter
def narrows(graph):
    def narrowed(tensor):
        if tensor.dtype != "int64":
            return tensor
        return tensor._replace(dtype="int32", data=tensor.data and tensor.array().astype(np.int32).tobytes())

    return graph._replace(tensors=tuple(map(narrowed, graph.tensors)))


def compiles(model):
    if has_negative_axis(read(model)) and os.environ.get("FRAGILE"):
        os.abort()


def validates(model):
    oracle.run(model, made_up_inputs(read(model)))


def runs_only_floats(model, inputs):
    if any(x.dtype != np.float32 for x in inputs):
        raise CompiledOnly
    return oracle.run(model, inputs)
