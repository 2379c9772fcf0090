from functools import partial

import numpy as np
import pytest

from support.call_verdicts import assert_agrees, call_verdict, faults, quantized, result

pack = partial(call_verdict, "PACK", values_count=2)


def test_values():
    assert result(pack([1, 2], [3, 4], axis=0)) == result(pack([1, 2], [3, 4], axis=-2)) == [[1, 2], [3, 4]]
    assert result(pack([1, 2], [3, 4], axis=1)) == result(pack([1, 2], [3, 4], axis=-1)) == [[1, 3], [2, 4]]
    assert result(pack(1, 2)) == [1, 2]
    assert result(pack([], [])) == [[], []]
    assert result(pack([1, 2], values_count=1)) == [[1, 2]]


@pytest.mark.parametrize(
    ("inputs", "axis", "rule"),
    [
        (([1], [2]), 2, "axis.range"),
        (([1], [2]), -3, "axis.range"),
        (([1], [2], [3]), 0, "pack.count"),
        (([1], [2, 3]), 0, "pack.same-shape"),
        (([1], 2), 0, "pack.same-shape"),
        ((np.zeros((0, 2)), np.zeros((0, 3))), 0, "pack.same-shape"),
        ((quantized([1], "int8", 1, 0), quantized([1], "int8", 1, 1)), 0, "quantization.same"),
    ],
)
def test_invalid(inputs, axis, rule):
    assert faults(pack(*inputs, axis=axis)) == ("invalid", rule)


def test_agrees_with_numpy():
    assert_agrees("PACK", lambda *inputs, values_count, axis: np.stack(inputs, axis))
