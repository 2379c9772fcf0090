"""Every kernel, forward and backward, on random valid calls."""

from math import prod
from random import Random

import numpy as np
import pytest

from opsieve import runtime
from opsieve.model import write
from opsieve.model.dtypes import DTYPES, FLOATS
from opsieve.runtime.arithmetic.base import Arithmetic
from opsieve.runtime.dynamic import Dynamic
from opsieve.runtime.kernels import KERNELS
from support.arithmetic import one

from .examples import CALLS, assert_same


def test_every_kernel_has_examples():
    others = {op for op, kernel in KERNELS.items() if not issubclass(kernel, Arithmetic | Dynamic)}
    assert others == {*CALLS, "RANGE", "BROADCAST_ARGS"}


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
@pytest.mark.parametrize("numbers", [(0, 5, 1), (3, 3, 2), (7, -2, -4), (-3, 4, 7)])
def test_range(dtype, numbers):
    case = one("RANGE", *(np.array(number, dtype) for number in numbers))
    assert_same(runtime.run(case.model(), case.feeds[0]), [np.arange(*numbers, dtype=dtype)])


@pytest.mark.parametrize("shapes", [([], []), ([2, 1], [3]), ([1], [4, 0, 2]), ([5, 1, 2], [1, 3, 1])])
def test_broadcast_args(shapes):
    case = one("BROADCAST_ARGS", *map(np.int64, shapes))
    assert_same(runtime.run(case.model(), case.feeds[0]), [np.int64(np.broadcast_shapes(*shapes))])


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
