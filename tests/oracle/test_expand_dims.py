import numpy as np

from support.calls import assert_agrees, faults, features, result

OP = "EXPAND_DIMS"


def test_values():
    assert result(OP, (2,), 0).tolist() == result(OP, (2,), -2).tolist() == [[1, 2]]
    assert result(OP, (2,), -1).tolist() == result(OP, (2,), [[1]]).tolist() == [[1], [2]]
    assert result(OP, (), -1).tolist() == [1]


def test_faults():
    assert faults(OP, (2,), 2) == faults(OP, (2,), -3) == ["axis.range"]
    assert faults(OP, (2,), [0, 1]) == faults(OP, (2,), []) == ["scalar.one-element"]


def test_features():
    assert [axis for axis in range(-3, 3) if features("expand-dims.", OP, (2, 2), axis)] == [-3, 2]


def test_agrees_with_numpy():
    assert_agrees(OP, lambda x, axis: np.expand_dims(x, np.array(axis).item()))
