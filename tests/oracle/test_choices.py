"""SELECT, ONE_HOT, TOPK_V2, REDUCE_ALL, REDUCE_ANY, RANGE and BROADCAST_ARGS."""

import tracemalloc

import numpy as np
import pytest

from opsieve.oracle.call_verdict import examine
from support.arithmetic import ANY_INT32, ANYTHING, TINY, between, bounds, f32, i32, i64, int8, intervals, undeclared
from support.call_verdicts import call_verdict, faults, result, results

X, Y = [[1, 2], [3, 4]], [[0, 0], [0, 0]]
FLAGS = np.array([[True, False], [True, True]])


def integers(*numbers):
    return list(map(i32, numbers))


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("SELECT", [FLAGS, X, Y], {}, [[1, 0], [3, 4]]),
        ("SELECT", [FLAGS[0], X, Y], {}, [[1, 2], [0, 0]]),
        ("SELECT", [np.array(False), X, Y], {}, Y),
        ("SELECT_V2", [FLAGS[0], X, Y], {}, [[1, 0], [3, 0]]),
        ("ONE_HOT", [[2, -1, 3], 3, 5, 1], {"axis": -1}, [[1, 1, 5], [1, 1, 1], [1, 1, 1]]),
        ("ONE_HOT", [[2, 0], 3, 5, 1], {}, [[1, 5], [1, 1], [5, 1]]),
        ("ONE_HOT", [[[0, 1], [1, 1]], 2, 1, 0], {"axis": 1}, [[[1, 0], [0, 1]], [[0, 0], [1, 1]]]),
        ("ONE_HOT", [i64(2**32), 1, 5, 1], {}, [1]),
        ("ONE_HOT", [[0], 0, 5, 1], {"axis": -1}, [[]]),
        ("REDUCE_ALL", [FLAGS, [1]], {}, [False, True]),
        ("REDUCE_ANY", [~FLAGS, [0]], {"keep_dims": True}, [[False, True]]),
        ("REDUCE_ALL", [np.zeros(0, bool), [0]], {}, True),
        ("REDUCE_ANY", [np.zeros(0, bool), [0]], {}, False),
        ("RANGE", integers(1, 7, 2), {}, [1, 3, 5]),
        ("RANGE", integers(1, 8, 2), {}, [1, 3, 5, 7]),
        ("RANGE", integers(3, 3, -1), {}, []),
        ("RANGE", integers(-(2**31), 2**31 - 1, 2**31 - 1), {}, [-(2**31), -1, 2**31 - 2]),
        ("RANGE", [i64(2**62 + 1), i64(2**62 - 1), i64(-1)], {}, [2**62 + 1, 2**62]),
        ("RANGE", [1, -0.75, -0.5], {}, [1, 0.5, 0, -0.5]),
        ("BROADCAST_ARGS", integers([4, 1, 1], [3, 0]), {}, [4, 3, 0]),
        ("BROADCAST_ARGS", integers([], [2]), {}, [2]),
    ],
)
def test_results(op, operands, options, due):
    assert result(call_verdict(op, *operands, **options)) == due


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("SELECT", [FLAGS, X, [0, 0]], {}, ("invalid", "select.shapes")),
        ("SELECT", [FLAGS[0], [[1, 2]], [[1, 2]]], {}, ("invalid", "select.shapes")),
        ("SELECT", [X, X, Y], {}, ("invalid", "select.condition")),
        ("SELECT", [np.array([True]), 1, [[2]]], {}, ("unspecified", "select.single")),
        ("ONE_HOT", [[0], 1, 1, 0], {"axis": 2}, ("invalid", "one-hot.axis")),
        ("ONE_HOT", [[0], 1, 1, 0], {"axis": -2}, ("invalid", "one-hot.axis")),
        ("ONE_HOT", [[0], -1, 1, 0], {}, ("invalid", "one-hot.depth")),
        ("ONE_HOT", [[0], 1, [1, 1], 0], {}, ("invalid", "scalar.one-element")),
        ("TOPK_V2", [1, 1], {}, ("invalid", "top-k.rank")),
        ("TOPK_V2", [[1, 2], 3], {}, ("invalid", "top-k.range")),
        ("TOPK_V2", [[1, 2], -1], {}, ("invalid", "top-k.range")),
        ("REDUCE_ALL", [FLAGS, [2]], {}, ("invalid", "axis.range")),
        ("REDUCE_ANY", [X, [0]], {}, ("unspecified", "types.other")),
        ("RANGE", [0, 1, 0], {}, ("invalid", "range.direction")),
        ("RANGE", [0, 1, -1], {}, ("invalid", "range.direction")),
        ("RANGE", [[0], 1, 1], {}, ("invalid", "range.scalars")),
        ("RANGE", [0, i32(1), 1], {}, ("invalid", "inputs.same-type")),
        ("RANGE", [0, np.inf, 1], {}, ("unspecified", "range.uncertain-size")),
        # In float32, 1 + 2^-30 is 1.
        ("RANGE", [-(2.0**-30), 1, 0.5], {}, ("unspecified", "range.uncertain-size")),
        ("BROADCAST_ARGS", integers([2], [3]), {}, ("invalid", "broadcast-args.sizes")),
        ("BROADCAST_ARGS", integers(2, [2]), {}, ("invalid", "broadcast-args.vectors")),
        ("BROADCAST_ARGS", integers([-1], [1]), {}, ("unspecified", "broadcast-args.negative")),
    ],
)
def test_faults(op, operands, options, due):
    assert faults(call_verdict(op, *operands, **options)) == due


def test_an_empty_one_hot_takes_no_memory_for_its_depth():
    tracemalloc.start()
    try:
        (output,) = call_verdict("ONE_HOT", [], 2**24, 1, 0).values()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert output.shape == (2**24, 0) and peak < 2**20


def test_a_range_may_be_added_up_step_by_step():
    found, steps = bounds(call_verdict("RANGE", 0, 99.95, 0.1)), f32([0] + [0.1] * 999)
    assert found.admits(np.add.accumulate(steps)).all()
    assert not found.admits(np.add.accumulate(steps) + np.float32(0.01)).any()


def test_a_range_of_whole_numbers_is_exact():
    assert intervals(call_verdict("RANGE", 2, 9, 3)) == [[2, 2], [5, 5], [8, 8]]


@pytest.mark.parametrize(
    ("x", "k", "due"),
    [
        ([[1, 5, 3, 5], [0, -0.0, -np.inf, 2]], 3, [[[5, 5, 3], [2, 0, 0]], [[1, 3, 2], [3, 0, 1]]]),
        (i64([2**62, 2**62 + 1]), 1, [[2**62 + 1], [1]]),
        (int8([-128, 127, 0], 0.1, 5), 3, [[127, 0, -128], [1, 2, 0]]),
        ([1, 2], 0, [[], []]),
    ],
)
def test_top_k(x, k, due):
    assert results(call_verdict("TOPK_V2", x, k)) == due


@pytest.mark.parametrize(
    ("x", "due"),
    [
        (between([1, 8, 4, 4.5], [2, 9, 5, 6]), [[1, 1], ANY_INT32, ANY_INT32, [0, 0]]),
        # The first element may overtake the second and the third.
        (between([1, 8, 4, 20], [9, 8, 4, 20]), [[3, 3], ANY_INT32, ANY_INT32, ANY_INT32]),
        (between([1, 8, 4, 2], [1, 9, 4, 2], np.int64), [[1, 1], [2, 2], [3, 3], [0, 0]]),
        ([0, TINY, 1, -1], [[2, 2], ANY_INT32, ANY_INT32, [3, 3]]),
    ],
)
def test_an_index_is_open_only_if_its_element_may_change_places(x, due):
    assert intervals(call_verdict("TOPK_V2", x, 4).bounds()[1]) == due


def test_a_nan_spoils_only_its_row_of_top_k():
    values, indices = map(intervals, call_verdict("TOPK_V2", [[9, np.nan, 1], [1, 2, 0]], 1).bounds())
    assert (values, indices) == ([ANYTHING, [2, 2]], [ANY_INT32, [1, 1]])


@pytest.mark.parametrize(("length", "due"), [(2**15 - 1, ("valid",)), (2**15, ("invalid", "top-k.range"))])
def test_int16_indices_limit_the_row(length, due):
    call = call_verdict("TOPK_V2", np.zeros(length, np.float32), 1).call
    assert faults(examine(call.declaring((undeclared(), undeclared("int16"))))) == due
