from functools import partial

import numpy as np
import pytest

from opsieve.model import Quantization
from support.call_verdicts import assert_agrees, call_verdict, faults, quantized, results

unpack = partial(call_verdict, "UNPACK")
MATRIX = [[1, 2, 3], [4, 5, 6]]


def test_values():
    assert results(unpack(MATRIX, num=2, axis=0)) == results(unpack(MATRIX, num=2, axis=-2)) == MATRIX
    assert results(unpack(MATRIX, num=3, axis=-1)) == [[1, 4], [2, 5], [3, 6]]
    assert results(unpack([1, 2], num=2)) == [1, 2]
    assert results(unpack([[], []], num=2)) == [[], []]


@pytest.mark.parametrize(
    ("x", "num", "axis", "expected"),
    [
        (MATRIX, 3, 0, ("invalid", "unpack.num")),
        (MATRIX, -1, 0, ("invalid", "unpack.num")),
        (MATRIX, 2, 2, ("invalid", "axis.range")),
        (MATRIX, 2, -3, ("invalid", "axis.range")),
        (7, 1, 0, ("invalid", "axis.range")),
        ([], 0, 0, ("unspecified", "unpack.nothing")),
    ],
)
def test_faults(x, num, axis, expected):
    assert faults(unpack(x, num=num, axis=axis)) == expected


def test_quantization_is_checked():
    found = unpack(quantized([1], "int8", 1, 0), num=1, output=Quantization.per_tensor(1, 1))
    assert faults(found) == ("invalid", "quantization.same")


def test_agrees_with_numpy():
    assert_agrees("UNPACK", lambda x, num, axis: list(np.moveaxis(x, axis, 0)))
