"""POW, GELU, SIGN, RELU_0_TO_1 and RELU_N1_TO_1."""

import numpy as np
import pytest

from opsieve.oracle.definitions import beyond_tflite
from support.arithmetic import ANY_INT32, ANYTHING, HIGHEST, between, bounds, f32, i32, int8, intervals, scaled
from support.call_verdicts import call_verdict, faults, quantized

# At -1, 1 and 2, from the tables of the normal distribution, and from its approximation by tanh.
GELU = {False: [-0.15865525, 0.84134475, 1.95449974], True: [-0.15880801, 0.84119199, 1.95459769]}


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("SIGN", [[-2, -0.0, 0.25, -np.inf]], {}, [-1, 0, 1, -1]),
        ("SIGN", [i32([-(2**31), 0, 7])], {}, [-1, 0, 1]),
        ("RELU_0_TO_1", [[-1, 0.5, np.inf]], {}, [0, 0.5, 1]),
        ("RELU_N1_TO_1", [[-3, -0.5, 3]], {}, [-1, -0.5, 1]),
        ("RELU_0_TO_1", [int8([-9, 3, 9], 0.25, 1)], {"output": scaled(0.125, -2)}, [-2, 2, 6]),
        ("RELU_N1_TO_1", [quantized([0, 129, 255], "uint8", 0.25, 128)], {}, [124, 129, 132]),
        ("GELU", [int8([-100, 0, 100], 0.125)], {}, [0, 0, 100]),
        ("POW", [i32([0, -2, 3, -2, -1]), i32([0, 3, 19, 31, 2**31 - 1])], {}, [1, -8, 1162261467, -(2**31), -1]),
    ],
)
def test_exact_results(op, operands, options, due):
    assert intervals(call_verdict(op, *operands, **options)) == [[y, y] for y in due]


@pytest.mark.parametrize("approximate", [False, True])
def test_each_form_of_gelu_excludes_the_other(approximate):
    found = bounds(call_verdict("GELU", [-1, 1, 2], approximate=approximate))
    assert found.admits(f32(GELU[approximate])).all()
    assert not found.admits(f32(GELU[not approximate])).any()


def test_gelu_may_cancel_to_zero_far_below_zero():
    assert bounds(call_verdict("GELU", [-5, -6])).admits(f32([0, 0])).all()
    assert not bounds(call_verdict("GELU", [-4])).admits(f32([0])).any()


def test_the_bounds_of_gelu_hold_its_minimum():
    assert intervals(call_verdict("GELU", between([-2], [0])))[0] == pytest.approx([-0.16997, 0], abs=1e-5)


def test_pow_of_floats():
    due = [1, -8, 3, 0.25, 0]
    found = intervals(call_verdict("POW", [0, -2, 9, -2, 0], [0, 3, 0.5, -2, 2]))
    assert np.transpose(found) == pytest.approx(np.array([due, due]), rel=3e-6, abs=1e-30)


def test_pow_may_go_through_a_logarithm():
    random = np.random.default_rng(0)
    x, y = f32(random.uniform(0.1, 30, 200)), f32(random.uniform(-20, 20, 200))
    found, through_logarithm = bounds(call_verdict("POW", x, y)), np.exp(y * np.log(x))
    assert found.admits(through_logarithm).all()
    assert not found.admits(through_logarithm * np.float32(1 + 2**-11)).any()


@pytest.mark.parametrize(
    ("x", "y", "due"),
    [
        (-8, 0.5, ANYTHING),
        (-np.inf, 0.5, ANYTHING),
        (0, -1, ANYTHING),
        (10, 39, HIGHEST),
        (i32(2), i32(31), ANY_INT32),
        (i32(1), i32(-1), ANY_INT32),
        (between(-2, 3), 2, pytest.approx([0, 9], abs=1e-4)),
    ],
)
def test_the_edges_of_pow(x, y, due):
    assert intervals(call_verdict("POW", x, y)) == [due]


def test_a_runtime_may_refuse_a_negative_integer_exponent():
    calls = [call_verdict("POW", *pair).call for pair in ((i32(2), i32(-1)), (i32(2), i32(0)), (2, -1))]
    assert [bool(beyond_tflite(call)) for call in calls] == [True, False, False]


@pytest.mark.parametrize(
    ("op", "operands", "due"),
    [
        ("POW", [[1], i32([1])], ("invalid", "inputs.same-type")),
        ("POW", [[1, 2], [1, 2, 3]], ("invalid", "stretch.sizes")),
        ("GELU", [[1], [1]], ("invalid", "inputs.count")),
        ("SIGN", [int8(1)], ("unspecified", "types.other")),
        ("RELU_0_TO_1", [i32(1)], ("unspecified", "types.other")),
    ],
)
def test_faults(op, operands, due):
    assert faults(call_verdict(op, *operands)) == due
