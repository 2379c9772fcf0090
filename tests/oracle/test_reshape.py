import numpy as np
import pytest

from opsieve.model import LimitError
from support.calls import assert_agrees, call_verdict, faults, features, result

OP = "RESHAPE"


def test_values():
    assert result(OP, (2, 3), [3, -1]).tolist() == [[1, 2], [3, 4], [5, 6]]
    assert result(OP, (1, 1), []).tolist() == 1


@pytest.mark.parametrize(
    ("shape", "sizes", "expected"),
    [
        ((0, 2), [0, 7], (0, 7)),
        ((0, 2), [-1, 3], (0, 3)),
        ((0, 2), [-1, 0], (2, 0)),
        ((0, 5), [0, 2, -1], (0, 2, 2)),
        ((0, 1), [0, 2, -1], (0, 2, 0)),
    ],
)
def test_empty_shapes(shape, sizes, expected):
    assert result(OP, shape, sizes).shape == expected


def test_the_option_counts_only_without_a_vector():
    assert result(OP, (6,), new_shape=(2, -1)).shape == (2, 3)
    assert result(OP, (6,), [[3, 2]], new_shape=(2, 3)).shape == (2, 3)
    assert result(OP, (6,), [3, 2], new_shape=(2, 3)).shape == (3, 2)
    assert result(OP, (1,), new_shape=(0,)).shape == result(OP, (1,), new_shape=()).shape == ()


@pytest.mark.parametrize(
    ("shape", "sizes", "rule"),
    [
        ((6,), [5], "reshape.count"),
        ((6,), [4, -1], "reshape.count"),
        ((2, 3), [0, 3], "reshape.count"),
        ((2, 3), [0, -1], "reshape.count"),
        ((1,), [0], "reshape.count"),
        ((6,), [-2, -3], "reshape.sizes"),
        ((6,), [-1, -1], "reshape.one-inferred"),
        ((6,), 6, "reshape.no-sizes"),
    ],
)
def test_faults(shape, sizes, rule):
    assert faults(OP, shape, sizes) == [rule]


def test_faults_of_the_option():
    assert faults(OP, (2,)) == faults(OP, (2,), new_shape=()) == ["reshape.no-sizes"]
    assert faults(OP, (0, 2), new_shape=(0,)) == ["reshape.zero-or-scalar"]
    assert faults(OP, (2,), new_shape=(0,)) == ["reshape.count"]
    assert call_verdict(OP, (2,)).status == "unspecified"


def test_too_many_sizes():
    with pytest.raises(LimitError, match="rank 1000"):
        call_verdict(OP, (2,), [2**31 - 1] * 1000)


def test_features():
    assert features("reshape.", OP, (2,), [1, 2]) == set()
    assert features("reshape.", OP, (2,), [-1], new_shape=(-1,)) == {"inferred", "same", "idle-option"}
    assert features("reshape.", OP, (1,), new_shape=(0,)) == {"by-option", "by-option.zero-as-scalar"}


def test_agrees_with_numpy():
    def reference(x, shape=None, *, new_shape):
        sizes = shape if np.ndim(shape) == 1 else () if new_shape == (0,) else new_shape
        if 0 in sizes and -1 in sizes:  # NumPy infers nothing beside a 0, so let it do so without the zeros
            others = np.prod([size for size in sizes if size > 0], dtype=int)
            sizes = [np.prod(x.shape, where=np.array(x.shape) > 0) // others if size < 0 else size for size in sizes]
        return x.reshape(sizes)

    assert_agrees(OP, reference)
