"""A user's networks, and a backend for them that has whichever fault $FAULT names."""

import os
from math import sqrt
from pathlib import Path

import numpy as np

from opsieve.conformance.storage.cases import load_case
from opsieve.model import Graph, Model, Operator, Quantization, Tensor, read, write, write_model
from opsieve.model.dtypes import TYPES
from opsieve.oracle.call_verdict import examine
from opsieve.oracle.evaluation import lift

BACKEND = "py:support.networks:run"
WEIGHT = np.float32(1234.5677)


def save(graph):
    named = tuple(tensor._replace(name=f"secret_{i}") for i, tensor in enumerate(graph.tensors))
    Path("mine.tflite").write_bytes(write(graph._replace(tensors=named, name="secret")))
    return "mine.tflite"


def shrunk(ran):
    """The one finding's case, of which no file holds a name or a weight of the user's."""
    (finding,) = ran.findings
    folder = Path("opsieve-out", finding["case"])
    for file in (file for file in folder.rglob("*") if file.is_file()):
        assert b"secret" not in file.read_bytes(), file
        assert WEIGHT.tobytes() not in file.read_bytes(), file
    case = load_case(folder).case
    assert case.graph.tensors[case.graph.operators[0].inputs[0]].size < 10
    return case


class Network:
    """Each method adds a layer, and gives its result."""

    def __init__(self, *shape, dtype="float32"):
        self.tensors, self.operators = [Tensor(dtype, shape)], []
        self.random = np.random.default_rng(0)

    def add(self, tensor):
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def layer(self, op, *inputs, shape=None, **options):
        result = self.add(Tensor("float32", shape or self.tensors[inputs[0]].shape))
        self.operators.append(Operator(op, inputs, (result,), options, version=1 if op == "ATAN2" else None))
        return result

    def dense(self, x, form="float32", **options):
        """Its weights are float32, float16 behind a DEQUANTIZE, int8, int4, int2, or int4 in "blocks"."""
        size = self.tensors[x].shape[-1]
        values = np.float32(self.random.normal(size=(size, size)) / sqrt(size))
        if form == "int8":
            weights = self.add(Tensor.constant(np.int8(values * 100), Quantization.per_tensor(0.01, 0)))
        elif form in ("int4", "int2", "blocks"):
            type, count = TYPES["int2" if form == "int2" else "int4"], size * size // 32 if form == "blocks" else size
            scales = tuple((self.random.integers(32, 64, count) / 2048).tolist())
            used = Quantization(scales, (0,), block=32) if form == "blocks" else Quantization(scales, (0,) * size)
            stored = self.random.integers(-type.max, type.max + 1, (size, size)).astype(type.numpy)
            weights = self.add(Tensor.constant(stored, used))
        elif form == "float16":
            weights = self.layer("DEQUANTIZE", self.add(Tensor.constant(np.float16(values))))
        else:
            weights = self.add(Tensor.constant(values))
        return self.layer("FULLY_CONNECTED", x, weights, -1, **options)

    @property
    def graph(self):
        return Graph(tuple(self.tensors), tuple(self.operators), (0,), (len(self.tensors) - 1,))

    def save(self):
        return save(self.graph)


def residual(form="float32", blocks=3):
    """In each block: FULLY_CONNECTED, TANH, FULLY_CONNECTED, ATAN2, and an ADD of the block's input.

    ATAN2 stands for the operators that the oracle lacks.
    """
    network, x = Network(2, 16), 0
    for _ in range(blocks):
        y = network.dense(network.layer("TANH", network.dense(x, form)))
        run = network.add(Tensor.constant(np.float32(network.random.uniform(1, 2, (2, 16)))))
        x = network.layer("ADD", x, network.layer("ATAN2", y, run))
    return network


def counter(step=None):
    """A WHILE that applies an operator three times, by default TANH."""
    count, data, flag = Tensor("int32", ()), Tensor("float32", (4,)), Tensor("bool", ())
    zero, one, three = (Tensor.constant(np.int32(n)) for n in (0, 1, 3))
    loop = Operator("WHILE", (1, 0), (2, 3), {"cond_subgraph_index": 1, "body_subgraph_index": 2})
    steps = Operator("ADD", (0, 2), (3,)), step or Operator("TANH", (1,), (4,))
    graphs = (
        Graph((data, zero, count, data), (loop,), (0,), (3,)),
        Graph((count, data, three, flag), (Operator("LESS", (0, 2), (3,)),), (0, 1), (3,)),
        Graph((count, data, one, count, data), steps, (0, 1), (3, 4)),
    )
    Path("mine.tflite").write_bytes(write_model(Model(graphs)))
    return "mine.tflite"


def _computed(graph, operator, values):
    x = values[operator.inputs[0]]
    if operator.name == "ATAN2":
        return [np.arctan2(x, values[operator.inputs[1]])]
    if operator.name == "WHILE":
        return [np.int32(3), np.tanh(np.tanh(np.tanh(values[operator.inputs[1]])))]
    return examine(lift(graph, operator, values)).values()


_last = {}


def run(model, inputs):
    graph, fault = read(model), os.environ.get("FAULT", "")
    values = {i: tensor.array() for i, tensor in enumerate(graph.tensors) if tensor.data is not None}
    values.update(zip(graph.inputs, inputs, strict=True))
    ops = "+".join(operator.name for operator in graph.operators)
    if (fault == "refuses-alone" and ops == "TANH") or (fault == "refuses-pair" and "ATAN2+ADD" in ops):
        raise ValueError(f"no kernel for {graph.tensors[graph.outputs[0]].name}")
    if fault == "crashes-on-pair" and "ATAN2+ADD" in ops:
        os.abort()
    writers = {index: operator for operator in graph.operators for index in operator.outputs}
    for operator in graph.operators:
        results = _computed(graph, operator, values)
        writer = writers.get(operator.inputs[0])
        is_hybrid = operator.name == "FULLY_CONNECTED" and graph.tensors[operator.inputs[1]].quantization
        if fault == operator.name or (fault == "hybrid" and is_hybrid):
            results[-1] = results[-1] * np.float32(0.7 if is_hybrid else 0.999)
        if fault == "fusion" and operator.name == "TANH" and writer and writer.name == "FULLY_CONNECTED":
            results = [np.clip(values[operator.inputs[0]], -1, 1)]
        if fault == "early-free" and operator.name == "TANH" and writer and writer.inputs[0] in writers:
            values[writer.inputs[0]] = results[0]  # which the ADD has yet to read
        if fault == "stale" and operator.name == "ATAN2" and _last.get("model") is model:
            results = _last[operator.outputs]
        _last[operator.outputs] = results
        values.update(zip(operator.outputs, results, strict=True))
    _last["model"] = model
    return [np.asarray(values[index]) for index in graph.outputs]
