"""Every kernel, forward and backward, on random valid calls."""

from math import prod
from random import Random

import numpy as np
import pytest

from opsieve import runtime
from opsieve.model import write
from opsieve.model.dtypes import DTYPES, FLOATS
from opsieve.runtime.arithmetic.base import Arithmetic
from opsieve.runtime.kernels import KERNELS

from .examples import CALLS, assert_same


def test_every_kernel_has_examples():
    assert {op for op, kernel in KERNELS.items() if not issubclass(kernel, Arithmetic)} == set(CALLS)


@pytest.mark.parametrize("name", CALLS)
def test_forward(name):
    random = Random(name)
    for dtype in DTYPES * 15:
        call = CALLS[name](random)
        data = call.data(random, dtype)
        graph, feeds = call.build(name, data, lambda _: random.random() < 0.5)
        interpreter = runtime.Interpreter(write(graph, random.choice(["tflite", "circle"])), checking=True)
        assert_same(interpreter.invoke(feeds), call.expected(data))


@pytest.mark.parametrize("name", CALLS)
def test_backward_returns_each_gradient_to_where_its_element_came_from(name):
    random, numbers = Random(name), np.random.default_rng(0)
    for dtype in FLOATS * 30:
        call = CALLS[name](random)
        data = call.data(random, dtype)
        starts = np.cumsum([1, *(x.size for x in data)])  # label 0 is padding
        labels = [np.arange(start, start + x.size).reshape(x.shape) for start, x in zip(starts, data, strict=False)]
        sums, seeds = np.zeros(starts[-1]), []
        for origins in call.expected(labels):
            seeds.append(numbers.integers(1, 9, prod(origins.shape)).astype(dtype).reshape(origins.shape))
            np.add.at(sums, origins, seeds[-1])
            seeds[-1].setflags(write=False)
        graph, feeds = call.build(name, data, lambda x: x.dtype.kind == "i" and random.random() < 0.5)
        with np.errstate(over="ignore"):
            expected = [np.asarray(sums[x], dtype) for x in labels]
        assert_same(runtime.gradients(write(graph), feeds, seeds), expected)
