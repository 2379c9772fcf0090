from functools import partial

import numpy as np

from opsieve.model import Quantization
from support.call_verdicts import assert_agrees, call_verdict, faults, features, quantized, result

reflect, symmetric = partial(call_verdict, "MIRROR_PAD", mode=0), partial(call_verdict, "MIRROR_PAD", mode=1)


def test_values():
    assert result(reflect([1, 2, 3], [[2, 2]])) == [3, 2, 1, 2, 3, 2, 1]
    assert result(symmetric([1, 2, 3], [[3, 2]])) == [3, 2, 1, 1, 2, 3, 3, 2]
    assert result(reflect([[1, 2], [3, 4]], [[1, 0], [0, 1]])) == [[3, 4, 3], [1, 2, 1], [3, 4, 3]]
    assert result(symmetric([], [[0, 0]])) == []
    assert result(reflect(7, np.zeros((0, 2), np.int32))) == 7


def test_the_limit_depends_on_the_mode():
    assert features(reflect([1, 2], [[1, 0]]), "mirror.") == {"mirror.at-limit"}
    assert features(symmetric([1, 2], [[1, 0]]), "mirror.") == {"mirror.symmetric"}
    assert faults(reflect([1, 2], [[0, 2]])) == faults(symmetric([1, 2], [[3, 0]])) == ("invalid", "mirror.fits")
    assert faults(reflect([], [[0, 0]])) == ("invalid", "mirror.fits")


def test_other_faults():
    x = quantized([1, 2], "int8", 1, 0)
    assert faults(reflect([1, 2], [[-1, 1]])) == ("invalid", "pad.not-negative")
    assert faults(reflect([1, 2], [1, 1])) == ("invalid", "params.shape")
    assert faults(reflect(x, [[1, 1]], output=Quantization.per_tensor(2, 0))) == ("invalid", "quantization.same")
    assert faults(reflect([1, 2], [[1, 1]], mode=2)) == ("unspecified", "mirror.other-mode")


def test_agrees_with_numpy():
    assert_agrees(
        "MIRROR_PAD", lambda x, paddings, mode: np.pad(x, paddings, ("reflect", "symmetric")[mode]) if x.ndim else x
    )
