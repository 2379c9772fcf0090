import numpy as np

from support.calls import assert_agrees, faults, features, result

OP = "SQUEEZE"


def test_values():
    assert result(OP, (1, 2, 1), squeeze_dims=(0,)).tolist() == [[1], [2]]
    assert result(OP, (1, 2, 1), squeeze_dims=(2, -1)).tolist() == [[1, 2]]
    assert result(OP, (1, 2, 1)).tolist() == result(OP, (1, 2, 1), squeeze_dims=()).tolist() == [1, 2]
    assert result(OP, (1, 1)).tolist() == 1
    assert result(OP, (1, 0)).shape == (0,)


def test_faults():
    assert faults(OP, (1, 2), squeeze_dims=(1,)) == faults(OP, (0,), squeeze_dims=(0,)) == ["squeeze.size-one"]
    assert faults(OP, (1,), squeeze_dims=(-2,)) == faults(OP, (), squeeze_dims=(0,)) == ["axis.range"]


def test_features():
    assert features("squeeze.", OP, (2,)) == {"no-axes", "no-axes.no-units"}
    assert features("squeeze.", OP, (1, 1), squeeze_dims=(0, -2)) == {"keeps-unit", "repeated"}
    assert features("squeeze.", OP, (1, 1), squeeze_dims=(1, 0)) == {"several-axes", "unsorted"}


def test_agrees_with_numpy():
    assert_agrees(OP, lambda x, squeeze_dims: np.squeeze(x, tuple({a % x.ndim for a in squeeze_dims or ()}) or None))
