from functools import partial

import numpy as np
import pytest

from support.call_verdicts import assert_agrees, call_verdict, faults, features, result

cut = partial(call_verdict, "SLICE")
MATRIX = [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("x", "begin", "size", "expected"),
    [
        ([1, 2, 3, 4], [1], [2], [2, 3]),
        (MATRIX, [0, 1], [-1, -1], [[2, 3], [5, 6]]),
        (MATRIX, [1, 0], [1, 2], [[4, 5]]),
        (MATRIX, [0, 3], [2, 0], [[], []]),
        ([1, 2], [2], [-1], []),
        (7, [], [], 7),
    ],
)
def test_values(x, begin, size, expected):
    assert result(cut(x, begin, size)) == expected


@pytest.mark.parametrize(
    ("begin", "size", "rule"),
    [
        ([-1], [1], "slice.begin-in-range"),
        ([4], [-1], "slice.begin-in-range"),
        ([1], [3], "slice.size-in-range"),
        ([0], [-2], "slice.size-in-range"),
        ([1], [2**31 - 1], "slice.size-in-range"),
        (np.array([0], np.int16), np.array([1], np.int16), "params.type"),
        ([0, 0], [1, 1], "params.shape"),
        (0, 1, "params.shape"),
    ],
)
def test_invalid(begin, size, rule):
    assert faults(cut([1, 2, 3], begin, size)) == ("invalid", rule)


def test_features():
    assert features(cut(MATRIX, [0, 0], [2, -1]), "window.", "slice.") == {"window.whole", "slice.to-end"}
    assert features(cut(MATRIX, [0, 0], [1, 3]), "window.") == {
        "window.early-end",
        "window.outer-axis",
        "window.whole-rows",
    }
    assert features(cut([1, 2], [2], [0]), "window.") == {"window.late-start", "window.at-end"}


def test_agrees_with_numpy():
    def reference(x, begin, size):
        return x[(*(slice(b, None if s == -1 else b + s) for b, s in zip(begin, size, strict=True)), ...)]

    assert_agrees("SLICE", reference)


def test_two_index_types_are_unspecified_since_the_converter_writes_them():
    assert faults(call_verdict("SLICE", [1.0, 2.0], [0], np.array([1], np.int64))) == (
        "unspecified",
        "slice.one-index-type",
    )
