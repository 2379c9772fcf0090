from functools import partial

import numpy as np
import pytest

from support.call_verdicts import assert_agrees, call_verdict, faults, features, result

cut = partial(call_verdict, "STRIDED_SLICE")
VECTOR, MATRIX = [1, 2, 3, 4], [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("begin", "end", "stride", "options", "expected"),
    [
        (1, 3, 1, {}, [2, 3]),
        (-3, 99, 2, {}, [2, 4]),
        (1, 0, 1, {}, []),
        (3, -1, -1, {}, []),
        (99, -5, -1, {}, [4, 3, 2, 1]),
        (1, 4, 2**31 - 1, {}, [2]),
        (2, -9, -(2**31), {}, [3]),
        (2, 2, 1, {"begin_mask": 1}, [1, 2]),
        (0, 2, -2, {"begin_mask": 1, "end_mask": 1}, [4, 2]),
        (-1, 0, 2, {"shrink_axis_mask": 1}, 4),
        (0, 0, 0, {"new_axis_mask": 1, "shrink_axis_mask": 1}, [VECTOR]),
        (1, 2, 0, {"ellipsis_mask": 1, "new_axis_mask": 1}, VECTOR),
        (1, 3, 1, {"new_axis_mask": 2}, [2, 3]),
        (1, 2, 1, {"offset": True}, [2, 3]),
        (-1, -2, -1, {"offset": True}, [4, 3]),
    ],
)
def test_one_entry(begin, end, stride, options, expected):
    assert result(cut(VECTOR, [begin], [end], [stride], **options)) == expected


def test_mask_bits_belong_to_entries_and_not_to_axes():
    assert result(cut(MATRIX, [0, 1], [0, 2], [1, 1], new_axis_mask=1, shrink_axis_mask=2)) == [[4, 5, 6]]
    assert result(cut(MATRIX, [0, 1], [0, 2], [1, 1], ellipsis_mask=1, shrink_axis_mask=2)) == [2, 5]


def test_remaining_axes_are_whole():
    assert result(cut(MATRIX, [1], [2], [1])) == [[4, 5, 6]]
    assert result(cut(MATRIX, [], [], [])) == MATRIX


def test_an_ellipsis_may_cover_nothing():
    found = cut(VECTOR, [0, 1], [0, 3], [1, 1], ellipsis_mask=1)
    assert result(found) == [2, 3]
    assert features(found, "ellipsis") == {"ellipsis", "ellipsis.covers-nothing"}


@pytest.mark.parametrize(
    ("begin", "end", "strides", "options", "rule"),
    [
        ([0], [1], [0], {}, "slice.stride-nonzero"),
        ([0, 0], [1, 1], [1, 1], {"ellipsis_mask": 3}, "slice.one-ellipsis"),
        ([0, 0], [1, 1], [1, 1], {}, "slice.enough-axes"),
        ([4], [5], [1], {"shrink_axis_mask": 1}, "slice.shrink-in-range"),
        ([-5], [-4], [1], {"shrink_axis_mask": 1}, "slice.shrink-in-range"),
        ([1], [0], [-1], {"shrink_axis_mask": 1}, "slice.shrink-forwards"),
        ([0], [1], np.array([1], np.int64), {}, "slice.same-index-type"),
        ([0], [1, 1], [1], {}, "params.shape"),
    ],
)
def test_invalid(begin, end, strides, options, rule):
    assert faults(cut(VECTOR, begin, end, strides, **options)) == ("invalid", rule)


@pytest.mark.parametrize(
    ("end", "options", "gap"),
    [
        (3, {"shrink_axis_mask": 1, "begin_mask": 1}, "slice.shrink-masked"),
        (3, {"offset": True}, "slice.offset-incoherent"),
        (1, {"offset": True, "end_mask": 1}, "slice.offset-incoherent"),
        (3, {"ellipsis_mask": 3}, "slice.extra-ellipsis"),
    ],
)
def test_unspecified(end, options, gap):
    assert faults(cut(VECTOR, [2], [end], [1], **options)) == ("unspecified", gap)


def test_agrees_with_numpy():
    def reference(x, begins, ends, strides, offset, **masks):
        index = []
        for i, (begin, end, stride) in enumerate(zip(begins.tolist(), ends.tolist(), strides.tolist(), strict=True)):
            bits = {name.removesuffix("_mask") for name, mask in masks.items() if mask >> i & 1}
            if bits & {"ellipsis", "new_axis", "shrink_axis"}:
                index.append(... if "ellipsis" in bits else None if "new_axis" in bits else begin)
                continue
            first = None if "begin" in bits else begin
            if offset:
                end += slice(first, None, stride).indices(x.shape[i])[0]
            index.append(slice(first, None if "end" in bits else end, stride))
        return x[tuple(index)]

    assert_agrees("STRIDED_SLICE", reference)
