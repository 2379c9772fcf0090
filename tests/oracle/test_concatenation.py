from functools import partial

import numpy as np
import pytest

from opsieve.model import Quantization
from support.call_verdicts import assert_agrees, call_verdict, faults, features, quantized, result

join = partial(call_verdict, "CONCATENATION")


def test_values():
    assert result(join([1, 2], [], [3], [4, 5])) == [1, 2, 3, 4, 5]
    assert result(join([[1, 2], [3, 4]], [[5], [6]], axis=-1)) == [[1, 2, 5], [3, 4, 6]]
    assert result(join([[1, 2]], [[3, 4], [5, 6]], axis=0)) == [[1, 2], [3, 4], [5, 6]]
    assert result(join([1, 2])) == [1, 2]


@pytest.mark.parametrize(
    ("values", "source", "target", "expected"),
    [
        ([3, 4, 5], (1, 0), (2, 0), [2, 2, 3]),
        ([5, 7, 13], (1, 10), (2, 100), [97, 98, 102]),  # -2.5, -1.5 and 1.5 round away from zero
        ([0, 101, 255], (2, 100), (1, 50), [0, 52, 255]),
        ([0, 250], (0.1, 0), (0.1, 10), [10, 255]),
    ],
)
def test_uint8_is_requantized(values, source, target, expected):
    same, other = quantized([9], "uint8", *target), quantized(values, "uint8", *source)
    assert result(join(same, other)) == [9, *expected]
    assert result(join(other, same, output=same.quantization)) == [*expected, 9]


def test_features():
    assert features(join([1], [2]), "parts.") == set()
    assert features(join([1], []), "parts.") == {"parts.unequal", "parts.unequal.empty"}
    found = join(quantized([1], "uint8", 1, 0), quantized([1], "uint8", 1, 5))
    assert features(found, "concat.") == {"concat.requantized", "concat.requantized.zero-point"}


@pytest.mark.parametrize(
    ("inputs", "options", "expected"),
    [
        (([1], [2]), {"axis": 1}, ("invalid", "axis.range")),
        (([[1]], []), {}, ("invalid", "concat.same-rank")),
        (([[1]], [[2, 3]]), {}, ("invalid", "concat.same-sizes")),
        ((np.ones((1, 3)), np.ones((0, 2))), {}, ("invalid", "concat.same-sizes")),
        ((1, 2), {}, ("unspecified", "concat.scalars")),
        (([1], [2]), {"fused_activation_function": 1}, ("unspecified", "concat.activation")),
    ],
)
def test_faults(inputs, options, expected):
    assert faults(join(*inputs, **options)) == expected


@pytest.mark.parametrize(
    ("dtype", "scale", "expected"),
    [
        ("int8", 2, ("invalid", "quantization.same")),
        ("int16", 2, ("unspecified", "quantization.unequal")),
        *(("uint8", scale, ("unspecified", "concat.odd-scale")) for scale in (0, -1, 1e-30, np.inf, np.nan)),
    ],
)
def test_other_output_scales(dtype, scale, expected):
    assert faults(join(quantized([1], dtype, 1, 0), output=Quantization.per_tensor(scale, 0))) == expected


def test_agrees_with_numpy():
    assert_agrees("CONCATENATION", lambda *inputs, axis, fused_activation_function: np.concatenate(inputs, axis))
