"""Which elements each operator that computes reads, and the calls that have no result."""

from itertools import product

import numpy as np
import pytest

from opsieve.model import Quantization
from opsieve.oracle import judge
from opsieve.oracle.call import Operand
from support.arithmetic import RELU, RELU6, RELU_N1_TO_1, SAME, UNIT, VALID, i32, one, pool, row, scaled, undeclared
from support.call_verdicts import call_verdict, faults, quantized, result

MATRIX = [[1, 2], [3, 5]]
HALVING = pool(1, 2, stride_w=2)


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("CONV_2D", [row(1, 2, 3), row(1, 10), [100]], {**UNIT, "padding": VALID}, row(121, 132)),
        ("CONV_2D", [row(1, 2, 3), row(1, 10)], UNIT, row(21, 32, 3)),
        ("CONV_2D", [[[[[1, 2]]]], [[[[10]]], [[[100]]]]], UNIT, [[[[10, 200]]]]),
        (
            "DEPTHWISE_CONV_2D",
            [[[[[1, 2]]]], [[[[1, 10, 100, 1000]]]]],
            {**UNIT, "depth_multiplier": 2},
            [[[[1, 10, 200, 2000]]]],
        ),
        ("TRANSPOSE_CONV", [[1, 1, 3, 1], row(1, 10), row(1, 2)], {**UNIT, "padding": VALID}, row(1, 12, 20)),
        ("TRANSPOSE_CONV", [[1, 1, 2, 1], row(1, 10, 100), row(1, 2)], UNIT, row(12, 120)),
        ("TRANSPOSE_CONV", [[1, 1, 4, 1], row(10), row(1, 2), [5]], {**UNIT, "stride_w": 2}, row(15, 5, 25, 5)),
        ("AVERAGE_POOL_2D", [row(1, 7, -2)], HALVING, row(4, -2)),
        ("AVERAGE_POOL_2D", [row(1, 5, 9, 1)], pool(1, 3), row(3, 5, 5, 5)),
        ("MAX_POOL_2D", [row(1, 7, -2)], HALVING, row(7, -2)),
        ("MAX_POOL_2D", [row(9, 1, 2, 3)], pool(1, 6), row(9, 9, 9, 3)),
        ("L2_POOL_2D", [row(1, 7, -2)], HALVING, row(5, 2)),
        ("RESIZE_BILINEAR", [row(0, 12), [1, 4]], {}, row(0, 6, 12, 12)),
        ("RESIZE_BILINEAR", [row(0, 12), [1, 5]], {"align_corners": True}, row(0, 3, 6, 9, 12)),
        ("RESIZE_BILINEAR", [row(0, 12), [1, 4]], {"half_pixel_centers": True}, row(0, 3, 9, 12)),
        ("RESIZE_BILINEAR", [row(0, 12), [2, 1]], {"half_pixel_centers": True}, [[[[6]], [[6]]]]),
        ("RESIZE_NEAREST_NEIGHBOR", [row(1, 2, 3, 4), [1, 2]], {}, row(1, 3)),
        ("RESIZE_NEAREST_NEIGHBOR", [row(1, 2, 3, 4), [1, 2]], {"half_pixel_centers": True}, row(2, 4)),
        ("RESIZE_NEAREST_NEIGHBOR", [row(1, 2), [1, 3]], {"align_corners": True}, row(1, 2, 2)),
        ("FULLY_CONNECTED", [[[1, 2]], [[1, 10], [100, 1000]], [5, 0]], {}, [[26, 2100]]),
        ("FULLY_CONNECTED", [[1, 2, 3, 4], [[1, 10]]], {}, [[21], [43]]),
        ("FULLY_CONNECTED", [[[[1, 2]]], [[1, 10]]], {"keep_num_dims": True}, [[[21]]]),
        ("BATCH_MATMUL", [[[[1, 2]], [[3, 4]]], [[1], [10]]], {}, [[[21]], [[43]]]),
        ("BATCH_MATMUL", [MATRIX, [[1], [10]]], {"adj_x": True}, [[31], [52]]),
        ("BATCH_MATMUL", [MATRIX, [[1, 10]]], {"adj_y": True}, [[21], [53]]),
        ("BATCH_MATMUL", [np.ones((1, 0), "f"), np.ones((0, 2), "f")], {}, [[0, 0]]),
        ("ADD", [[[10], [20]], [1, 2]], {}, [[11, 12], [21, 22]]),
        ("ADD", [[-4, 9], 2], {"fused_activation_function": RELU}, [0, 11]),
        ("ADD", [[-4, 9], 2], {"fused_activation_function": RELU6}, [0, 6]),
        ("ADD", [[-4, 9], 2], {"fused_activation_function": RELU_N1_TO_1}, [-1, 1]),
        ("ADD", [np.array(2**62), np.array(1)], {}, 2**62 + 1),
        ("SUB", [1, 3], {}, -2),
        ("MUL", [[], 3], {}, []),
        ("DIV", [i32([7, -7, 7, -7]), i32([2, 2, -2, -2])], {}, [3, -3, -3, 3]),
        ("MAXIMUM", [[1, 5], 3], {}, [3, 5]),
        ("MINIMUM", [[1, 5], 3], {}, [1, 3]),
        ("SUM", [MATRIX, [0, -2]], {}, [4, 7]),
        ("SUM", [MATRIX, []], {}, MATRIX),
        ("SUM", [[], 0], {}, 0),
        ("MEAN", [MATRIX, [1, 0]], {"keep_dims": True}, [[2.75]]),
        ("MEAN", [i32([-3, -4]), 0], {}, -3),
        ("MEAN", [np.array([2**61 + 1, 2**61 + 2]), 0], {}, 2**61 + 1),
        ("REDUCE_MAX", [MATRIX, -1], {}, [2, 5]),
        ("REDUCE_MIN", [MATRIX, 0], {}, [1, 2]),
        ("REDUCE_PROD", [MATRIX, 1], {}, [2, 15]),
        ("REDUCE_PROD", [[], 0], {}, 1),
        ("REDUCE_PROD", [np.array([2] * 62 + [-1] * 99), 0], {}, -(2**62)),
        ("ARG_MAX", [[[1, 5, 5], [-0.0, 0, -1]], -1], {"output_type": 2}, [1, 0]),
        ("ARG_MIN", [[2, 1, 2, 1], 0], {"output_type": 4}, 1),
    ],
)
def test_values(op, operands, options, due):
    assert result(call_verdict(op, *operands, **options)) == np.asarray(due).tolist()


def reads(size, taps, stride, dilation, padding):
    """(window, tap, pixel) along one axis, and the number of windows."""
    span = (taps - 1) * dilation + 1
    starts = range(0, size if padding == SAME else size - span + 1, stride)
    before = max(starts[-1] + span - size, 0) // 2
    places = [(i, k, start + k * dilation - before) for i, start in enumerate(starts) for k in range(taps)]
    return [place for place in places if 0 <= place[2] < size], len(starts)


@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize("strides", [(1, 1), (2, 3), (7, 2)])
@pytest.mark.parametrize(("op", "dilations"), [("CONV_2D", (1, 1)), ("CONV_2D", (3, 2)), ("TRANSPOSE_CONV", (1, 1))])
def test_convolutions_agree_with_loops(op, dilations, strides, padding):
    (rows, height), (columns, width) = map(reads, (5, 6), (2, 3), strides, dilations, [padding] * 2)
    shapes = (2, 5, 6, 2), (2, height, width, 2), (2, 2, 3, 2)
    image, windows, filter = (np.random.default_rng(0).integers(-9, 9, shape).astype("f") for shape in shapes)
    gathered, scattered = np.zeros_like(windows), np.zeros_like(image)
    for (y, i, top), (x, j, left), unit, channel in product(rows, columns, range(2), range(2)):
        gathered[:, y, x, unit] += image[:, top, left, channel] * filter[unit, i, j, channel]
        scattered[:, top, left, unit] += windows[:, y, x, channel] * filter[unit, i, j, channel]
    options = {"padding": padding, "stride_h": strides[0], "stride_w": strides[1]}
    if op == "CONV_2D":
        options |= {"dilation_h_factor": dilations[0], "dilation_w_factor": dilations[1]}
        assert result(call_verdict(op, image, filter, **options)) == gathered.tolist()
    else:
        assert result(call_verdict(op, image.shape, filter, windows, **options)) == scattered.tolist()


def ones(*shape, dtype="float32", quantization=None):
    return Operand(np.ones(shape, dtype), False, quantization)


def int8(*shape, scales=(1.0,), zero_point=0, axis=0):
    return ones(*shape, dtype="int8", quantization=Quantization(scales, (zero_point,) * len(scales), axis))


PIXEL, DENSE = ones(1, 1, 1, 1), "FULLY_CONNECTED"
INVALID = [
    ("image.rank", "CONV_2D", [PIXEL, ones(1, 1)], UNIT),
    ("padding.kind", "CONV_2D", [PIXEL, PIXEL], {**UNIT, "padding": 2}),
    ("filter.steps", "CONV_2D", [PIXEL, PIXEL], {**UNIT, "dilation_w_factor": 0}),
    ("filter.steps", "MAX_POOL_2D", [PIXEL], pool(1, -1)),
    ("conv.channels", "CONV_2D", [ones(1, 1, 1, 3), ones(1, 1, 1, 2)], UNIT),
    ("conv.channels", "CONV_2D", [ones(1, 1, 1, 2), ones(3, 1, 1, 1)], UNIT),
    ("depthwise.channels", "DEPTHWISE_CONV_2D", [PIXEL, ones(2, 1, 1, 1)], UNIT),
    ("transpose-conv.channels", "TRANSPOSE_CONV", [[1, 1, 1, 1], ones(1, 1, 1, 2), PIXEL], UNIT),
    ("transpose-conv.output-shape", "TRANSPOSE_CONV", [[1, 1, 2, 1], PIXEL, PIXEL], UNIT),
    ("transpose-conv.output-shape", "TRANSPOSE_CONV", [[1, -1, 1, 1], PIXEL, PIXEL], UNIT),
    ("params.shape", "RESIZE_BILINEAR", [PIXEL, [1]], {}),
    ("resize.positive", "RESIZE_BILINEAR", [PIXEL, [1, 0]], {}),
    ("fully-connected.matrix", DENSE, [[1], [1]], {}),
    ("fully-connected.depth", DENSE, [ones(3), ones(1, 2)], {}),
    ("fully-connected.depth", DENSE, [ones(4), ones(1, 2)], {"keep_num_dims": True}),
    ("weights.type", DENSE, [int8(1), ones(1, 1)], {}),
    ("weights.scales", DENSE, [int8(1), int8(3, 1, scales=(1.0, 2.0))], {}),
    ("bias.type", DENSE, [[1], [[1]], i32([1])], {}),
    ("bias.size", DENSE, [[1], [[1]], [1, 2]], {}),
    ("matmul.rank", "BATCH_MATMUL", [[1], [[1]]], {}),
    ("matmul.depth", "BATCH_MATMUL", [ones(1, 2), ones(3, 1)], {}),
    ("stretch.sizes", "ADD", [ones(2), ones(0)], {}),
    ("inputs.same-type", "ADD", [1, i32(1)], {}),
    ("inputs.count", "ADD", [1], {}),
    ("axis.range", "SUM", [[1], 1], {}),
    ("scalar.one-element", "ARG_MAX", [[1], [0, 0]], {"output_type": 2}),
    ("arg.output-type", "ARG_MAX", [[1], 0], {}),
    ("arg.not-empty", "ARG_MAX", [[], 0], {"output_type": 2}),
]
UNSPECIFIED = [
    ("image.empty", "MAX_POOL_2D", [PIXEL], pool(1, 2, padding=VALID)),
    ("image.empty", "CONV_2D", [PIXEL, ones(0, 1, 1, 1)], UNIT),
    ("depthwise.other-multiplier", "DEPTHWISE_CONV_2D", [PIXEL, PIXEL], UNIT),
    ("resize.both-modes", "RESIZE_BILINEAR", [PIXEL, [1, 1]], {"align_corners": True, "half_pixel_centers": True}),
    ("fully-connected.no-depth", DENSE, [[], [[]]], {}),
    ("fully-connected.shuffled", DENSE, [[1], [[1]]], {"weights_format": 1}),
    ("weights.odd", "CONV_2D", [int8(1, 1, 1, 1), int8(1, 1, 1, 1, zero_point=1)], UNIT),
    ("weights.odd", DENSE, [int8(2), int8(2, 2, scales=(1.0, 2.0), axis=1)], {}),
    ("bias.odd", DENSE, [[1], [[1]], [[1]]], {}),
    ("bias.odd", DENSE, [int8(1), int8(1, 1), quantized([1], "int32", 2, 0)], {}),
    ("types.other", DENSE, [[1], quantized([[1]], "int16", 1, 0)], {}),
    ("types.other", "BATCH_MATMUL", [[[1]], quantized([[1]], "uint8", 1, 0)], {}),
    ("types.other", "ADD", [ones(dtype="float64")] * 2, {}),
    ("activation.other", "ADD", [1, 1], {"fused_activation_function": 4}),
    *(("quantization.odd", "DIV", [int8(), int8(scales=(scale,))], {}) for scale in (0.0, -1.0, np.nan, np.inf)),
    ("quantization.odd", "ADD", [int8(), int8(zero_point=128)], {}),
    ("quantization.unequal", "MAXIMUM", [int8(), int8(zero_point=1)], {}),
    ("quantization.unequal", "ADD", [ones(dtype="int16")] * 2, {"output": scaled(0.5, 0)}),
    ("result.huge-rescale", "MUL", [int8(), int8()], {"output": scaled(1 / 256, 0)}),
    ("reduce.axis-matrix", "SUM", [[1], [[0]]], {}),
    ("reduce.axis-of-scalar", "SUM", [1, 0], {}),
]


@pytest.mark.parametrize(("rule", "op", "operands", "options"), INVALID)
def test_invalid(rule, op, operands, options):
    assert faults(call_verdict(op, *operands, **options)) == ("invalid", rule)


@pytest.mark.parametrize(("gap", "op", "operands", "options"), UNSPECIFIED)
def test_unspecified(gap, op, operands, options):
    assert faults(call_verdict(op, *operands, **options)) == ("unspecified", gap)


@pytest.mark.parametrize("scale", [1, 0, -1])
@pytest.mark.parametrize(("op", "other"), [("MUL", int8(2)), ("REDUCE_PROD", i32(0))])
def test_an_output_of_another_type_may_have_any_scale(op, other, scale):
    assert judge(one(op, int8(2), other, output=undeclared("int32", scaled(scale, 0)))).rule == "types.other"
