"""The kernels that take packed data, several scales, or float32 data beside quantized weights."""

import re

import numpy as np
import pytest

from opsieve.model import InvalidModelError, Quantization, Tensor, UnsupportedModelError
from support.arithmetic import UNIT, VALID, f32, i32, int8, judged, one, row, run, undeclared
from support.call_verdicts import quantized
from support.weights import stored

from .examples import evaluate, single

FLOAT = {"output": undeclared()}
SQUARE, X = [[2, 4], [6, -8]], f32([[1, 2]])
PER_ROW = Quantization((0.5, 2.0), (0, 0))
# The shapes of the data and of the weights, the weights' axis of output channels, and the options.
PRODUCTS = {
    "FULLY_CONNECTED": ((5, 7), (3, 7), 0, {}),
    "BATCH_MATMUL": ((2, 7, 5), (7, 3), 1, {"adj_x": True}),
    "CONV_2D": ((2, 4, 4, 3), (3, 3, 3, 3), 0, UNIT),
    "DEPTHWISE_CONV_2D": ((2, 4, 4, 3), (1, 3, 3, 3), 3, {"depth_multiplier": 1, **UNIT}),
    "TRANSPOSE_CONV": ((2, 4, 4, 3), (3, 3, 3, 3), 0, UNIT),
}


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        # In steps of 1, 10.25 is 10. From -127 to 128 the steps are 1 again, around a zero point of -1.
        ("FULLY_CONNECTED", [f32([[127, 10.25]]), stored([[1, 2]], scales=[0.5]), f32([1])], {}, [[74.5]]),
        (
            "FULLY_CONNECTED",
            [f32([[-127, 128, 10.25]]), stored([[1, 1, 2]])],
            {"asymmetric_quantize_inputs": True},
            [[21]],
        ),
        ("FULLY_CONNECTED", [f32([[0, 0]]), stored([[1, 2]]), f32([3])], {}, [[3]]),
        ("FULLY_CONNECTED", [f32([[127, 1, 0, 2]]), stored([[1, 2, 3, 4]], "int4", [1, 16], block=2)], {}, [[257]]),
        ("FULLY_CONNECTED", [int8([[1, 10, 20]]), stored([[-8, 7, 1], [1, 2, -3]], "int4")], {}, [[82, -39]]),
        ("FULLY_CONNECTED", [int8([[1, 10, 20]]), stored([[-2, 1, -1], [1, 0, 1]], "int2")], {}, [[-12, 21]]),
        ("CONV_2D", [quantized(row(100, 3), "int16", 1, 0), stored(row(-8, 7), "int4")], UNIT, row(-779, -24).tolist()),
        ("CONV_2D", [row(255, 0.25), stored(row(2, 100))], {"padding": VALID, **UNIT}, [[[[510]]]]),
        ("QUANTIZE", [f32(SQUARE)], {"output": undeclared("int8", PER_ROW)}, [[4, 8], [3, -4]]),
        ("DEQUANTIZE", [stored(SQUARE, scales=[0.5, 2], zero_points=[1, -3], axis=1)], FLOAT, [[0.5, 14], [2.5, -10]]),
        ("EMBEDDING_LOOKUP", [i32([1, 1]), f32(SQUARE)], FLOAT, [[6, -8], [6, -8]]),
        ("EMBEDDING_LOOKUP", [i32([1]), stored([[1, 2, 3], [4, 5, 6]], "int4", [1, 2])], FLOAT, [[8, 10, 12]]),
        ("EMBEDDING_LOOKUP", [i32([1]), stored([[1] * 4] * 2, "int2", [1, 2, 4, 8], block=2)], FLOAT, [[4, 4, 8, 8]]),
    ],
)
def test_a_kernel_gives_the_worked_result(op, operands, options, due):
    assert run(one(op, *operands, **options)).tolist() == due


@pytest.mark.parametrize("op", PRODUCTS)
@pytest.mark.parametrize("scales", [[0.3], [0.3, 0.01, 2]])
def test_a_hybrid_kernel_stays_within_the_bounds(op, scales):
    random, (shape, weights_shape, axis, options) = np.random.default_rng(0), PRODUCTS[op]
    weights = stored(random.integers(-127, 128, weights_shape), scales=f32(scales), axis=axis * (len(scales) > 1))
    others = [i32(shape), weights, ...] if op == "TRANSPOSE_CONV" else [weights]
    case = one(op, f32(random.normal(1, 2, shape)), *others, **options)
    assert judged(case).admits(run(case)).all()


@pytest.mark.parametrize(
    ("op", "operands", "cause"),
    [
        ("FULLY_CONNECTED", [X, stored(SQUARE, zero_points=[1])], "weights with a zero point"),
        ("FULLY_CONNECTED", [X, stored(SQUARE, scales=[1, 2], axis=1)], "along another axis"),
        ("FULLY_CONNECTED", [X, stored(SQUARE, scales=[1, 0])], "positive scales"),
        ("FULLY_CONNECTED", [X, stored(SQUARE, "uint8")], "uint8 weights for float32 data"),
        ("FULLY_CONNECTED", [int8([[1, 2]]), stored(SQUARE, "int4", [1, 2], block=2)], "blocks beside quantized data"),
        ("BATCH_MATMUL", [X, stored(SQUARE, scales=[1, 2], block=2)], "weights in blocks"),
        ("CONV_2D", [row(1), stored(row(1), "int4", block=1)], "a filter in blocks"),
        ("EMBEDDING_LOOKUP", [i32([0]), stored(SQUARE, scales=[1, 2], axis=1)], "another axis than the first"),
    ],
)
def test_odd_weights_are_out_of_scope(op, operands, cause):
    options = (UNIT if op == "CONV_2D" else {}) | (FLOAT if op == "EMBEDDING_LOOKUP" else {})
    with pytest.raises(UnsupportedModelError, match=cause):
        run(one(op, *operands, **options))


def resizable(dtype, quantization=None):
    return Tensor(dtype, (2, 2), quantization, signature=(-1, 2))


@pytest.mark.parametrize(
    ("op", "inputs", "output", "options"),
    [
        ("QUANTIZE", [resizable("float32")], resizable("int8", PER_ROW), {}),
        ("DEQUANTIZE", [resizable("int8", PER_ROW)], undeclared(), {}),
        ("EMBEDDING_LOOKUP", [i32([0]), resizable("int8", PER_ROW)], undeclared(), {}),
        ("FULLY_CONNECTED", [X, resizable("int8", PER_ROW)], undeclared(), {}),
        ("BATCH_MATMUL", [X, resizable("int8", PER_ROW)], undeclared(), {"adj_y": True}),
    ],
)
def test_scales_must_still_fit_a_resized_tensor(op, inputs, output, options):
    cause = "there are 2 scale(s) for the shape [3, 2], along axis 0"
    with pytest.raises(InvalidModelError, match=re.escape(f"({op}): {cause}")):
        evaluate(single(op, inputs, [output], **options), np.ones((3, 2), inputs[-1].dtype))
