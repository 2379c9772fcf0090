from functools import partial

import numpy as np
import pytest

from opsieve.model import Quantization
from support.call_verdicts import assert_agrees, call_verdict, faults, features, quantized, result

pad, pad_v2 = partial(call_verdict, "PAD"), partial(call_verdict, "PADV2")


def test_values():
    assert result(pad([1, 2], [[1, 2]])) == [0, 1, 2, 0, 0]
    assert result(pad([[1, 2]], [[1, 0], [0, 1]])) == [[0, 0, 0], [1, 2, 0]]
    assert result(pad([], [[1, 1]])) == [0, 0]
    assert result(pad(7, np.zeros((0, 2), np.int32))) == 7
    assert result(pad_v2([1], [[1, 1]], 9)) == result(pad_v2([1], [[1, 1]], [9])) == [9, 1, 9]


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", -128), ("uint8", 200), ("int16", 300)])
def test_quantized_data_is_padded_with_its_zero_point(dtype, zero_point):
    assert result(pad(quantized([5], dtype, 0.5, zero_point), [[1, 0]])) == [zero_point, 5]


def test_the_fill_keeps_the_sign_of_zero():
    assert np.signbit(result(pad_v2([1], [[0, 1]], -0.0))).tolist() == [False, True]


def test_features():
    assert features(pad([[1]], [[0, 0], [0, 0]]), "pad.") == {"pad.none"}
    assert features(pad([[1]], [[1, 0], [0, 0]]), "pad.") == {"pad.before", "pad.outer-axis"}


def test_invalid():
    x = quantized([1], "int8", 1, 0)
    assert faults(pad([1, 2], [[-1, 1]])) == ("invalid", "pad.not-negative")
    assert faults(pad([[1, 2]], [[1, 1]])) == faults(pad([1], [1, 1])) == ("invalid", "params.shape")
    assert faults(pad_v2([1], [[1, 1]], [8, 9])) == ("invalid", "scalar.one-element")
    assert faults(pad_v2([1], [[1, 1]], np.array(9, np.int32))) == ("invalid", "inputs.same-type")
    assert faults(pad_v2(x, [[1, 1]], quantized(9, "int8", 1, 1))) == ("invalid", "pad.value-quantization")


def test_unspecified():
    x = quantized([1], "int8", 1, 0)
    assert faults(pad([1], [[1, 1]], 9)) == faults(pad_v2([1], [[1, 1]])) == ("unspecified", "pad.other-inputs")
    assert faults(pad(x, [[1, 1]], output=Quantization.per_tensor(2, 0))) == ("unspecified", "quantization.unequal")


@pytest.mark.parametrize("op", ["PAD", "PADV2"])
def test_agrees_with_numpy(op):
    assert_agrees(
        op, lambda x, paddings, fill=0: np.pad(x, paddings.astype(int), constant_values=fill) if x.ndim else x
    )
