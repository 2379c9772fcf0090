from functools import partial

import numpy as np
import pytest

from support.call_verdicts import assert_agrees, call_verdict, faults, features, result

gather = partial(call_verdict, "GATHER_ND")
MATRIX = [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("indices", "expected", "labels"),
    [
        ([[1, 2], [0, 1]], [6, 2], {"gather-nd.several-axes"}),
        ([1, 0], 4, {"gather-nd.several-axes"}),
        ([[[1]], [[0]]], [[[4, 5, 6]], [[1, 2, 3]]], {"gather-nd.slices"}),
        ([[], []], [MATRIX, MATRIX], {"gather-nd.slices", "gather-nd.slices.whole"}),
    ],
)
def test_values(indices, expected, labels):
    found = gather(MATRIX, indices)
    assert result(found) == expected
    assert features(found, "gather-nd.") == labels


@pytest.mark.parametrize(
    ("x", "indices", "rule"),
    [
        (MATRIX, [0, 4], "indices.in-range"),  # inside the buffer, but outside its axis
        (MATRIX, [1, -1], "indices.in-range"),
        ([], [0], "indices.in-range"),
        (MATRIX, [0, 0, 0], "gather-nd.depth"),
        (MATRIX, 0, "gather-nd.no-scalars"),
        (7, [], "gather-nd.no-scalars"),
    ],
)
def test_invalid(x, indices, rule):
    assert faults(gather(x, indices)) == ("invalid", rule)


def test_empty_data_is_specified_only_without_indices():
    assert result(gather([[], []], np.zeros((0, 1), np.int32))) == []
    assert faults(gather([[], []], [[1]])) == faults(gather([], [[]])) == ("unspecified", "gather-nd.empty-slices")


def test_agrees_with_numpy():
    def reference(x, indices):
        if indices.shape[-1] == 0:
            return np.broadcast_to(x, indices.shape[:-1] + x.shape)
        return x[(*np.moveaxis(indices, -1, 0), ...)]

    assert_agrees("GATHER_ND", reference)
