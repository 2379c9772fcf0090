"""The kernels that compute, against values worked out by hand."""

from fractions import Fraction

import numpy as np
import pytest

from opsieve.model import InvalidModelError, Quantization, UnsupportedModelError
from opsieve.oracle.call import Operand
from opsieve.runtime.arithmetic.fixed_point import Multiplier, divided, shifted, truncated
from support.arithmetic import RELU6, UNIT, VALID, chain, f32, i32, int8, one, pool, row, run, scaled, undeclared
from support.call_verdicts import quantized

MATRIX = f32([[1, 2], [3, 5]])
IMAGE = f32([[1, 2, 3], [4, 5, 9]]).reshape(1, 2, 3, 1)


def to_int8(scale, zero_point=0):
    return undeclared("int8", scaled(scale, zero_point))


def transposed(shape, filter, image, **options):
    return chain(image, ("TRANSPOSE_CONV", [i32(shape), filter, ...], UNIT | options, "float32"))


PER_AXIS = Operand(np.array([[4], [4]], np.int8), True, Quantization((0.5, 2.0), (0, 0)))


@pytest.mark.parametrize(
    ("case", "due"),
    [
        (one("CONV_2D", row(1, 2, 3), row(1, 10), f32([100]), **UNIT), row(121, 132, 103)),
        (one("CONV_2D", row(1, 2, 3), row(1, 10), dilation_w_factor=2, **UNIT), row(20, 31, 2)),
        (one("CONV_2D", f32([[[[1, 2]]]]), f32([[[[10]]], [[[100]]]]), **UNIT), [[[[10, 200]]]]),
        (one("CONV_2D", int8(row(3, 4), 1, 2), int8(row(1, 10)), **UNIT), row(23, 4)),
        (one("DEPTHWISE_CONV_2D", f32([[[[1, 2]]]]), f32([[[[1, 3, 5, 7]]]]), **UNIT), [[[[1, 3, 10, 14]]]]),
        (transposed([1, 1, 3, 1], row(1, 10), row(1, 2), padding=VALID), row(1, 12, 20)),
        (transposed([1, 1, 4, 1], row(10), row(1, 2), stride_w=2), row(10, 0, 20, 0)),
        (one("AVERAGE_POOL_2D", IMAGE, **pool(2, 2)), [[[[3], [4.75], [6]], [[4.5], [7], [9]]]]),
        (one("AVERAGE_POOL_2D", int8(row(1, 2, -5)), **pool(1, 2)), row(2, -2, -5)),
        (one("MAX_POOL_2D", -IMAGE, **pool(2, 2, stride_h=2, stride_w=2)), row(-1, -3)),
        (one("L2_POOL_2D", row(1, 7, -2), **pool(1, 2, stride_w=2)), row(5, 2)),
        (one("RESIZE_BILINEAR", row(0, 12), i32([1, 4]), half_pixel_centers=True), row(0, 3, 9, 12)),
        (one("RESIZE_BILINEAR", int8(row(0, 12)), i32([1, 5]), align_corners=True), row(0, 3, 6, 9, 12)),
        (one("RESIZE_BILINEAR", IMAGE, i32([3, 1]), align_corners=True), [[[[1]], [[2.5]], [[4]]]]),
        (one("RESIZE_NEAREST_NEIGHBOR", row(1, 2), i32([1, 3]), align_corners=True), row(1, 2, 2)),
        (one("FULLY_CONNECTED", f32([1, 2, 3, 4]), f32([[1, 10]])), [[21], [43]]),
        (one("FULLY_CONNECTED", int8([5], 0.5, -1), PER_AXIS, i32([4, -4]), output=to_int8(1, 10)), [[17, 30]]),
        (one("FULLY_CONNECTED", quantized([0], "int16", 1, 0), int8([[1]], 2**-24), np.array([2**36])), [[4096]]),
        (one("BATCH_MATMUL", MATRIX, f32([[1, 10]]), adj_x=True, adj_y=True), [[31], [52]]),
        (one("ADD", f32([[-4], [3]]), f32([1, 9]), fused_activation_function=RELU6), [[0, 5], [4, 6]]),
        (one("ADD", np.array(2**62), np.array(1)), 2**62 + 1),
        (one("SUB", int8([7, 99], 2, 3), int8(-4, 0.5, 2), output=to_int8(0.25, -50)), [-6, 127]),
        (one("MUL", int8([4, 40], 0.5), int8(2), fused_activation_function=RELU6), [8, 12]),
        (one("DIV", i32([7, -7]), i32(2)), [3, -3]),
        (one("DIV", int8([70, -70]), int8(8, 0.5)), [18, -17]),
        (one("MAXIMUM", f32([1, 5]), f32(3)), [3, 5]),
        (one("MINIMUM", int8([1, 5], 2, 9), int8(3, 2, 9)), [1, 3]),
        (one("SUM", MATRIX, i32([0, -2]), keep_dims=True), [[4, 7]]),
        (one("SUM", f32([]), i32(0)), 0),
        (one("MEAN", i32([-3, -4]), i32(0)), -3),
        (one("MEAN", int8([3, 4], 1, 1), i32(0), output=to_int8(0.5)), 5),
        (one("REDUCE_MAX", MATRIX, i32(1)), [2, 5]),
        (one("REDUCE_MIN", MATRIX, i32([])), MATRIX),
        (one("REDUCE_PROD", int8([4, 6, -8], 0.5), i32(0), output=to_int8(1)), -24),
        (one("ARG_MAX", f32([1, 5, 5]), i32(0), output=undeclared("int32"), output_type=2), 1),
        (one("ARG_MIN", int8([2, 1, 1], 1, 7), i32(-1), output=undeclared("int64"), output_type=4), 1),
    ],
)
def test_values(case, due):
    assert run(case).tolist() == np.asarray(due).tolist()


def test_a_large_pool_is_folded_one_axis_at_a_time():
    """Tap by tap, this would be half a million passes over the image."""
    assert (run(one("AVERAGE_POOL_2D", np.ones((1, 350, 350, 1), "f"), **pool(999, 999))) == 1).all()


@pytest.mark.parametrize(
    ("case", "error", "message"),
    [
        (one("CONV_2D", row(1), MATRIX, **UNIT), InvalidModelError, "four axes"),
        (one("CONV_2D", row(1), row(1)), InvalidModelError, "a stride"),
        (one("CONV_2D", row(1), row(1), padding=2, **UNIT), InvalidModelError, "neither SAME"),
        (one("CONV_2D", row(1), row(1), f32([1, 2]), **UNIT), InvalidModelError, "the bias has 2"),
        (one("CONV_2D", row(1), row(1, 2), padding=VALID, **UNIT), UnsupportedModelError, "without a window"),
        (transposed([1, 1, 2, 1], row(1), row(1)), InvalidModelError, "output_shape"),
        (one("RESIZE_BILINEAR", row(1), i32([1, 0])), InvalidModelError, "at least 1"),
        (one("FULLY_CONNECTED", f32([1, 2, 3]), MATRIX), InvalidModelError, "rows of 2"),
        (one("FULLY_CONNECTED", int8([[1]]), f32([[1]])), InvalidModelError, "the filter has type float32"),
        (one("BATCH_MATMUL", MATRIX, f32([[1]])), InvalidModelError, "differ in depth"),
        (one("ADD", MATRIX, f32([1, 2, 3])), InvalidModelError, "do not broadcast"),
        (one("ADD", MATRIX), InvalidModelError, "takes 2"),
        (one("ADD", MATRIX, MATRIX, fused_activation_function=4), UnsupportedModelError, "activation"),
        (one("DIV", int8(1), int8(1, 0)), UnsupportedModelError, "positive scales"),
        (one("MUL", int8(1), int8(1), output=to_int8(1 / 256)), UnsupportedModelError, "rescaling by 256"),
        (one("MAXIMUM", int8(1), int8(1, 2)), UnsupportedModelError, "different quantization"),
        (one("SUM", MATRIX, i32(2)), InvalidModelError, "outside"),
        (one("ARG_MAX", f32([]), i32(0), output=undeclared("int32"), output_type=2), InvalidModelError, "empty"),
    ],
)
def test_refusals(case, error, message):
    with pytest.raises(error, match=message):
        run(case)


def test_roundings():
    numbers = np.array([-6, -5, 5, 6, 7])
    assert shifted(numbers, 2).tolist() == [-1, -1, 1, 2, 2]
    assert divided(numbers, -4).tolist() == [2, 1, -1, -2, -2]
    assert truncated(numbers, 4).tolist() == [-1, -1, 1, 1, 1]


def test_a_multiplier_has_31_bits_and_rounds_twice():
    assert Multiplier.of(0.75) == (3 << 29, 0)
    assert Multiplier.of(0.25).times(np.array([1, 5])).tolist() == [1, 2]  # from 0.25 and 1.25


@pytest.mark.parametrize("real", [255.9, 1, 1 - 2**-40, 0.3, 1e-4, 1e-9, 3e-15, 1e-30])
@pytest.mark.parametrize(("times", "bits"), [(Multiplier.times, 31), (Multiplier.times_wide, 47)])
def test_a_multiplier_stays_within_its_error(times, bits, real):
    largest = int(min(2**bits - 1, 2**30 / real))
    sums = [largest, -largest, *(int(largest * 0.7**power) * (-1) ** power for power in range(60))]
    for number, product in zip(sums, times(Multiplier.of(real), np.array(sums)).tolist(), strict=True):
        due = number * Fraction(real)
        assert abs(product - due) <= 0.75 + abs(due) * 2.0 ** (-15 if bits == 47 else -31)
