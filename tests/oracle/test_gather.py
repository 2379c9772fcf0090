from functools import partial

import numpy as np
import pytest

from support.call_verdicts import assert_agrees, call_verdict, faults, features, result

gather = partial(call_verdict, "GATHER")
MATRIX = [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("indices", "axis", "batch_dims", "expected"),
    [
        ([2, 0, 2], -1, 0, [[3, 1, 3], [6, 4, 6]]),
        (1, 0, 0, [4, 5, 6]),
        ([[1], [0]], 0, 0, [[[4, 5, 6]], [[1, 2, 3]]]),
        ([], 1, 0, [[], []]),
        ([[2, 0], [1, 1]], 1, 1, [[3, 1], [5, 5]]),
        ([[2, 0], [1, 1]], 1, -1, [[3, 1], [5, 5]]),
        ([1, 2], 1, 1, [2, 6]),
        ([1, 2], 1, -1, [[2, 3], [5, 6]]),
    ],
)
def test_values(indices, axis, batch_dims, expected):
    assert result(gather(MATRIX, indices, axis=axis, batch_dims=batch_dims)) == expected


def test_axes_between_the_batch_and_the_axis_share_indices():
    found = gather([[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [1, 0], axis=2, batch_dims=1)
    assert result(found) == [[2, 4], [5, 7]]
    assert features(found, "gather.") == {"gather.batch", "gather.batch.apart"}


@pytest.mark.parametrize(
    ("indices", "labels"),
    [([0, 2], ()), ([1, 2], ("consecutive",)), ([1, 0, 1], ("repeated", "unordered")), (3, ("scalar", "last"))],
)
def test_features(indices, labels):
    assert features(gather([1, 2, 3, 4], indices), "indices.") == {f"indices.{label}" for label in labels}


@pytest.mark.parametrize(
    ("indices", "axis", "batch_dims", "rule"),
    [
        ([3], 1, 0, "indices.in-range"),
        ([-1], 1, 0, "indices.in-range"),
        (np.array([2**32], np.int64), 1, 0, "indices.in-range"),
        ([0], 2, 0, "axis.range"),
        (0, 1, 1, "gather.batch-range"),
        ([0, 0], 1, -2, "gather.batch-range"),
        ([0, 0], -2, 1, "gather.batch-before-axis"),
        ([[0]], 1, 1, "gather.batch-sizes"),
    ],
)
def test_invalid(indices, axis, batch_dims, rule):
    assert faults(gather(MATRIX, indices, axis=axis, batch_dims=batch_dims)) == ("invalid", rule)


def test_a_stray_index_is_invalid_only_if_it_is_read():
    assert faults(gather(np.zeros((0, 2)), [0])) == ("invalid", "indices.in-range")
    assert faults(gather(np.zeros((2, 0)), [5])) == ("unspecified", "gather.unread-index")


def test_agrees_with_numpy():
    def reference(x, indices, axis, batch_dims):
        axis, batch = axis % x.ndim, batch_dims + indices.ndim * (batch_dims < 0)
        y = np.empty(x.shape[:axis] + indices.shape[batch:] + x.shape[axis + 1 :], x.dtype)
        for at in np.ndindex(x.shape[:batch]):
            y[at] = np.take(x[at], indices[at], axis - batch)
        return y

    assert_agrees("GATHER", reference)
