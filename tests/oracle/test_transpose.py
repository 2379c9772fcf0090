import numpy as np
import pytest

from support.calls import assert_agrees, faults, features, result

OP = "TRANSPOSE"


def test_values():
    assert result(OP, (2, 3), [1, 0]).tolist() == [[1, 4], [2, 5], [3, 6]]
    assert result(OP, (2, 1, 3), [-1, 0, -2]).tolist() == [[[1], [4]], [[2], [5]], [[3], [6]]]
    assert result(OP, (), []).tolist() == 1
    assert result(OP, (0, 2, 3), [1, 2, 0]).shape == (2, 3, 0)


@pytest.mark.parametrize(
    ("perm", "rule"),
    [
        ([0, 0], "transpose.permutation"),
        ([1, -1], "transpose.permutation"),
        ([0, 2], "axis.range"),
        ([-3, 0], "axis.range"),
        ([0], "params.shape"),
        ([[1, 0]], "params.shape"),
    ],
)
def test_faults(perm, rule):
    assert faults(OP, (2, 3), perm) == [rule]


@pytest.mark.parametrize(
    ("shape", "perm", "expected"),
    [
        ((2,), [0], set()),
        ((2, 2), [0, 1], {"identity"}),
        ((2, 2, 2), [1, 0, 2], {"keeps-last"}),
        ((2, 2, 2, 2), [0, 3, 1, 2], {"moves-last", "keeps-first", "neighbours", "cycle"}),
        ((1, 2), [1, 0], {"moves-last", "only-units", "new-shape"}),
    ],
)
def test_features(shape, perm, expected):
    assert features("transpose.", OP, shape, perm) == expected


def test_agrees_with_numpy():
    assert_agrees(OP, np.transpose)
