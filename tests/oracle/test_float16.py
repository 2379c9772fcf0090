"""float16 data has the bounds of float32, with its own numbers."""

import numpy as np
import pytest

from support.arithmetic import ANYTHING, NO, YES, bounds, intervals
from support.call_verdicts import call_verdict, faults

H = 2.0**-11


def f16(values):
    return np.array(values, np.float16)


@pytest.mark.parametrize(
    ("op", "operands", "due"),
    [
        # One operation is rounded correctly, to the even value in a tie.
        ("ADD", [f16([1, 1]), f16([H, 3 * H])], [[1, 1], [1 + 4 * H] * 2]),
        ("SUM", [f16([1024, 1023]), 0], [[2047, 2047]]),
        # Two roundings of 2^11, where the values lie 1 apart below and 2 above.
        ("SUM", [f16([1024, 1024]), 0], [[2046, 2050]]),
        ("FULLY_CONNECTED", [f16([[1, -2]]), f16([[30, 4]]), f16([5])], [[27, 27]]),
        ("DIV", [f16(1), f16(1)], [[1 - 5 * H, 1 + 4 * H]]),
        # A subnormal operand may become 0.
        ("MUL", [f16([2.0**-15, 2.0**-14]), f16(2**15)], [[0, 1], [2, 2]]),
        ("MUL", [f16(300), f16(300)], [[65504, np.inf]]),
        ("SUM", [f16([6e4, 6e4, -6e4]), 0], [ANYTHING]),
        ("LESS", [f16([1, 1 + 2 * H]), f16(1 + 2 * H)], [YES, NO]),
    ],
)
def test_bounds(op, operands, due):
    assert intervals(call_verdict(op, *operands)) == due


def test_a_sum_may_be_kept_in_either_width():
    random = np.random.default_rng(0)
    x, weights = f16(random.uniform(0.5, 2, (20, 16))), f16(random.uniform(0.5, 2, (1, 16)))
    found = bounds(call_verdict("FULLY_CONNECTED", x, weights))
    narrow, wide = np.add.accumulate(x * weights, 1)[:, -1:], f16(np.float32(x) @ np.float32(weights).T)
    assert (narrow != wide).any() and found.admits(narrow).all() and found.admits(wide).all()
    assert not found.admits(wide - x[:, :1] * weights[0, 0] * 2).any()


def test_a_function_may_be_off_by_a_few_roundings():
    ((low, high),) = intervals(call_verdict("EXP", f16(1)))
    assert (low / np.e, high / np.e) == pytest.approx((1 - 12 * H, 1 + 12 * H), abs=2 * H)


def test_float32_keeps_its_own_numbers_afterwards():
    bounds(call_verdict("SUM", f16([1024, 1024]), 0))
    assert intervals(call_verdict("SUM", [1024, 1024], 0)) == [[2048, 2048]]


@pytest.mark.parametrize(
    ("op", "operands", "due"),
    [
        ("ADD", [f16(1), np.float32([1])], ("invalid", "inputs.same-type")),
        ("FULLY_CONNECTED", [f16([[1]]), f16([[1]]), np.float32([1])], ("unspecified", "types.other")),
        ("FULLY_CONNECTED", [[[1]], f16([[1]])], ("unspecified", "types.other")),
        ("POW", [f16(1), f16(1)], ("unspecified", "types.other")),
    ],
)
def test_other_types(op, operands, due):
    assert faults(call_verdict(op, *operands)) == due
