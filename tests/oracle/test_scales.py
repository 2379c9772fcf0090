"""QUANTIZE, DEQUANTIZE and EMBEDDING_LOOKUP with a scale for each slice or block."""

import numpy as np
import pytest

from opsieve.model import Quantization
from opsieve.oracle.definitions import beyond_tflite
from support.arithmetic import int8, intervals
from support.call_verdicts import call_verdict, faults, features, result
from support.weights import stored

SQUARE = [[2, 4], [6, -8]]


@pytest.mark.parametrize(("axis", "due"), [(0, [[5, 9], [0, -7]]), (1, [[5, -1], [13, -7]])])
def test_quantize_along_an_axis(axis, due):
    found = call_verdict("QUANTIZE", SQUARE, output=Quantization((0.5, 2.0), (1, -3), axis))
    assert (result(found), features(found, "to.")) == (due, {"to.per-axis"})


def test_each_slice_rounds_and_saturates_in_its_own_steps():
    found = call_verdict("QUANTIZE", [[1, 1.25, 200]] * 2, output=Quantization((0.5, 2.0), (0, 0)))
    assert intervals(found) == [[2, 2], [2, 3], [127, 127], [0, 1], [1, 1], [100, 100]]


@pytest.mark.parametrize(
    ("x", "due"),
    [
        (stored(SQUARE, scales=[0.5, 2], zero_points=[1, -3]), [[0.5, 1.5], [18, -10]]),
        (stored(SQUARE, scales=[0.5, 2], zero_points=[1, -3], axis=1), [[0.5, 14], [2.5, -10]]),
        (stored(SQUARE, "int4", [0.5, 2], axis=1), [[1, 8], [3, -16]]),
        (stored([-2, 1, -1], "int2", [4], [1]), [-12, 0, -8]),
    ],
)
def test_dequantize(x, due):
    found = call_verdict("DEQUANTIZE", x)
    assert result(found) == due
    assert np.ptp(intervals(found), axis=1).max() < 1e-5


@pytest.mark.parametrize(
    ("lookup", "table", "due"),
    [
        ([1, 0, 1], SQUARE, [[6, -8], [2, 4], [6, -8]]),
        ([], SQUARE, []),
        ([1], stored(SQUARE, scales=[0.5]), [[3, -4]]),
        ([1, 0], stored(SQUARE, scales=[0.5, 2], zero_points=[0, 1]), [[10, -18], [1, 2]]),
        ([1], stored([[1, 2, 3], [4, 5, 6]], "int4", [1, 2]), [[8, 10, 12]]),
        ([1], stored([[1] * 4, [1, -1, 1, -2]], "int2", [1, 2, 4, 8], block=2), [[4, -4, 8, -16]]),
        # A scale means nothing on floats.
        ([1], stored(SQUARE, "float32", [1, 2, 3]), [[6, -8]]),
    ],
)
def test_embedding_lookup(lookup, table, due):
    assert result(call_verdict("EMBEDDING_LOOKUP", lookup, table)) == due


@pytest.mark.parametrize(
    ("op", "operands", "output", "due"),
    [
        ("QUANTIZE", [SQUARE], Quantization((1.0,) * 3, (0,) * 3), ("invalid", "scales.fit")),
        ("QUANTIZE", [SQUARE], Quantization((1.0,) * 2, (0,) * 2, 2), ("invalid", "scales.fit")),
        ("QUANTIZE", [SQUARE], Quantization((1.0, 0.0), (0, 0)), ("unspecified", "quantization.odd")),
        ("QUANTIZE", [SQUARE], Quantization((1.0, 1.0), (0,), block=2), ("unspecified", "quantization.odd")),
        ("QUANTIZE", [int8(SQUARE)], Quantization((1.0, 1.0), (0, 0)), ("unspecified", "quantization.odd")),
        ("DEQUANTIZE", [stored(SQUARE, scales=[1, 1, 1])], None, ("invalid", "scales.fit")),
        ("DEQUANTIZE", [stored(SQUARE, "int4", zero_points=[8])], None, ("unspecified", "quantization.odd")),
        ("EMBEDDING_LOOKUP", [[2], SQUARE], None, ("invalid", "embedding.in-range")),
        ("EMBEDDING_LOOKUP", [[-1], SQUARE], None, ("invalid", "embedding.in-range")),
        ("EMBEDDING_LOOKUP", [[[0]], SQUARE], None, ("invalid", "params.shape")),
        ("EMBEDDING_LOOKUP", [[0], [1, 2]], None, ("invalid", "embedding.rank")),
        ("EMBEDDING_LOOKUP", [[0], stored(SQUARE, "int4", [1], block=2)], None, ("invalid", "scales.fit")),
        (
            "EMBEDDING_LOOKUP",
            [[0], stored(SQUARE, scales=[1, 2], axis=1)],
            None,
            ("unspecified", "embedding.other-axis"),
        ),
    ],
)
def test_faults(op, operands, output, due):
    assert faults(call_verdict(op, *operands, output=output)) == due


@pytest.mark.parametrize(
    ("op", "operands", "may_refuse"),
    [
        ("EMBEDDING_LOOKUP", [[0], stored(SQUARE, "int4", [1, 2], block=2)], False),
        ("EMBEDDING_LOOKUP", [[0], stored(SQUARE, "int8", [1, 2], block=2)], True),
        ("EMBEDDING_LOOKUP", [[0], stored([SQUARE], "int4", [1, 2], block=2)], True),
        ("EMBEDDING_LOOKUP", [[0], stored(SQUARE, zero_points=[1])], True),
        ("DEQUANTIZE", [stored(SQUARE, "int4", [1, 2])], False),
        ("DEQUANTIZE", [stored(SQUARE, "int4", [1, 2], block=2)], True),
    ],
)
def test_a_runtime_may_refuse_what_tflite_has_no_kernel_for(op, operands, may_refuse):
    found = call_verdict(op, *operands)
    assert (found.status, bool(beyond_tflite(found.call))) == ("valid", may_refuse)
