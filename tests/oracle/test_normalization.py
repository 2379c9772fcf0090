"""LOCAL_RESPONSE_NORMALIZATION, INSTANCE_NORM, RMS_NORM and ROPE."""

import numpy as np
import pytest

from support.arithmetic import ANYTHING, RELU, between, bounds, f32, intervals, pixel
from support.call_verdicts import call_verdict, faults

LRN = "LOCAL_RESPONSE_NORMALIZATION"


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        (LRN, [pixel(3, 4, 12)], {"radius": 1, "alpha": 1.0, "beta": 0.5}, [3 / 5, 4 / 13, 12 / 160**0.5]),
        (LRN, [pixel(1, 2)], {"bias": 1.0, "alpha": 0.5, "beta": 2.0}, [1 / 1.5**2, 2 / 9]),
        (LRN, [pixel(1, 2)], {"radius": 2**31 - 1, "alpha": 1.0, "beta": 1.0}, [1 / 5, 2 / 5]),
        ("RMS_NORM", [[[[1, 7], [2, -2]]], [1, 10]], {}, [0.2, 14, 1, -10]),
        ("RMS_NORM", [pixel(3, -3), [2]], {"epsilon": 16.0}, [1.2, -1.2]),
        # The channels are last of four axes, and second of three.
        ("INSTANCE_NORM", [[[[[1, 0], [3, 8]]]], [1, 10], [0, 100]], {}, [-1, 90, 1, 110]),
        ("INSTANCE_NORM", [[[[1, 0], [3, 8]]], [1, 10], [0, 100]], {}, [1, -1, 90, 110]),
        ("INSTANCE_NORM", [[[[0, 6]], [[6, 0]]], [5], [1]], {"epsilon": 16.0}, [-2, 4, 4, -2]),
        ("INSTANCE_NORM", [[[[0, 6]]], [1], [0]], {"fused_activation_function": RELU}, [0, 1]),
        ("ROPE", [pixel(1, 2), pixel(0.6, 0.6), pixel(0.8, 0.8)], {}, [-0.4, 2.2]),
    ],
)
def test_the_bounds_lie_close_around_the_result(op, operands, options, due):
    found = call_verdict(op, *operands, **options)
    assert found.values()[0].ravel().tolist() == pytest.approx(due, rel=1e-6)
    assert np.transpose(intervals(found)) == pytest.approx(np.array([due, due]), rel=2e-5)


def test_rope_of_whole_numbers_is_exact():
    found = call_verdict("ROPE", pixel(1, 2, 3, 4), pixel(10, 20, 30, 40), pixel(1, 2, 3, 4))
    assert intervals(found) == [[y, y] for y in (1 - 30, 4 - 80, 9 + 30, 16 + 80)]


def test_rope_carries_the_bounds_of_a_table():
    found = bounds(call_verdict("ROPE", pixel(1, 1), between(pixel(1, 1), pixel(2, 2)), pixel(0, 0)))
    assert found.admits(pixel(-2, 2)).all() and not found.admits(pixel(-2.1, 2.1)).any()


def test_a_running_sum_may_round_away_a_small_channel_after_a_large_one():
    x, options = pixel(4096, 1), {"bias": 64.0, "alpha": 1.0, "beta": 1.0}
    found = bounds(call_verdict(LRN, x, **options))
    assert [found.admits(pixel(0, y))[..., 1].item() for y in (1 / 65, 1 / 64, 1 / 50)] == [True, True, False]


def test_the_variance_may_come_from_the_mean_square():
    x = f32(np.random.default_rng(0).normal(30, 1, (1, 4, 16)))
    mean = x.mean(2, keepdims=True)
    factor = 1 / np.sqrt((x * x).mean(2, keepdims=True) - mean * mean)
    found = bounds(call_verdict("INSTANCE_NORM", x, [1], [0]))
    assert found.admits(x * factor - mean * factor).all()
    assert found.admits((x - mean) / x.std(2, ddof=1, keepdims=True)).mean() < 0.1


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        ("RMS_NORM", [pixel(0, 0), [1]]),
        ("RMS_NORM", [pixel(1e20, 1), [1]]),
        ("RMS_NORM", [pixel(1e10, 1e10), [1e30]]),
        ("INSTANCE_NORM", [[[[5, 5]]], [1], [0]]),
        ("INSTANCE_NORM", [[[[0, 1e-10]]], [1e30], [0]]),
        (LRN, [pixel(1, 1)]),
    ],
)
def test_a_division_by_zero_or_a_partial_overflow_gives_anything(op, operands):
    assert intervals(call_verdict(op, *operands)) == [ANYTHING] * 2


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        (LRN, [[[[1]]]], {}, ("invalid", "lrn.rank")),
        (LRN, [pixel(1)], {"radius": -1}, ("invalid", "lrn.not-negative")),
        (LRN, [pixel(1)], {"alpha": -1.0}, ("unspecified", "lrn.odd")),
        ("RMS_NORM", [[[1]], [1]], {}, ("invalid", "norm.rank")),
        ("RMS_NORM", [pixel(1, 2, 3), [1, 2]], {}, ("invalid", "norm.channels")),
        ("RMS_NORM", [pixel(1), [1]], {"epsilon": -1.0}, ("unspecified", "norm.odd-epsilon")),
        ("INSTANCE_NORM", [[[[1, 2]]], [1, 2], [0]], {}, ("invalid", "norm.channels")),
        ("INSTANCE_NORM", [pixel(1), [1], 0], {}, ("invalid", "norm.channels")),
        ("ROPE", [pixel(1, 2, 3)] * 3, {}, ("invalid", "rope.shapes")),
        ("ROPE", [pixel(1, 2), pixel(1, 2), [1, 2]], {}, ("invalid", "rope.shapes")),
        ("ROPE", [[[[[1, 2], [3, 4]]]]] * 3, {}, ("unspecified", "rope.many-rows")),
        ("ROPE", [pixel(1, 2)] * 3, {"mode": 1}, ("unspecified", "rope.other-mode")),
    ],
)
def test_faults(op, operands, options, due):
    assert faults(call_verdict(op, *operands, **options)) == due
