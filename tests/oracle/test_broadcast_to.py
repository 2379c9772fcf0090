import numpy as np
import pytest

from support.calls import assert_agrees, faults, features, result

OP = "BROADCAST_TO"


def test_values():
    assert result(OP, (2, 1), [2, 3]).tolist() == [[1, 1, 1], [2, 2, 2]]
    assert result(OP, (2,), [2, 2]).tolist() == [[1, 2], [1, 2]]
    assert result(OP, (), [2]).tolist() == [1, 1]
    assert result(OP, (), []).tolist() == 1
    assert result(OP, (2, 1), [2, 0]).shape == (2, 0)


@pytest.mark.parametrize(
    ("shape", "sizes", "rule"),
    [
        ((2,), [4], "broadcast.compatible"),
        ((2,), [1], "broadcast.compatible"),
        ((2,), [0, 3], "broadcast.compatible"),
        ((0,), [1], "broadcast.compatible"),
        ((1,), [-1], "broadcast.not-negative"),
        ((1, 2), [2], "broadcast.rank"),
        ((2,), 2, "params.shape"),
    ],
)
def test_faults(shape, sizes, rule):
    assert faults(OP, shape, sizes) == [rule]


def test_features():
    assert features("broadcast.", OP, (2,), [1, 2]) == {"none", "new-axis"}
    assert features("broadcast.", OP, (2, 1), [2, 0]) == {"inner-axis", "to-zero"}
    assert "several-axes.non-adjacent" in features("broadcast.", OP, (1, 2, 1), [2, 2, 2])


def test_agrees_with_numpy():
    assert_agrees(OP, np.broadcast_to)
