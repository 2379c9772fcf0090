"""Valid calls that random examples do not reach: extremes, quantization, extensions, and large tensors."""

import numpy as np
import pytest

from opsieve.model import Quantization, Tensor
from support.arithmetic import i32, i64, undeclared
from support.models import counting

from .examples import assert_same, evaluate, fed, single

X = counting(6)
LOW, HIGH = -(2**63), 2**63 - 1
Q = Quantization.per_tensor


@pytest.mark.parametrize(
    ("begin", "end", "stride", "options", "expected"),
    [
        (LOW, HIGH, 1, {}, [1, 2, 3, 4, 5, 6]),
        (1, HIGH, HIGH, {}, [2]),
        (HIGH, LOW, LOW, {}, [6]),
        (HIGH, LOW, HIGH, {}, []),
        (1, 3, 1, {"offset": True}, [2, 3, 4]),
        (4, -3, -1, {"offset": True}, [5, 4, 3]),
        (-3, 2, 1, {"offset": True}, [4, 5]),
        (1, 3, 1, dict.fromkeys(["begin_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], -2), [2, 3]),
        (-1, 0, 2, {"shrink_axis_mask": 1, "end_mask": 1}, 6),
    ],
)
def test_strided_slice(begin, end, stride, options, expected):
    graph = single("STRIDED_SLICE", [X, i64([begin]), i64([end]), i64([stride])], **options)
    assert evaluate(graph)[0].tolist() == expected


def test_narrow_index_types_do_not_overflow():
    assert evaluate(single("PAD", [X, np.int8([[127, 127]])]))[0].shape == (260,)
    x = counting(300, 300)
    assert evaluate(single("GATHER_ND", [x, np.int16([[299, 299]])]))[0].tolist() == [90000]


def test_an_empty_tensor_may_have_an_absurd_block():
    graph = single("BATCH_TO_SPACE_ND", [counting(0, 0, 1), i64([HIGH]), i64([[0, 0]])])
    assert evaluate(graph)[0].shape == (0, 0, 1)


def test_a_huge_block_may_be_cropped_away():
    graph = single("BATCH_TO_SPACE_ND", [counting(0, 1, 1), i64([HIGH]), i64([[HIGH - 1, 0]])])
    assert evaluate(graph)[0].shape == (0, 1, 1)


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", -128), ("uint8", 255), ("int16", 1234)])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [("PAD", [[[0, 0], [1, 0]]]), ("PADV2", [[[0, 0], [1, 0]], None]), ("SPACE_TO_BATCH_ND", [[2], [[1, 0]]])],
)
def test_padding_is_the_zero_point(name, parameters, dtype, zero_point):
    q = Q(0.5, zero_point)
    inputs = [Tensor.constant(np.array([[5]], dtype), q), *(p and i32(p) for p in parameters)]
    assert evaluate(single(name, inputs, [undeclared(dtype, quantization=q)]))[0].ravel().tolist() == [zero_point, 5]


@pytest.mark.parametrize("name", ["PAD", "PADV2"])
def test_a_fill_keeps_its_sign(name):
    assert_same(evaluate(single(name, [counting(1), i32([[1, 0]]), np.float32(-0.0)])), [np.float32([-0.0, 1])])


@pytest.mark.parametrize(
    ("source", "target", "stored", "expected"),
    [
        (Q(1, 0), Q(2, 0), [3, 4, 5], [2, 2, 3]),
        (Q(1, 8), Q(2, 10), [3, 4, 5], [7, 8, 8]),
        (Q(4, 100), Q(1, 100), [0, 101, 255], [0, 104, 255]),
    ],
)
def test_concatenation_requantizes_uint8(source, target, stored, expected):
    inputs = [Tensor.constant(np.uint8(stored), source), Tensor.constant(np.uint8([9]), target)]
    graph = single("CONCATENATION", inputs, [undeclared("uint8", quantization=target)])
    assert evaluate(graph)[0].tolist() == [*expected, 9]


@pytest.mark.parametrize(
    ("shape", "target", "new_shape", "expected"),
    [
        ((6,), i64([3, -1]), (1, 6), (3, 2)),
        ((6,), i32([[3, 2]]), (1, 6), (1, 6)),
        ((6,), None, (-1, 3), (2, 3)),
        ((1, 1), None, (0,), ()),
        ((0, 2), None, (0,), (0,)),
        ((0, 2), i32([0, -1]), None, (0, 2)),
        ((0, 2), i32([-1, 3]), None, (0, 3)),
    ],
)
def test_reshape_finds_its_shape(shape, target, new_shape, expected):
    assert evaluate(single("RESHAPE", [counting(*shape), target], new_shape=new_shape))[0].shape == expected


def test_hundreds_of_inputs_and_outputs():
    x = counting(2, 300)
    columns = evaluate(single("UNPACK", [x], [undeclared()] * 300, num=300, axis=1))
    assert_same(evaluate(single("PACK", columns, values_count=300, axis=1)), [x])


ROWS = 5000  # more than two bands, and not a whole number of them
BIG = np.random.default_rng(0).integers(0, 100, (ROWS, 4, 20))
PICKS = i32([[3, 0, 3], [1, 2, 0]])


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
@pytest.mark.parametrize(
    ("name", "parameters", "options", "reference"),
    [
        ("SPLIT_V", [[3, 0, 17], 2], {"num_splits": 3}, lambda x: np.split(x, [3, 3], 2)),
        ("UNPACK", [], {"num": 4, "axis": 1}, lambda x: list(x.swapaxes(0, 1))),
        ("UNPACK", [], {"num": 20, "axis": 2}, lambda x: list(np.moveaxis(x, 2, 0))),
        ("SLICE", [[1, 1, 0], [-1, 2, 20]], {}, lambda x: [x[1:, 1:3]]),
        ("SLICE", [[0, 0, 3], [-1, 4, 1]], {}, lambda x: [x[:, :, 3:4]]),
        ("TRANSPOSE", [[2, 1, 0]], {}, lambda x: [x.T]),
        ("REVERSE_V2", [[1]], {}, lambda x: [x[:, ::-1]]),
        ("TILE", [[1, 2, 2]], {}, lambda x: [np.tile(x, (1, 2, 2))]),
        ("PAD", [[[1, 1], [0, 2], [0, 0]]], {}, lambda x: [np.pad(x, [[1, 1], [0, 2], [0, 0]])]),
        ("MIRROR_PAD", [[[2, 2]] * 3], {}, lambda x: [np.pad(x, 2, "reflect")]),
    ],
)
def test_tensors_large_enough_for_the_fast_paths(name, parameters, options, reference, dtype):
    x = BIG.astype(dtype)
    expected = reference(x)
    graph = single(name, [fed(x), *map(i32, parameters)], [undeclared(dtype)] * len(expected), **options)
    assert_same(evaluate(graph, x), expected)


def test_large_concatenation():
    parts = np.split(BIG, [1, 1, 8], 2)
    assert_same(evaluate(single("CONCATENATION", parts, axis=2)), [BIG])


def test_large_batched_gather():
    x = BIG.reshape(2, -1, 4, 20)
    expected = np.stack([x[batch][:, PICKS[batch]] for batch in range(2)])
    assert_same(evaluate(single("GATHER", [x, PICKS], axis=2, batch_dims=1)), [expected])


def test_inputs_need_not_be_contiguous():
    x = counting(4, 6)[::-1, ::2].T
    assert_same(evaluate(single("RESHAPE", [fed(x), i32([-1])]), x), [x.ravel()])
