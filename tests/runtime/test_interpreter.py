"""Graphs of several operators: planning, repeated invocation, dynamic shapes and back-propagation."""

from itertools import combinations
from random import Random

import numpy as np
import pytest

from opsieve.model import Graph, InputError, InvalidModelError, Operator, Tensor, write
from opsieve.runtime import Interpreter, gradients
from opsieve.runtime.kernels import KERNELS
from support.arithmetic import i32, undeclared
from support.models import counting

from .examples import assert_same, evaluate, fed, single

X = counting(4)
constant = Tensor.constant


def load(graph, **keywords):
    return Interpreter(write(graph), **keywords)


def chain(name, parameter, length, x):
    tensors = (constant(parameter), fed(x), *[undeclared()] * length)
    return Graph(tensors, tuple(Operator(name, (i + 1, 0), (i + 2,)) for i in range(length)), (1,), (length + 1,))


def test_results_belong_to_the_caller():
    interpreter = load(chain("RESHAPE", i32([4]), 1, X)._replace(outputs=(2, 1, 2, 0)))
    first = interpreter.invoke([X])
    interpreter.invoke([-X])
    assert_same(first, [X, X, X, i32([4])])
    assert all(x.flags.owndata and x.flags.writeable for x in first)


def test_a_long_chain_needs_room_for_two_tensors():
    x = counting(64)
    interpreter = load(chain("REVERSE_V2", i32([0]), 2001, x))
    assert interpreter.plan.arena_size == 2 * x.nbytes
    assert_same(interpreter.invoke([x]), [x[::-1]])


def test_reshapes_run_in_place():
    plan = load(chain("RESHAPE", i32([8, 8]), 2, counting(64))).plan
    assert plan.arena_size == 256
    assert dict(plan.tensors) == {1: (0, 256, -1, 0, None), 2: (0, 256, 0, 1, 1), 3: (0, 256, 1, 2, 2)}


def random_graph(random):
    """A graph with fan-out, dead ends and shared bytes, and the value of each of its tensors."""
    values = [i32([0]), i32([-1]), counting(random.randint(0, 40)), -counting(random.randint(0, 40))]
    tensors, operators = [*map(constant, values[:2]), *map(fed, values[2:])], []
    for index in range(4, 30):
        a, b = random.choices([i for i in range(2, index) if values[i].size < 200], k=2)
        name, inputs, value = random.choice([
            ("REVERSE_V2", (a, 0), values[a][::-1]),
            ("RESHAPE", (a, 1), values[a]),
            ("CONCATENATION", (a, b), np.concatenate([values[a], values[b]])),
        ])  # fmt: skip
        operators.append(Operator(name, inputs, (index,)))
        tensors.append(fed(value))
        values.append(value)
    return Graph(tuple(tensors), tuple(operators), (2, 3), tuple(random.choices(range(2, 30), k=4))), values


@pytest.mark.parametrize("checking", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_live_tensors_never_overlap(seed, checking):
    graph, values = random_graph(Random(seed))
    interpreter = load(graph, checking=checking)
    assert_same(interpreter.invoke(values[2:4]), [values[index] for index in graph.outputs])
    places = interpreter.plan.tensors

    def owner(index):
        return index if places[index].shares is None else owner(places[index].shares)

    for (i, a), (j, b) in combinations(places.items(), 2):
        if max(a.first, b.first) <= min(a.last, b.last) and owner(i) != owner(j):
            assert min(a.offset + a.size, b.offset + b.size) <= max(a.offset, b.offset)
    assert all(p.offset % 16 == 0 and p.offset + p.size <= interpreter.plan.arena_size for p in places.values())


def test_a_resized_input_is_planned_again():
    inputs = [Tensor("float32", (1,), signature=(-1,)), i32([2])]
    interpreter = load(single("TILE", inputs, [Tensor("float32", (2,))]))
    assert interpreter.plan is None
    for size in (3, 100, 0, 1):
        assert_same(interpreter.invoke([counting(size)]), [np.tile(counting(size), 2)])
        assert interpreter.plan.tensors[2].size == 8 * size


def test_a_fed_parameter_is_read_on_every_invocation():
    paddings = i32([[1, 0]])
    interpreter = load(single("PAD", [X, fed(paddings)], [Tensor("float32", (1,))]))
    assert interpreter.invoke([paddings])[0].tolist() == [0, 1, 2, 3, 4]
    plan, paddings[0] = interpreter.plan, (0, 1)
    assert interpreter.invoke([paddings])[0].tolist() == [1, 2, 3, 4, 0]
    assert interpreter.plan is plan
    assert interpreter.invoke([paddings * 2])[0].tolist() == [1, 2, 3, 4, 0, 0]


def test_fed_indices_leave_the_plan_static():
    interpreter = load(single("GATHER", [X, fed(i32([0, 0]))]))
    assert interpreter.plan.tensors[2].size == 8


def test_a_signature_always_binds_and_a_refusal_is_not_lasting():
    output = Tensor("float32", (1, 2), signature=(-1, 2))
    interpreter = load(single("RESHAPE", [X, fed(i32([0, 0]))], [output]))
    with pytest.raises(InvalidModelError, match=r"declared as \[-1, 2\]"):
        interpreter.invoke([i32([1, 4])])
    assert interpreter.invoke([i32([2, 2])])[0].shape == (2, 2)


@pytest.mark.parametrize("is_fed", [False, True])
def test_a_parameter_may_be_computed(is_fed):
    amounts = i32([1, 2])
    tensors = (fed(X), fed(amounts) if is_fed else constant(amounts), constant(i32([0])))
    operators = (
        Operator("REVERSE_V2", (1, 2), (3,)),
        Operator("EXPAND_DIMS", (3, 2), (4,)),
        Operator("PAD", (0, 4), (5,)),
    )
    graph = Graph((*tensors, *[undeclared("int32")] * 2, undeclared()), operators, (0, 1)[: 1 + is_fed], (5, 4))
    assert (load(graph).plan is None) == is_fed
    assert_same(evaluate(graph, *(X, amounts)[: 1 + is_fed]), [np.pad(X, (2, 1)), i32([[2, 1]])])


def fan_out():
    """Returns (x, x, y), x again, and an integer input; z is unused."""
    tensors = (fed(X), fed(i32([0])), fed(X), fed(X), undeclared())
    return Graph(tensors, (Operator("CONCATENATION", (0, 0, 2), (4,)),), (0, 1, 2, 3), (4, 0, 1))


def test_gradients_add_up_over_every_use():
    seeds = [counting(12), 100 * X]
    received = gradients(write(fan_out()), [X, i32([0]), X, X], seeds)
    assert [x.tolist() for x in received] == [[106, 208, 310, 412], [9, 10, 11, 12], [0, 0, 0, 0]]
    assert_same(seeds, [counting(12), 100 * X])


def test_unwanted_gradients_are_not_computed():
    asked = []

    class Spy(KERNELS["CONCATENATION"]):
        def backward(self, gradients, position):
            asked.append(position)
            return super().backward(gradients, position)

    interpreter, arguments = load(fan_out(), kernels={"CONCATENATION": Spy}), ([X, i32([0]), X, X], [counting(12), X])
    assert_same(interpreter.gradients(*arguments, wanted=[2]), [counting(12)[8:]])
    assert_same(interpreter.gradients(*arguments, wanted=[3]), [0 * X])
    assert asked == [2]
    with pytest.raises(InputError, match="input 1 has no gradient"):
        interpreter.gradients(*arguments, wanted=[1])


@pytest.mark.parametrize("seeds", [[], [counting(5)], [X.astype("float64")]])
def test_output_gradients_must_fit(seeds):
    with pytest.raises(InputError, match="output gradient"):
        gradients(write(single("SQUEEZE", [fed(X)])), [X], seeds)


@pytest.mark.parametrize(("stride", "is_reshape"), [(1, True), (-1, False)])
def test_only_a_slice_that_is_a_reshape_passes_its_gradient_on_uncopied(stride, is_reshape):
    shared = []

    class Watched(KERNELS["STRIDED_SLICE"]):
        def backward(self, gradients, position):
            result = super().backward(gradients, position)
            shared.append(np.shares_memory(result, gradients[0]))
            return result

    graph = single("STRIDED_SLICE", [fed(X), i32([0]), i32([0]), i32([stride])], begin_mask=1, end_mask=1)
    assert_same(load(graph, kernels={"STRIDED_SLICE": Watched}).gradients([X], [X]), [X[::stride]])
    assert shared == [is_reshape]


def test_a_long_sum_is_rounded_once():
    x = np.ones((1, 2), "float16")
    model = write(single("BROADCAST_TO", [fed(x), i32([4096, 2])]))
    assert gradients(model, [x], [np.ones((4096, 2), "float16")])[0].tolist() == [[4096, 4096]]
