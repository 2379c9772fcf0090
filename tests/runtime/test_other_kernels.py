"""The kernels that normalise, choose and count, their activations, and float16."""

import re

import numpy as np
import pytest

from opsieve import runtime
from opsieve.model import Case, InvalidModelError, UnsupportedModelError
from opsieve.oracle import judge
from support.arithmetic import f32, i32, i64, int8, judged, one, pixel, run, undeclared

from .examples import single

LRN = "LOCAL_RESPONSE_NORMALIZATION"
X, FLAGS = f32([[1, 2], [3, 4]]), np.array([[True, False], [True, True]])


def case_of(op, operands, dtypes, options):
    """Of constants. `dtypes` names the type of each output."""
    return Case(single(op, operands, list(map(undeclared, dtypes.split())), **options), ((),))


def outputs(case):
    return runtime.Interpreter(case.model(), checking=True).invoke([])


@pytest.mark.parametrize(
    ("op", "operands", "dtype", "options", "due"),
    [
        ("GELU", [f32([-1, 2])], "float32", {}, [-0.15865525, 1.95449974]),
        ("GELU", [f32([-1, 2])], "float32", {"approximate": True}, [-0.15880801, 1.95459769]),
        ("POW", [f32([-2, 9, 0]), f32([3, 0.5, 0])], "float32", {}, [-8, 3, 1]),
        ("POW", [i32([[-2], [3]]), i32([0, 3])], "int32", {}, [[1, -8], [1, 27]]),
        ("SIGN", [i32([-(2**31), 0, 7])], "int32", {}, [-1, 0, 1]),
        ("RELU_0_TO_1", [f32([-1, 0.5, 2])], "float32", {}, [0, 0.5, 1]),
        ("RELU_N1_TO_1", [f32([-2, -0.5, 2])], "float32", {}, [-1, -0.5, 1]),
        ("SELECT", [FLAGS[0], X, -X], "float32", {}, [[1, 2], [-3, -4]]),
        ("SELECT", [FLAGS, X, -X], "float32", {}, [[1, -2], [3, 4]]),
        ("SELECT", [np.array(False), X, -X], "float32", {}, [[-1, -2], [-3, -4]]),
        ("REDUCE_ALL", [FLAGS, i32([1])], "bool", {}, [False, True]),
        ("REDUCE_ANY", [~FLAGS, i32([0])], "bool", {"keep_dims": True}, [[False, True]]),
        ("REDUCE_ALL", [np.zeros((1, 0), bool), i32([1])], "bool", {}, [True]),
        ("ONE_HOT", [i64([1, -1, 2**32]), i32(2), f32(5), f32(1)], "float32", {"axis": -1}, [[1, 5], [1, 1], [1, 1]]),
        ("ONE_HOT", [i32([2, 0]), i32(3), i32(5), i32(1)], "int32", {}, [[1, 5], [1, 1], [5, 1]]),
        ("RANGE", [f32(1), f32(-0.75), f32(-0.5)], "float32", {}, [1, 0.5, 0, -0.5]),
        ("RANGE", [i32(-(2**31)), i32(2**31 - 1), i32(2**31 - 1)], "int32", {}, [-(2**31), -1, 2**31 - 2]),
        ("BROADCAST_ARGS", [i64([3, 0]), i64([4, 1, 1])], "int64", {}, [4, 3, 0]),
        (LRN, [pixel(3, 4, 0, 2)], "float32", {"radius": 1, "alpha": 1.0, "beta": 0.5}, pixel(0.6, 0.8, 0, 1)),
        ("RMS_NORM", [f32([[[1, 7]]]), f32([1, 10])], "float32", {}, [[[0.2, 14]]]),
        ("INSTANCE_NORM", [X[None, None], f32([1, 10]), f32([5])], "float32", {}, [[[[4, -5], [6, 15]]]]),
        ("INSTANCE_NORM", [X[None], f32([1, 10]), f32([5])], "float32", {}, [[[4, 6], [-5, 15]]]),
        ("ROPE", [pixel(1, 2, 3, 4), pixel(10, 20, 30, 40), pixel(1, 2, 3, 4)], "float32", {}, pixel(-29, -76, 39, 96)),
        # The sum is kept in float32: in float16, 2048 + 1 is 2048.
        ("SUM", [np.float16([2048, 1, 1]), i32(0)], "float16", {}, 2050),
        ("MUL", [np.float16([300, 3]), np.float16(300)], "float16", {}, [np.inf, 900]),
    ],
)
def test_a_kernel_gives_the_worked_result(op, operands, dtype, options, due):
    (output,) = outputs(case_of(op, operands, dtype, options))
    assert (output.dtype, output.shape) == (dtype, np.shape(due))
    np.testing.assert_allclose(output, due, rtol=1e-6 * (dtype == "float32"))


@pytest.mark.parametrize(
    ("op", "due"), [("RELU_0_TO_1", [1, 3, 5]), ("RELU_N1_TO_1", [-3, 3, 5]), ("GELU", [1, 2, 41])]
)
def test_a_quantized_activation(op, due):
    assert run(one(op, int8([-99, 3, 41], 0.25, 1))).tolist() == due


@pytest.mark.parametrize("dtype", ["int32", "int16"])
def test_top_k_puts_the_earlier_of_equals_first(dtype):
    values, indices = outputs(case_of("TOPK_V2", [f32([[1, 5, 3, 5], [0, 0, 0, 2]]), i32(3)], f"float32 {dtype}", {}))
    assert (values.tolist(), indices.tolist()) == ([[5, 5, 3], [2, 0, 0]], [[1, 3, 2], [3, 0, 1]])
    assert indices.dtype == dtype


@pytest.mark.parametrize(
    ("op", "count"), [("GELU", 1), ("TANH", 1), ("EXP", 1), ("ADD", 2), ("DIV", 2), ("FULLY_CONNECTED", 2)]
)
def test_a_float16_kernel_stays_within_the_bounds(op, count):
    random = np.random.default_rng(0)
    operands = random.normal(size=(count, 40, 5)) * 10.0 ** random.choice([-6, -2, 0, 1, 4], (count, 40, 1))
    case = one(op, *np.float16(operands))
    assert judged(case).admits(run(case)).all()


@pytest.mark.parametrize(
    ("op", "operands", "dtypes", "options", "cause"),
    [
        ("POW", [X, i32(1)], "float32", {}, "an input has type int32"),
        ("SELECT", [FLAGS, X, X[0]], "float32", {}, "do not fit"),
        ("SELECT", [X, X, X], "float32", {}, "the condition has type float32"),
        ("REDUCE_ANY", [FLAGS, i32([2])], "bool", {}, "2 is outside [-2, 2)"),
        ("EMBEDDING_LOOKUP", [i32([2]), X], "float32", {}, "index 2 is outside [0, 2)"),
        ("EMBEDDING_LOOKUP", [i32([0]), X[0]], "float32", {}, "the table needs two axes"),
        ("ONE_HOT", [i32([0]), i32(-1), f32(1), f32(0)], "float32", {}, "depth is -1"),
        ("ONE_HOT", [i32([0]), i32(1), f32(1), f32(0)], "float32", {"axis": 2}, "axis 2 is outside [-1, 1]"),
        ("ONE_HOT", [i32([0]), i32(1), X, f32(0)], "float32", {}, "must be scalars"),
        ("TOPK_V2", [X, i32(3)], "float32 int32", {}, "k 3 is outside [0, 2]"),
        ("TOPK_V2", [f32(1), i32(1)], "float32 int32", {}, "the input needs an axis"),
        ("TOPK_V2", [X, i32(1)], "float32 int64", {}, "the indices have type int64"),
        ("TOPK_V2", [np.zeros(2**15, np.int8), i32(1)], "int8 int16", {}, "int16 indices cannot count a row of 32768"),
        ("RANGE", [i32(0), i32(1), i32(0)], "int32", {}, "steps of 0 do not lead from 0 to 1"),
        ("RANGE", [i32(0), i32(1), i32(-1)], "int32", {}, "steps of -1 do not lead"),
        ("RANGE", [i32([0]), i32(1), i32(1)], "int32", {}, "start must have shape []"),
        ("RANGE", [i32(0), i32(1), i32(1)], "int64", {}, "the output has type int64"),
        ("BROADCAST_ARGS", [i32([2]), i32([3])], "int32", {}, "the sizes 2 and 3 do not broadcast"),
        (LRN, [X], "float32", {}, "the input needs four axes"),
        (LRN, [pixel(1)], "float32", {"radius": -1}, "radius is -1"),
        ("RMS_NORM", [X, f32([1])], "float32", {}, "three or four axes"),
        ("INSTANCE_NORM", [pixel(1, 2, 3), f32([1]), X[0]], "float32", {}, "[2] does not suit 3 channel(s)"),
        ("ROPE", [pixel(1, 2, 3)] * 3, "float32", {}, "not rows of one even length"),
    ],
)
def test_an_invalid_call_is_refused(op, operands, dtypes, options, cause):
    case = case_of(op, operands, dtypes, options)
    assert judge(case).status == "invalid"
    with pytest.raises(InvalidModelError, match=rf"\({op}\): .*{re.escape(cause)}"):
        outputs(case)


@pytest.mark.parametrize(
    ("op", "operands", "options", "cause"),
    [
        ("RANGE", [f32(0), f32(np.inf), f32(1)], {}, "not finite"),
        ("ROPE", [pixel(1, 2)] * 3, {"mode": 1}, "only GPT_NEOX"),
        ("ROPE", [X[None, None]] * 3, {}, "tables of one row"),
        ("SIGN", [i64(1)], {}, "int64 data"),
    ],
)
def test_an_unspecified_call_is_out_of_scope(op, operands, options, cause):
    case = case_of(op, operands, operands[0].dtype.name, options)
    assert judge(case).status == "unspecified"
    with pytest.raises(UnsupportedModelError, match=cause):
        outputs(case)
