"""Small models for tests of backends, built by hand so that they depend on no strategy."""

import numpy as np

from opsieve.conformance.isolation import Request
from opsieve.model import Case, Graph, Operator, Tensor


class Fed:
    """Marks an operand as a graph input. Any other operand is a constant."""

    def __init__(self, value, signature=None):
        self.value = np.asarray(value)
        self.signature = signature


def counting(*shape, dtype="float32"):
    """1, 2, 3, ... in a shape."""
    return np.arange(1, 1 + int(np.prod(shape))).astype(dtype).reshape(shape)


def single(name, operands, shapes, quantization=None, dtype=None, **options):
    """A case of one operator, whose outputs have the given shapes. Plain lists and numbers become int32."""
    tensors, inputs, feed = [], [], []
    dtype = dtype or next(operand.value.dtype.name for operand in operands if isinstance(operand, Fed))
    for operand in operands:
        if isinstance(operand, Fed):
            inputs.append(len(tensors))
            feed.append(operand.value)
            tensor = Tensor(operand.value.dtype.name, operand.value.shape, signature=operand.signature)
        else:
            tensor = Tensor.constant(np.asarray(operand, None if hasattr(operand, "dtype") else "int32"))
        tensors.append(tensor._replace(quantization=quantization) if tensor.dtype == dtype else tensor)
    outputs = tuple(range(len(tensors), len(tensors) + len(shapes)))
    dynamic = any(tensor.signature for tensor in tensors)
    tensors += [
        Tensor(dtype, shape, quantization, signature=(-1,) * len(shape) if dynamic else None) for shape in shapes
    ]
    operator = Operator(name, tuple(range(len(operands))), outputs, options)
    return Case(Graph(tuple(tensors), (operator,), tuple(inputs), outputs), (tuple(feed),))


def padding(x, before=1, after=2, signature=None):
    """PAD of a vector."""
    return single("PAD", [Fed(x, signature), [[before, after]]], [(before + len(x) + after,)])


def reversal(x):
    """REVERSE_V2 along the last axis."""
    return single("REVERSE_V2", [Fed(x), [x.ndim - 1]], [x.shape])


def request(case, format="tflite", feeds=None):
    return Request(case.model(format), feeds or case.feeds)


def ask(sandbox, case, feeds=None):
    (answer,) = sandbox.ask([request(case, sandbox.info.format, feeds)])
    return answer


def assert_ran(answer, *expected):
    """The answer holds exactly these arrays, one list for each feed."""
    assert answer.status == "ran", answer.message
    assert [[(a.dtype, a.shape, a.tolist()) for a in arrays] for arrays in answer.outputs] == [
        [(a.dtype, a.shape, a.tolist()) for a in map(np.asarray, arrays)] for arrays in expected
    ]
