"""The intervals of SOFTMAX, LOG_SOFTMAX, L2_NORMALIZATION and CUMSUM."""

from itertools import product
from math import exp, log

import numpy as np
import pytest

from opsieve.oracle.call import Operand
from support.arithmetic import ANYTHING, FIXED_INT8_OUTPUTS, U, between, bounds, i32, intervals, scaled
from support.call_verdicts import call_verdict, faults, quantized, result

OPTIONS = {"SOFTMAX": {"beta": 1.0}, "LOG_SOFTMAX": {}, "L2_NORMALIZATION": {}}


@pytest.mark.parametrize(
    ("op", "row", "options", "due"),
    [
        ("SOFTMAX", [1e30] * 4, {"beta": 1.0}, [0.25] * 4),
        ("SOFTMAX", [0, 1], {"beta": 2.0}, [1 / (1 + exp(2)), 1 / (1 + exp(-2))]),
        ("LOG_SOFTMAX", [0, 1], {}, [-log(1 + exp(1)), -log(1 + exp(-1))]),
        ("L2_NORMALIZATION", [3, -4], {}, [0.6, -0.8]),
        ("L2_NORMALIZATION", [2.0**-30], {}, [2.0**-30 * 1e6]),
    ],
)
def test_a_float_row_gets_a_few_roundings_of_room(op, row, options, due):
    for (low, high), value in zip(intervals(call_verdict(op, row, **options)), due, strict=True):
        assert low <= value <= high
        assert high - low <= 150 * U * abs(value)


@pytest.mark.parametrize(
    ("op", "row", "scale", "due"),
    [
        ("SOFTMAX", [9] * 4, 1, [[-64, -64]] * 4),
        ("LOG_SOFTMAX", [9, 9], 1, [[116, 116]] * 2),  # 127 - 16 log 2 is 115.9
        ("L2_NORMALIZATION", [3, -4], 1, [[77, 77], [-103, -102]]),  # 76.8 and -102.4
        ("L2_NORMALIZATION", [3, -4], 1e30, [[77, 77], [-103, -102]]),
        ("L2_NORMALIZATION", [3, -4], 1e-10, [[0, 77], [-103, 0]]),  # with and without the least length
        ("L2_NORMALIZATION", [0, 0], 1e-10, [[0, 0]] * 2),
    ],
)
def test_a_quantized_row_has_the_fixed_output_scale(op, row, scale, due):
    found = call_verdict(op, quantized(row, "int8", scale, 0), output=FIXED_INT8_OUTPUTS[op], **OPTIONS[op])
    assert intervals(found) == due


@pytest.mark.parametrize(("op", "odd"), [*product(OPTIONS, [np.nan, np.inf]), ("L2_NORMALIZATION", -np.inf)])
def test_an_odd_element_spoils_only_its_row(op, odd):
    found = intervals(call_verdict(op, [[odd, 1], [2, 1]], **OPTIONS[op]))
    assert found == [ANYTHING] * 2 + intervals(call_verdict(op, [2, 1], **OPTIONS[op]))


@pytest.mark.parametrize("op", OPTIONS)
def test_a_row_may_be_empty_but_no_scalar(op):
    assert result(call_verdict(op, [[], []], **OPTIONS[op])) == [[], []]
    assert faults(call_verdict(op, 1, **OPTIONS[op])) == ("invalid", "row.rank")


@pytest.mark.parametrize("beta", [0.0, -1.0, np.inf, np.nan])
def test_an_odd_beta_is_unspecified(beta):
    assert faults(call_verdict("SOFTMAX", [1], beta=beta)) == ("unspecified", "softmax.odd-beta")


def test_a_logit_that_may_be_far_above_or_below_its_row_has_bounds_for_both():
    (low, high), _ = intervals(call_verdict("SOFTMAX", between([-70, -50], [0, -50]), beta=1.0))
    assert (low, high) == pytest.approx((exp(-20), 1), rel=1e-3)


@pytest.mark.parametrize("width", [1, 4, 60])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("op", OPTIONS)
def test_a_rough_row_allows_the_results_of_rows_inside_it(op, dtype, width):
    random = np.random.default_rng(width)
    x = (random.integers(-60, 60, (50, 3)) + width * random.integers(0, 2, (8, 50, 3))).astype(dtype)
    used, output = (scaled(0.1, 3), FIXED_INT8_OUTPUTS[op]) if dtype == "int8" else (None, None)
    wide = bounds(call_verdict(op, between(x.min(0), x.max(0), dtype, used), output=output, **OPTIONS[op]))
    (inside,) = call_verdict(op, Operand(x, False, used), output=output, **OPTIONS[op]).values()
    assert wide.admits(inside).all()


@pytest.mark.parametrize(
    ("exclusive", "reverse", "due"),
    [(False, False, [1, 3, 7]), (True, False, [0, 1, 3]), (False, True, [7, 6, 4]), (True, True, [6, 4, 0])],
)
def test_running_sums_of_whole_numbers_are_exact(exclusive, reverse, due):
    found = call_verdict("CUMSUM", [[1], [2], [4]], -2, exclusive=exclusive, reverse=reverse)
    assert intervals(found) == [[each, each] for each in due]


@pytest.mark.parametrize(
    ("x", "due"),
    [
        (np.array([2**62, 2**62 - 1, 1]), [[2**62] * 2, [2**63 - 1] * 2, [-(2**63), 2**63 - 1]]),
        ([0.5, np.nan, 1], [[0.5 - U / 2, 0.5], ANYTHING, ANYTHING]),
        (between([1, 10], [2, 20], "int32"), [[1, 2], [11, 22]]),
        (i32([]), []),
    ],
)
def test_a_running_sum_depends_only_on_its_own_terms(x, due):
    assert intervals(call_verdict("CUMSUM", x, 0)) == due
