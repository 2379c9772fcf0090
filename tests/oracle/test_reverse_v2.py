import numpy as np
import pytest

from support.calls import assert_agrees, faults, features, result

OP = "REVERSE_V2"


def test_values():
    assert result(OP, (2, 3), [-1]).tolist() == [[3, 2, 1], [6, 5, 4]]
    assert result(OP, (2, 2, 2), [2, 0]).tolist() == [[[6, 5], [8, 7]], [[2, 1], [4, 3]]]
    assert result(OP, (3,), []).tolist() == [1, 2, 3]
    assert result(OP, (), []).tolist() == 1


@pytest.mark.parametrize(
    ("shape", "axes", "rule"),
    [
        ((2, 2), [0, -2], "reverse.distinct"),
        ((0, 2), [0, 0], "reverse.distinct"),
        ((2, 2), [2], "axis.range"),
        ((), [0], "axis.range"),
        ((2,), 0, "params.shape"),
    ],
)
def test_faults(shape, axes, rule):
    assert faults(OP, shape, axes) == [rule]


def test_features():
    assert features("reverse.", OP, (2,), []) == {"no-axes"}
    assert features("reverse.", OP, (2, 2, 2), [0, -1]) == {"several-axes", "non-adjacent"}
    assert features("reverse.", OP, (1, 3), [1, 0]) == {"several-axes", "unsorted", "unit-axis", "middle"}


def test_agrees_with_numpy():
    assert_agrees(OP, np.flip)
