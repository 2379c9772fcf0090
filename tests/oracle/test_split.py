from functools import partial

import numpy as np
import pytest

from support.call_verdicts import assert_agrees, call_verdict, faults, features, results

split, split_v = partial(call_verdict, "SPLIT"), partial(call_verdict, "SPLIT_V")
MATRIX = [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_equal_parts():
    assert results(split(-1, MATRIX, num_splits=2)) == [[[1, 2], [5, 6]], [[3, 4], [7, 8]]]
    assert results(split([0], MATRIX, num_splits=2)) == [[[1, 2, 3, 4]], [[5, 6, 7, 8]]]
    assert results(split(0, [1, 2], num_splits=1)) == [[1, 2]]
    assert results(split(0, [], num_splits=3)) == [[], [], []]


@pytest.mark.parametrize(
    ("axis", "count", "rule"),
    [
        (1, 3, "split.divides"),
        (0, 4, "split.divides"),
        (0, 0, "split.some-parts"),
        (2, 1, "axis.range"),
        ([0, 0], 2, "scalar.one-element"),
        (np.array(0, np.int64), 2, "params.type"),
    ],
)
def test_invalid_equal_parts(axis, count, rule):
    assert faults(split(axis, MATRIX, num_splits=count)) == ("invalid", rule)


@pytest.mark.parametrize(
    ("sizes", "expected", "labels"),
    [
        ([1, 0, 2], [[1], [], [2, 3]], set()),
        ([-1, 1], [[1, 2], [3]], {"split.rest", "split.rest.not-last"}),
        ([3, -1], [[1, 2, 3], []], {"split.rest", "split.rest.nothing"}),
        ([-1], [[1, 2, 3]], {"split.rest"}),
    ],
)
def test_sized_parts(sizes, expected, labels):
    found = split_v([1, 2, 3], sizes, 0, num_splits=len(sizes))
    assert results(found) == expected
    assert features(found, "split.") == labels


@pytest.mark.parametrize(
    ("sizes", "rule"),
    [
        ([1, 1, 0], "split.sum"),
        ([2, 2, -1], "split.sum"),
        ([2**31 - 1, 2**31 - 1, 5], "split.sum"),
        ([5, -2, 0], "split.not-negative"),
        ([-1, 3, -1], "split.one-rest"),
        ([1, 2], "params.shape"),
    ],
)
def test_invalid_sizes(sizes, rule):
    assert faults(split_v([1, 2, 3], sizes, 0, num_splits=3)) == ("invalid", rule)


def test_agrees_with_numpy():
    def sized(x, sizes, axis, num_splits):
        sizes = np.where(sizes == -1, x.shape[axis.item()] - sizes.sum() - 1, sizes)
        return np.split(x, np.cumsum(sizes)[:-1], axis.item())

    assert_agrees("SPLIT", lambda axis, x, num_splits: np.split(x, num_splits, axis.item()))
    assert_agrees("SPLIT_V", sized)
