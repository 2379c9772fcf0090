"""Infinite operands, results beyond a type's range, and the bias of a rounding."""

import numpy as np
import pytest

from opsieve.model import Tensor
from opsieve.oracle import judge
from opsieve.oracle.bounds import mean_error
from support.arithmetic import (
    ANYTHING,
    HIGHEST,
    LARGEST,
    LOWEST,
    VALID,
    chain,
    f32,
    i32,
    int8,
    intervals,
    judged,
    one,
    pool,
    row,
    run,
    scaled,
    undeclared,
)
from support.call_verdicts import quantized

INF = np.inf


@pytest.mark.parametrize(
    ("case", "due"),
    [
        (one("MAXIMUM", f32([-INF, INF]), f32(1)), [[1, 1], HIGHEST]),
        (one("ADD", f32([-INF, 1, INF]), f32([1, -INF, -INF])), [LOWEST, LOWEST, ANYTHING]),
        (one("MUL", f32([LARGEST, INF]), f32([2, 0])), [HIGHEST, ANYTHING]),
        (one("RELU", f32([-INF, INF])), [[0, 0], HIGHEST]),
        (one("REDUCE_MAX", f32([[1, -INF], [-INF, -INF]]), i32([1])), [[1, 1], LOWEST]),
        (one("SUM", f32([[1, -INF], [INF, -INF], [1, 2]]), i32([1])), [LOWEST, ANYTHING, [3, 3]]),
        (one("MAX_POOL_2D", row(-INF, 2), **pool(1, 2, padding=VALID)), [[2, 2]]),
        (one("AVERAGE_POOL_2D", row(INF, 2), **pool(1, 2, padding=VALID)), [HIGHEST]),
        (one("ARG_MAX", f32([-INF, 3, INF, 4]), i32(0), output=undeclared("int32"), output_type=2), [[2, 2]]),
        (one("EXP", f32([100, INF])), [HIGHEST, HIGHEST]),
        (one("LOG", f32([0, -1])), [LOWEST, ANYTHING]),
        (one("RSQRT", f32([0, -0.0])), [ANYTHING, ANYTHING]),
        (one("FULLY_CONNECTED", f32([[1, INF], [1, 2]]), f32([[1, 1]])), [ANYTHING, [3, 3]]),
    ],
)
def test_an_infinity_leaves_open_only_what_it_must(case, due):
    assert intervals(judged(case)) == due
    assert judged(case).admits(run(case)).all()


@pytest.mark.parametrize("mask", [-INF, -LARGEST, -1e9])
def test_a_masked_logit_counts_for_nothing(mask):
    logits, added = f32([[0, 0, mask]]), ("ADD", [f32([0, 0, mask])], {}, "float32")
    for case in (
        one("SOFTMAX", logits, beta=1.0),
        chain(f32([[0, 0, 0]]), added, ("SOFTMAX", [], {"beta": 1.0}, "float32")),
    ):
        bounds = judged(case)
        assert bounds.admits(f32([[0.5, 0.5, 0]])).all()
        assert not bounds.admits(f32([[np.nan, 0.501, 1e-30]])).any()


def test_a_row_that_is_all_masked_is_open():
    assert intervals(judged(one("SOFTMAX", f32([[-INF, -INF]]), beta=1.0))) == [ANYTHING] * 2


def test_a_quantized_result_saturates_however_far_out_it_is():
    output = undeclared("int8", scaled(2**-7, 0))
    dense = one("FULLY_CONNECTED", int8([[1]]), int8([[1], [1]]), i32([2 * 10**9, -2 * 10**9]), output=output)
    for case in (dense, one("QUANTIZE", f32([INF, -1e30]), output=output)):
        assert intervals(judged(case)) == [[127, 127], [-128, -128]]
        assert run(case).ravel().tolist() == [127, -128]


def test_small_int16_arguments_have_bounds():
    x = quantized([0, 4, 100], "int16", 1, 0)
    assert intervals(judged(one("SQRT", x, output=undeclared("int16", scaled(2**-7, 0))))) == [
        [0, 0],
        [256, 256],
        [1280, 1280],
    ]
    for op in ("RSQRT", "LOG"):  # a table's first interval reaches to the end of the output's range, on one side
        case = one(op, x, output=undeclared("int16", scaled(2**-12, 0)))
        wrong = np.full(3, 0 if op == "RSQRT" else 32767, np.int16)
        assert judged(case).admits(run(case)).all() and not judged(case).admits(wrong).any()


@pytest.mark.parametrize(
    ("case", "due"),
    [
        (one("FULLY_CONNECTED", int8([[1, 2]]), int8([[4, 5]], 1, 3)), [5]),
        (one("SOFTMAX", int8([[7, 7]]), output=undeclared("int16", scaled(2**-16, -32768)), beta=1.0), [0, 0]),
        (
            one("QUANTIZE", quantized([-3, 7], "int16", 0.5, 0), output=undeclared("int32", scaled(2**-10, 0))),
            [-1536, 3584],
        ),
        (
            one("QUANTIZE", quantized([-3000, 2**30], "int32", 0.01, 0), output=undeclared("int8", scaled(1, 1))),
            [-29, 127],
        ),
    ],
)
def test_the_rarer_quantized_forms_are_specified(case, due):
    assert judge(case).expected[0][0].ravel().tolist() == run(case).ravel().tolist() == due
    assert not judged(case).admits(run(case) - 3).any()


def test_other_operators_ignore_a_scale_on_int32_data():
    case = one("ADD", quantized([1, 2], "int32", 0.5, 0), i32([10, 20]), output=Tensor("int32", (2,), scaled(4, 0)))
    assert intervals(judged(case)) == [[11, 11], [22, 22]]


@pytest.mark.parametrize(("multiplier", "is_allowed"), [(1 / 101, False), (0.3, True)])
def test_a_bias_is_allowed_only_as_far_as_a_second_rounding_can_cause_it(multiplier, is_allowed):
    x = np.arange(-9000, 9000, 7)
    bounds = judged(
        one("RELU", quantized(x + 9000, "int16", 1, 0), output=undeclared("int16", scaled(1 / multiplier, 0)))
    )
    real, noise = (x + 9000) * multiplier, np.random.default_rng(1).uniform(-0.24, 0.24, x.size)
    nearest, noisy, high, low = (np.rint(real + shift).astype(np.int16) for shift in (0, noise, 0.24, -0.24))
    assert all(bounds.admits(each).all() for each in (nearest, noisy, high, low))
    assert mean_error(bounds, nearest) == mean_error(bounds, noisy) == 0
    biases = mean_error(bounds, high), -mean_error(bounds, low)
    if is_allowed:
        assert biases == (0, 0)
    else:
        assert all(0.15 < bias < 0.25 for bias in biases)
