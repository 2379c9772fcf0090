"""float32 data with quantized weights, and weights that are packed or in blocks."""

import numpy as np
import pytest

from support.arithmetic import ANYTHING, UNIT, VALID, U, between, bounds, f32, int8, intervals, row, scaled
from support.call_verdicts import call_verdict, faults, features, result
from support.weights import stored

RANDOM = np.random.default_rng(0)
WEIGHTS = stored(RANDOM.integers(-127, 128, (6, 40)), scales=[0.5, 0.25, 1] * 2)
SCALES = f32(WEIGHTS.quantization.scales)
ROUGH = f32(RANDOM.uniform(-1, 3, (50, 40)))
EXACT = f32(RANDOM.integers(0, 2, (50, 40)) * RANDOM.uniform(-9, 9, (50, 1)))


def in_bytes(x, asymmetric):
    """Each row as int8 values, with its scale and its zero point."""
    low, high = np.minimum(x.min(1, keepdims=True), 0), np.maximum(x.max(1, keepdims=True), 0)
    scale = (high - low) / 255 if asymmetric else np.maximum(high, -low) / 127
    zero = np.round(-128 - low / scale) if asymmetric else np.zeros_like(scale)
    return np.clip(np.round(x * (1 / scale) + zero), -128, 127), scale, zero


def emulated(x, asymmetric, row_sums=True):
    """A hybrid kernel, in float32."""
    values, scale, zero = in_bytes(x, asymmetric)
    weights = f32(WEIGHTS.value)
    return (values @ weights.T - row_sums * zero * weights.sum(1)) * scale * SCALES


def dense_bounds(x):
    return bounds(call_verdict("FULLY_CONNECTED", x, WEIGHTS))


@pytest.mark.parametrize("x", [ROUGH, EXACT])
def test_each_way_of_computing_lies_inside(x):
    dequantized = x @ (f32(WEIGHTS.value) * SCALES[:, None]).T
    assert [dense_bounds(x).admits(y).all() for y in (emulated(x, False), emulated(x, True), dequantized)] == [True] * 3


@pytest.mark.parametrize("x", [ROUGH, EXACT])
def test_a_kernel_that_drops_the_row_sums_lies_outside(x):
    assert dense_bounds(x).admits(emulated(x, True, row_sums=False)).mean() < 0.1


def test_rows_of_two_values_give_a_tight_bound():
    """A sum changes by at least `unit` if a weight that counts is off by one."""
    found, unit = dense_bounds(EXACT), abs(EXACT).max(1, keepdims=True) * SCALES
    assert ((found.high - found.low) / unit).max() < 0.03


def test_an_element_may_move_to_its_nearest_step_of_either_kind():
    """With steps of 1 and of 127/255, 10.25 becomes 10 or 10.459, and 20 stays or becomes 19.922."""
    found = call_verdict("FULLY_CONNECTED", [[127, 10.25, 20]], stored(np.eye(3)))
    moved = 20 - 40 * 127 / 255
    assert np.array(intervals(found)) == pytest.approx(
        np.array([[127, 127], [10, 10.5], [20 - moved, 20 + moved]]), abs=15 * U * 127
    )


def test_data_that_is_only_known_roughly_may_move_by_half_a_step():
    found = call_verdict("FULLY_CONNECTED", between([[127, 10]], [[127, 10.125]]), stored([[0, 1]]))
    assert intervals(found)[0] == pytest.approx([9.375, 10.625], abs=1e-3)


@pytest.mark.parametrize("spoiler", [np.nan, np.inf, 1e37])
def test_a_row_without_a_step_gives_anything(spoiler):
    first, second = intervals(call_verdict("FULLY_CONNECTED", [[spoiler, 1], [0, 2]], stored([[0, 3]])))
    assert (first, second) == (ANYTHING, pytest.approx([6, 6], abs=1e-4))


def test_a_convolution_takes_its_step_from_the_whole_image():
    images = np.concatenate([row(127, 0.25), row(0, 0.25)])
    found = intervals(call_verdict("CONV_2D", images, stored(row(1)), **UNIT))
    assert (found[1], found[3]) == (pytest.approx([0, 0.5], abs=1e-3), pytest.approx([0.25, 0.25], abs=1e-6))


def test_adj_x_takes_the_step_from_a_column():
    found = call_verdict("BATCH_MATMUL", [[127, 0], [0.25, 0.25]], stored([[0], [1]]), adj_x=True)
    assert np.array(intervals(found)) == pytest.approx(np.array([[0, 0.5], [0.25, 0.25]]), abs=1e-3)


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("FULLY_CONNECTED", [[[1, 2]], stored([[1, 10], [4, 0]], scales=[2, 0.25]), [0.5, 0]], {}, [[42.5, 1]]),
        ("FULLY_CONNECTED", [3, stored([[2]])], {}, [[6]]),
        ("FULLY_CONNECTED", [[[1, 10, 100]], stored([[-8, 7, 1]], "int4")], {}, [[162]]),
        ("FULLY_CONNECTED", [[[1, 10, 100]], stored([[-2, 1, -1]], "int2")], {}, [[-92]]),
        ("FULLY_CONNECTED", [[[1, 1, 1, 1]], stored([[1, 2, 3, 4]], "int4", [1, 16], block=2)], {}, [[115]]),
        ("FULLY_CONNECTED", [int8([[3, 5]], 1, 1), stored([[-8, 7]], "int4")], {"output": scaled(2, 0)}, [[6]]),
        ("BATCH_MATMUL", [[[1, 2]], stored([[1, 1], [3, 3]], scales=[1, 10], axis=1)], {}, [[7, 70]]),
        ("BATCH_MATMUL", [[[1, 2]], stored([[1, 1], [3, 3]], scales=[1, 10])], {"adj_y": True}, [[3, 90]]),
        ("CONV_2D", [row(1, 2), stored(row(1, 10), scales=[0.5])], {"padding": VALID, **UNIT}, [[[[10.5]]]]),
        (
            "DEPTHWISE_CONV_2D",
            [[[[[1, 2]]]], stored([[[[3, 3]]]], scales=[1, 10], axis=3)],
            {"depth_multiplier": 1, **UNIT},
            [[[[3, 60]]]],
        ),
        ("TRANSPOSE_CONV", [[1, 1, 2, 1], stored(row(1, 4)), row(2)], {"padding": VALID, **UNIT}, row(2, 8).tolist()),
    ],
)
def test_the_result_is_that_of_the_real_weights(op, operands, options, due):
    assert result(call_verdict(op, *operands, **options)) == due


@pytest.mark.parametrize(("scale", "room"), [(1 + 2**-7, 0), (1 + 2**-8, 2**-7)])
def test_only_a_block_scale_that_bfloat16_does_not_hold_widens_the_bound(scale, room):
    found = call_verdict("FULLY_CONNECTED", [[1, 0]], stored([[1, 1]], "int4", [scale], block=2))
    assert intervals(found)[0] == pytest.approx([scale * (1 - room), scale * (1 + room)], abs=1e-5)


SQUARE = [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("operands", "due"),
    [
        ([[[1, 2]], stored(SQUARE, scales=[1, 1, 1])], ("invalid", "weights.scales")),
        ([[[1, 2]], stored(SQUARE), np.int32([1, 1])], ("invalid", "bias.type")),
        ([[[1, 2]], stored(SQUARE, zero_points=[1])], ("unspecified", "weights.odd")),
        ([[[1, 2]], stored(SQUARE, scales=[1, 2], axis=1)], ("unspecified", "weights.odd")),
        ([[[1, 2]], stored(SQUARE, scales=[0])], ("unspecified", "weights.odd")),
        ([[[1, 2]], np.int8(SQUARE)], ("unspecified", "weights.odd")),
        ([[[1, 2]], stored(SQUARE, "uint8")], ("unspecified", "types.other")),
        ([[[1, 2]], stored(SQUARE, scales=[1, 2], block=2)], ("unspecified", "types.other")),
        ([[[1, 2]], stored(SQUARE, "int4")._replace(constant=False)], ("unspecified", "types.other")),
        ([stored([[1, 2]], "uint8"), stored(SQUARE, "uint8", [1, 2], block=2)], ("unspecified", "weights.odd")),
        ([[[1, 2]], stored(SQUARE, "float32", [1, 2], block=2)], ("valid",)),
    ],
)
def test_odd_weights(operands, due):
    assert faults(call_verdict("FULLY_CONNECTED", *operands)) == due


@pytest.mark.parametrize(
    ("weights", "due"),
    [
        (stored([[1] * 3] * 2), "weights.hybrid.one-scale"),
        (stored([[1] * 3] * 2, "int4", [1, 2]), "weights.int4 weights.per-axis packed.odd-depth"),
        (stored([[1] * 6], "int2"), "weights.int2 packed.odd-depth packed.odd-depth.odd-count"),
        (stored([[1] * 6], "int4", [1, 2, 4], block=2), "weights.int4 weights.blocks"),
    ],
)
def test_features(weights, due):
    found = call_verdict("FULLY_CONNECTED", [[1] * 6], weights)
    assert features(found, "weights.", "packed.") == {"weights.hybrid", *due.split()}
