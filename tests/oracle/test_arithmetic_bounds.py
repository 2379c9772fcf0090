"""The intervals hold what a correct kernel can give, and little more."""

from dataclasses import replace
from functools import reduce
from itertools import permutations

import numpy as np
import pytest

from opsieve.model import Quantization
from opsieve.oracle import judge
from opsieve.oracle.bounds import share_used
from opsieve.oracle.call import Operand
from opsieve.oracle.definitions import beyond_tflite
from support.arithmetic import (
    ANY_INT32,
    ANY_INT64,
    ANYTHING,
    HIGHEST,
    RELU,
    RELU_N1_TO_1,
    TINY,
    UNIT,
    VALID,
    U,
    between,
    bounds,
    chain,
    f32,
    i32,
    int8,
    intervals,
    judged,
    one,
    pool,
    row,
    scaled,
    undeclared,
)
from support.call_verdicts import call_verdict, quantized


def rough(*shape):
    return np.random.default_rng(shape).uniform(0.5, 2, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        # Exact data gives a point.
        ("FULLY_CONNECTED", [[1, -2], [[30, 4]], [5]], {}, [[27, 27]]),
        ("SUM", [[2**23, 2**23 - 1], 0], {}, [[2**24 - 1] * 2]),
        ("REDUCE_PROD", [[3, -5], 0], {}, [[-15, -15]]),
        ("ADD", [1, 3 * U], {}, [[1 + 4 * U] * 2]),
        ("MAXIMUM", [int8(5, 0.1, 3), int8(-9, 0.1, 3)], {}, [[5, 5]]),
        # Two roundings of 2^24, where float32 values lie 1 apart below and 2 above.
        ("SUM", [[2**23, 2**23], 0], {}, [[2**24 - 2, 2**24 + 2]]),
        ("REDUCE_PROD", [[2**12, 2**12], 0], {}, [[2**24 - 2, 2**24 + 2]]),
        ("MEAN", [[1, 1], 0], {}, [[1 - 4 * U, 1 + 4 * U]]),
        ("DIV", [1, 1], {}, [[1 - 5 * U, 1 + 4 * U]]),
        # Only the pixels inside the image are terms.
        ("AVERAGE_POOL_2D", [row(1, 1)], pool(99, 99), [[1 - 4 * U, 1 + 4 * U]] * 2),
        # Three quarters of a step, and for large results one more in 2^15.
        ("MUL", [int8([80, 81, 82, 84], 1 / 8), int8(1)], {"output": scaled(1, 0)}, [[10, 10]] * 2 + [[10, 11]] * 2),
        ("SUM", [quantized([20000], "int16", 1, 0), 0], {}, [[19999, 20001]]),
        # A mean may round the input's zero point to whole steps of the output: 3 / 2 by a half, 4 / 2 not at all.
        ("MEAN", [int8([23, 23], 1, 3), 0], {"output": scaled(2, 0)}, [[9, 11]]),
        ("MEAN", [int8([24, 24], 1, 4), 0], {"output": scaled(2, 0)}, [[10, 10]]),
        ("ADD", [int8([100, -100]), int8([100, -100])], {}, [[127, 127], [-128, -128]]),
        ("SUB", [int8(7, 2, 3), int8(-4, 0.5, 2)], {"output": scaled(0.25, -50)}, [[-6, -6]]),
        # With c = 1, two rescalings add 1/2 and 5/2 steps.
        ("REDUCE_PROD", [int8([2, 5, 3]), 0], {}, [[27, 33]]),
        # 1 / 0.4 lies just below 2.5, which it is in float32.
        (
            "MAX_POOL_2D",
            [int8(row(9, 1, -9), 0.4)],
            pool(1, 1, fused_activation_function=RELU_N1_TO_1),
            [[2, 3], [1, 1], [-3, -2]],
        ),
        # A subnormal operand or result may become 0.
        ("MUL", [[TINY, -TINY], 2.0**100], {}, [[0, 2.0**-30], [-(2.0**-30), 0]]),
        ("MUL", [2.0**-100, 2.0**-30], {}, [[0, TINY]]),
        # What is undefined frees only the elements that depend on it.
        ("ADD", [[np.nan, np.inf, 3e38, 1], [1, 1, 3e38, 1]], {}, [ANYTHING, HIGHEST, HIGHEST, [2, 2]]),
        ("MAX_POOL_2D", [row(1, np.nan, 2, 3)], pool(1, 2, padding=VALID), [ANYTHING, ANYTHING, [3, 3]]),
        ("SUM", [[3e38, 3e38, -3e38], 0], {}, [ANYTHING]),
        ("DIV", [1, [0, TINY]], {}, [ANYTHING] * 2),
        ("DIV", [i32([1, -(2**31), 6]), i32([0, -1, 3])], {}, [ANY_INT32, ANY_INT32, [2, 2]]),
        ("MUL", [np.array([2**62, -3]), np.array(2)], {"fused_activation_function": RELU}, [ANY_INT64, [0, 0]]),
        ("MEAN", [np.array([2**62] * 8), 0], {}, [ANY_INT64]),
        ("REDUCE_PROD", [np.array([[2] * 70, [1] * 69 + [7]]), 1], {}, [ANY_INT64, [7, 7]]),
        ("MEAN", [[], 0], {}, [ANYTHING]),
        ("REDUCE_MAX", [i32([]), 0], {}, [ANY_INT32]),
        ("ARG_MAX", [[[1, np.nan], [1, 2]], 1], {"output_type": 2}, [ANY_INT32, [1, 1]]),
        # Operands that are intervals.
        ("SUB", [between(1, 2), between(10, 20)], {}, [[-19, -8]]),
        ("MUL", [between(-1, 2), between(-30, 20)], {}, [[-60, 40]]),
        ("DIV", [i32(12), between([2, -1], [5, 1], "int32")], {}, [[2, 6], ANY_INT32]),
        ("ADD", [between(-9, 2**63 - 1, "int64"), np.array(1)], {}, [ANY_INT64]),
        ("SUB", [between(-9, 2**63 - 1, "int64"), np.array(1)], {}, [[-10, 2**63 - 2]]),
        ("ARG_MAX", [between([0, 2, 1, 0], [1, 3, 4, 2]), 0], {"output_type": 2}, [[1, 2]]),
        ("ARG_MIN", [between([0, 2, 1], [1, 3, 4]), 0], {"output_type": 2}, [[0, 0]]),
        # Output 3 lies at 3 * (1 / 3), which rounding may put before pixel 1.
        ("RESIZE_NEAREST_NEIGHBOR", [row(1, 2), [1, 6]], {}, [[1, 1]] * 3 + [[1, 2]] + [[2, 2]] * 2),
    ],
)
def test_intervals(op, operands, options, due):
    assert intervals(call_verdict(op, *operands, **options)) == due


@pytest.mark.parametrize(
    ("op", "operands", "options", "free"),
    [
        ("CONV_2D", [row(1, np.nan, 2, 3), row(1, 1)], UNIT, [1, 1, 0, 0]),
        ("TRANSPOSE_CONV", [[1, 1, 4, 1], row(1, 1), row(np.nan, 1)], {**UNIT, "stride_w": 2}, [1, 1, 0, 0]),
        ("FULLY_CONNECTED", [[1], [[np.inf], [1], [1]], [1, 1, np.nan]], {}, [1, 0, 1]),
        ("BATCH_MATMUL", [[[np.nan], [1]], [[1, 2]]], {}, [1, 1, 0, 0]),
        ("L2_POOL_2D", [row(1, 1e30, 2, 3)], pool(1, 2), [1, 1, 0, 0]),
        ("RESIZE_BILINEAR", [row(np.nan, 1, 2, 3), [1, 2]], {"half_pixel_centers": True}, [1, 0]),
    ],
)
def test_nan_and_overflow_stay_in_their_place(op, operands, options, free):
    assert [each == ANYTHING for each in intervals(call_verdict(op, *operands, **options))] == free


def test_every_order_of_summation_passes():
    x, w = f32([1e4 + 0.1, -3333.3, 0.7, -6667.1, 1e-3]), rough(5)
    for found, terms in ((call_verdict("SUM", x, 0), x), (call_verdict("FULLY_CONNECTED", x, w[None]), x * w)):
        sums = {reduce(np.add, order) for order in permutations(terms)}
        assert len(sums) > 1
        assert bounds(found).admits(f32(list(sums))).all()


@pytest.mark.parametrize(
    ("op", "others", "options", "kernel"),
    [
        ("DIV", [3], {}, lambda x: x / 3),
        ("MEAN", [2], {}, lambda x: x.mean(2)),
        ("REDUCE_PROD", [3], {}, lambda x: x.prod(3)),
        ("FULLY_CONNECTED", [rough(3, 16)], {}, lambda x: x.reshape(-1, 16) @ rough(3, 16).T),
        ("CONV_2D", [rough(3, 1, 1, 16)], UNIT, lambda x: x @ rough(3, 1, 1, 16)[:, 0, 0].T),
        ("L2_POOL_2D", [], pool(1, 2, padding=VALID), lambda x: np.sqrt((x * x).mean(2, keepdims=True))),
        ("RESIZE_BILINEAR", [[4, 1]], {"half_pixel_centers": True}, lambda x: x.mean(2, keepdims=True)),
    ],
)
def test_a_detour_through_float16_is_caught(op, others, options, kernel):
    x = rough(1, 4, 2, 16)
    due = bounds(call_verdict(op, x, *others, **options))
    assert due.admits(kernel(x)).all()
    assert due.admits(kernel(x.astype(np.float16).astype(np.float32))).mean() < 0.2


STEPS = np.random.default_rng(0).integers(-60, 60, (1, 3, 3, 2))


@pytest.mark.parametrize(
    ("op", "others", "options"),
    [
        *((op, [int8(7, 0.13)], {}) for op in ("ADD", "SUB", "MUL", "DIV")),
        *((op, [[1]], {"output": scaled(0.7, 1)}) for op in ("SUM", "MEAN")),
        ("REDUCE_PROD", [[3]], {"output": scaled(4, 1)}),
        ("CONV_2D", [int8(STEPS, 0.001)], UNIT),
        ("BATCH_MATMUL", [int8(STEPS[0, 0], 0.01)], {"adj_y": True}),
        ("AVERAGE_POOL_2D", [], pool(2, 2)),
        ("RESIZE_BILINEAR", [[4, 5]], {}),
    ],
)
def test_int8_three_steps_off_is_caught(op, others, options):
    found = call_verdict(op, int8(STEPS, 0.3, -2), *others, **options)
    nearest = found.values()[0].astype(int)
    assert bounds(found).admits(nearest).all()
    assert not (bounds(found).admits(nearest + 3) | bounds(found).admits(nearest - 3)).any()


def test_each_channel_has_its_own_scale_and_so_has_its_bias():
    weights = Operand(np.full((1, 1, 1, 2), 4, np.int8), True, Quantization((0.5, 2.0), (0, 0), 3))
    operands = int8(row(5), 0.5, -1), weights, i32([4, -4])
    found = call_verdict("DEPTHWISE_CONV_2D", *operands, output=scaled(1, 10), depth_multiplier=2, **UNIT)
    assert intervals(found) == [[17, 17], [30, 30]]


def test_bilinear_may_take_the_columns_first():
    """The rows cancel, which hides from the second axis how large the pixels are."""
    share = np.arange(1000, dtype=np.float32) * np.float32(1 / 999)
    x = f32([[1000.3, 0], [-1000.1, 0]])
    top, bottom = x[:, :1] + (x[:, 1:] - x[:, :1]) * share
    due = bounds(call_verdict("RESIZE_BILINEAR", x.reshape(1, 2, 2, 1), [3, 1000], align_corners=True))
    assert due.admits(f32([top, top + (bottom - top) / 2, bottom]).reshape(1, 3, 1000, 1)).all()


def test_nearest_stays_exact_on_a_long_axis():
    assert intervals(call_verdict("RESIZE_NEAREST_NEIGHBOR", row(*range(2048)), [1, 4096]))[-2:] == [[2047, 2047]] * 2


def test_intervals_carry_through_movement_and_arithmetic():
    steps = ("MEAN", [i32(1)], {}), ("PAD", [i32([[1, 0]])], {}), ("MUL", [f32(-2)], {})
    case = chain(f32([[1, 1], [1, np.nan]]), *((*step, "float32") for step in steps))
    padding, mean, undefined = intervals(judged(case))
    assert (padding, undefined) == ([0, 0], ANYTHING)
    assert mean == [-2 - 8 * U, -2 + 8 * U]


@pytest.mark.parametrize(("rows", "rule"), [([[1, 1], [2, 2]], ""), ([[1, 3], [2, 2]], "params.uncertain")])
def test_a_computed_parameter_must_be_certain(rows, rule):
    case = chain(
        f32(rows),
        ("MEAN", [i32(1)], {}, "float32"),
        ("ARG_MAX", [i32(0)], {"output_type": 2}, "int32"),
        ("SUM", [f32(rows), ...], {}, "float32"),
    )
    assert judge(case).rule == rule


@pytest.mark.parametrize(("divisor", "may_refuse"), [(i32([1, 0]), True), (i32(0), True), (i32([1, -1]), False)])
def test_an_integer_division_by_zero_may_be_refused(divisor, may_refuse):
    assert bool(beyond_tflite(call_verdict("DIV", i32(1), divisor).call)) == may_refuse


def test_a_division_by_a_result_that_can_be_zero_may_be_refused():
    assert beyond_tflite(call_verdict("DIV", int8(1), between(-1, 0, "int8", scaled(1, 0))).call)


@pytest.mark.parametrize(
    ("activation", "scale", "may_refuse"),
    [(RELU_N1_TO_1, 2**-31, True), (RELU_N1_TO_1, 2**-30, False), (RELU, 2**-31, False)],
)
def test_an_activation_whose_end_does_not_fit_32_bits_may_be_refused(activation, scale, may_refuse):
    tiny = int8(1, 2**-16)
    found = call_verdict("MUL", tiny, tiny, output=scaled(scale, 0), fused_activation_function=activation)
    assert found.status == "valid" and bool(beyond_tflite(found.call)) == may_refuse


def test_a_zero_divisor_that_only_a_later_invocation_has_may_be_refused():
    case = one("DIV", i32([1]), ..., ...)
    assert not judge(case).beyond_tflite
    assert judge(replace(case, feeds=(*case.feeds, (i32([0]),)))).beyond_tflite


@pytest.mark.parametrize(
    ("bias", "stated", "rule"),
    [("int64", 0, ""), ("int64", 4, ""), ("int32", 2, ""), ("int64", 2, "bias.odd"), ("int64", 1, "bias.odd")],
)
def test_quantized_bias_type_must_be_that_of_the_bias(bias, stated, rule):
    x = quantized([[1]], "int16", 1, 0)
    case = one("FULLY_CONNECTED", x, int8([[1]]), np.array([1], bias), quantized_bias_type=stated)
    assert judge(case).rule == rule


@pytest.mark.parametrize(("stated", "rule"), [(0, ""), (2, ""), (4, ""), (1, "bias.odd")])
def test_without_a_bias_either_type_may_be_stated(stated, rule):
    case = one("FULLY_CONNECTED", quantized([[1]], "int16", 1, 0), int8([[1]]), quantized_bias_type=stated)
    assert judge(case).rule == rule


@pytest.mark.parametrize(("stated", "overflows"), [(2, True), (4, False)])
def test_without_a_bias_the_stated_type_is_that_of_the_sum(stated, overflows):
    x, output = quantized([[32767] * 600], "int16", 1, 0), undeclared("int16", scaled(2**17, 0))
    ((low, high),) = intervals(
        judged(one("FULLY_CONNECTED", x, int8([[127] * 600]), output=output, quantized_bias_type=stated))
    )
    assert ((low, high) == (-32768, 32767)) == overflows


def test_saturating_uses_none_of_the_bound():
    found = bounds(call_verdict("MUL", int8([73, 3], 1 / 4), int8(7), output=scaled(1, 0)))  # 127.75 and 5.25
    assert share_used(found, np.array([127, 5], np.int8)) == pytest.approx(1 / 3, abs=0.001)


def test_share_used():
    assert share_used(bounds(call_verdict("MEAN", [1, 1], 0)), f32(1 + 2 * U)) == pytest.approx(0.5)
    assert share_used(bounds(call_verdict("SUM", [1, 1], 0)), f32(2)) is None
