import numpy as np

from support.calls import assert_agrees, faults, features, result

OP = "TILE"


def test_values():
    assert result(OP, (2,), [3]).tolist() == [1, 2, 1, 2, 1, 2]
    assert result(OP, (2, 1), [2, 2]).tolist() == [[1, 1], [2, 2], [1, 1], [2, 2]]
    assert result(OP, (), []).tolist() == 1
    assert result(OP, (2, 3), [0, 2]).shape == (0, 6)
    assert result(OP, (0,), np.array([2**63 - 1])).shape == (0,)


def test_faults():
    assert faults(OP, (2,), [-1]) == faults(OP, (0,), [-1]) == ["tile.not-negative"]
    assert faults(OP, (2,), [2, 2]) == faults(OP, (2,), 2) == ["params.shape"]


def test_features():
    assert features("tile.", OP, (2, 2), [1, 1]) == {"none"}
    assert features("tile.", OP, (1, 2), [3, 0]) == {"zero", "above-2", "unit-axis", "outer-axis"}


def test_agrees_with_numpy():
    assert_agrees(OP, np.tile)
