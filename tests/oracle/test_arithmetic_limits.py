"""A small file with huge numbers in it costs little, in the oracle and in the runtime."""

import tracemalloc

import numpy as np
import pytest

from opsieve.model import LimitError
from opsieve.oracle import judge
from opsieve.oracle.survey import survey
from support.arithmetic import UNIT, chain, i32, intervals, judged, one, ones, pool, row, run

HUGE, LONG = 2**31 - 1, 2**14


@pytest.fixture(autouse=True)
def _little_memory():
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**27


@pytest.mark.parametrize(
    ("case", "due"),
    [
        (one("AVERAGE_POOL_2D", row(1, 7), **pool(HUGE, HUGE)), 4),
        (one("L2_POOL_2D", row(1, 7), **pool(HUGE, HUGE, stride_w=HUGE)), 5),
        (one("MAX_POOL_2D", row(1, 7), **pool(HUGE, HUGE)), 7),
        (one("MAX_POOL_2D", ones(1, 256, 512, 1), **pool(256, 1, stride_w=HUGE)), 1),
        (one("CONV_2D", row(2), row(1, 3, 5), stride_h=HUGE, stride_w=HUGE, dilation_w_factor=HUGE), 6),
        (one("RESIZE_BILINEAR", ones(1, 1, LONG, 1), i32([LONG, 1])), 1),
        (one("RESIZE_NEAREST_NEIGHBOR", ones(1, 1, LONG, 1), i32([LONG, 1])), 1),
    ],
)
def test_a_small_result_is_computed(case, due):
    assert np.allclose(intervals(judged(case)), due)
    assert (run(case) == due).all()


@pytest.mark.parametrize(
    "case",
    [
        one("RESIZE_BILINEAR", row(1), i32([4097, 4096])),
        one("RESIZE_NEAREST_NEIGHBOR", row(1), i32([HUGE, 2**20])),
        one("ADD", ones(4097, 1), ones(4096)),
        one("SUM", ones(0, 2**24 + 1), i32(0)),
        chain(row(1), ("TRANSPOSE_CONV", [i32([1, 4097, 4096, 1]), row(1), ...], dict.fromkeys(UNIT, HUGE), "float32")),
    ],
)
def test_a_huge_result_is_refused(case):
    assert next(survey(case.graph)).status in ("valid", "undecided")
    for compute in (judge, run):
        with pytest.raises(LimitError):
            compute(case)


@pytest.mark.parametrize(
    "case",
    [
        one("MAX_POOL_2D", ones(1, 1, LONG, 1), **pool(1, LONG)),
        one("CONV_2D", ones(1, 1, LONG, 1), ones(1, 1, LONG, 1), **UNIT),
        chain(ones(1, 1, LONG, 1), ("TRANSPOSE_CONV", [i32([1, 1, LONG, 1]), ..., ...], UNIT, "float32")),
    ],
)
def test_the_oracle_refuses_windows_that_read_too_much(case):
    with pytest.raises(LimitError, match="what the windows read"):
        judge(case)


def test_a_long_int64_product_does_not_grow():
    assert intervals(judged(one("REDUCE_PROD", np.full(50_000, 2**62), i32(0)))) == [[-(2**63), 2**63 - 1]]


def test_a_survey_does_not_read_a_divisor():
    divisor = np.broadcast_to(i32(1), 2**28)
    assert next(survey(one("DIV", divisor, ..., ...).graph)).status == "valid"
