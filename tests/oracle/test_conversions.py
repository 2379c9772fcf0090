"""The intervals of QUANTIZE, DEQUANTIZE, CAST, SHAPE, FILL and ZEROS_LIKE."""

import numpy as np
import pytest

from opsieve.model import Quantization
from opsieve.oracle import judge
from opsieve.oracle.call import Call
from opsieve.oracle.call_verdict import examine
from support.arithmetic import (
    ANYTHING,
    EITHER,
    NO,
    TINY,
    YES,
    U,
    between,
    f32,
    i32,
    intervals,
    judged,
    one,
    scaled,
    undeclared,
)
from support.call_verdicts import call_verdict, faults, quantized


@pytest.mark.parametrize(
    ("x", "dtype", "used", "due"),
    [
        (f32([1.2, 1.25, 1000, np.nan]), "int8", scaled(0.5, -3), [[-1, -1], [-1, 0], [127, 127], [-128, 127]]),
        (f32([-1, 2.0**31]), "uint8", scaled(1, 0), [[0, 0], [255, 255]]),
        (quantized([-128, 127], "int8", 1, -128), "uint8", scaled(1, 0), [[0, 0], [255, 255]]),
        (quantized([40, 41, 42], "int16", 1, 0), "int8", scaled(4, 0), [[10, 10], [10, 11], [10, 11]]),
        # Both lie 0.2 above a step. Only 201 steps from the zero point does the byte multiplier reach the next.
        (quantized([1, 201], "uint8", 1, 0), "uint8", scaled(5, 0), [[0, 0], [40, 41]]),
    ],
)
def test_quantize(x, dtype, used, due):
    assert intervals(judged(one("QUANTIZE", x, output=undeclared(dtype, used)))) == due


@pytest.mark.parametrize(
    ("x", "due"),
    [
        (np.array([2.0**-24, -np.inf, np.nan], np.float16), [[2.0**-24] * 2, [-np.inf] * 2, ANYTHING]),
        (quantized([2], "int8", 0.5, 0), [[1 - 2 * U, 1 + 2 * U]]),
        (quantized([5], "uint8", 0.5, 3), [[1 - 8 * U, 1 + 8 * U]]),
    ],
)
def test_dequantize(x, due):
    assert intervals(call_verdict("DEQUANTIZE", x)) == due


@pytest.mark.parametrize(
    ("x", "dtype", "due"),
    [
        (f32([-0.9, 255.9, 256, np.nan]), "uint8", [[0, 0], [255, 255], [0, 255], [0, 255]]),
        (f32([-(2.0**63), 2.0**63]), "int64", [[-(2**63)] * 2, [-(2**63), 2**63 - 1]]),
        (np.array([-128, 128, 2**63 - 1]), "int8", [[-128, -128], [-128, 127], [-128, 127]]),
        (np.array(2**63 - 1), "int64", [[2**63 - 1] * 2]),
        (np.array(2**63 - 1), "float32", [[2.0**63] * 2]),
        (np.array([False, True]), "float16", [[0, 0], [1, 1]]),
        (f32([-0.0, np.nan, TINY, 256]), "bool", [NO, YES, EITHER, YES]),
        (f32([65519, 65520, np.inf]), "float16", [[65504, 65504], ANYTHING, [np.inf] * 2]),
        # Only as a float32 is this subnormal.
        (np.array([TINY, 2.0**-1030]), "bool", [YES, EITHER]),
        (np.array(TINY), "float64", [[TINY, TINY]]),
        (np.array(TINY), "float32", [[0, TINY]]),
        # Just past a tie, onto which the nearest float32 falls.
        (np.array(1 + 2.0**-11 + 2.0**-30), "float16", [[1, 1 + 2.0**-10]]),
        (np.array(1 + 2.0**-8 + 2.0**-30), "bfloat16", [[1, 1 + 2.0**-7]]),
        (i32([2**24 + 2**16 + 1, 2**24 + 2**16]), "bfloat16", [[2**24, 2**24 + 2**17], [2**24] * 2]),
        (np.array([-(2**62) - 2**54 - 1, 2**63 - 1]), "bfloat16", [[-(2**62) - 2**55, -(2**62)], [2**63] * 2]),
        (between([-1.5, 100], [2.5, 200]), "int8", [[-1, 2], [-128, 127]]),
        (between([-1, 1], [1, 2]), "bool", [EITHER, YES]),
        (between(-np.inf, np.inf), "float16", [ANYTHING]),
        (f32([]), "bfloat16", []),
    ],
)
def test_cast(x, dtype, due):
    operand = call_verdict("CAST", x).call.operands[0]
    assert intervals(examine(Call("CAST", (operand,), {}, output_dtype=dtype))) == due


@pytest.mark.parametrize(
    ("op", "x", "output", "due"),
    [
        ("QUANTIZE", f32(1), undeclared("int8"), ("invalid", "quantize.output")),
        ("QUANTIZE", f32(1), undeclared("float32", scaled(1, 0)), ("invalid", "quantize.output")),
        ("QUANTIZE", f32(1), undeclared("int32", scaled(1, 0)), ("unspecified", "types.other")),
        ("QUANTIZE", f32(1), undeclared("int8", scaled(0, 0)), ("unspecified", "quantization.odd")),
        (
            "QUANTIZE",
            f32([1, 2, 3]),
            undeclared("int8", Quantization((1.0, 2.0), (0, 0))),
            ("invalid", "scales.fit"),
        ),
        ("DEQUANTIZE", np.ones(1, np.int8), undeclared("float32"), ("unspecified", "types.other")),
        ("DEQUANTIZE", quantized(1, "int8", 1, 0), undeclared("int32"), ("invalid", "outputs.same-type")),
        ("CAST", f32(1), undeclared("int8", scaled(1, 0)), ("unspecified", "types.other")),
    ],
)
def test_an_odd_conversion_gets_a_verdict(op, x, output, due):
    verdict = judge(one(op, x, output=output))
    assert (verdict.status, verdict.rule) == due


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("SHAPE", [np.zeros((2, 0))], {"out_type": 4}, [[2, 2], [0, 0]]),
        ("SHAPE", [5], {"out_type": 2}, []),
        ("FILL", [[2], between(1, 3)], {}, [[1, 3]] * 2),
        ("FILL", [[], np.array(2**63 - 1)], {}, [[2**63 - 1] * 2]),
        ("ZEROS_LIKE", [between(-np.inf, np.inf)], {}, [[0, 0]]),
    ],
)
def test_shapes_and_fills(op, operands, options, due):
    assert intervals(call_verdict(op, *operands, **options)) == due


@pytest.mark.parametrize(
    ("op", "operands", "due"),
    [
        ("SHAPE", [1], ("invalid", "shape.out-type")),
        ("FILL", [[-1], 1], ("invalid", "fill.not-negative")),
        ("FILL", [[2], [1, 2]], ("invalid", "fill.one-element")),
        ("FILL", [[2], [1]], ("unspecified", "fill.value-rank")),
    ],
)
def test_an_odd_shape_gets_a_verdict(op, operands, due):
    assert faults(call_verdict(op, *operands)) == due
