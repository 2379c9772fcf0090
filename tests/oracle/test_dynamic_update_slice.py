from functools import partial

import numpy as np
import pytest

from support.call_verdicts import assert_agrees, call_verdict, faults, features, result

update = partial(call_verdict, "DYNAMIC_UPDATE_SLICE")


@pytest.mark.parametrize(
    ("start", "expected", "clamped"),
    [
        (1, [1, 8, 9, 4], set()),
        (2, [1, 2, 8, 9], set()),
        (3, [1, 2, 8, 9], {"update.start-too-far"}),
        (2**32, [1, 2, 8, 9], {"update.start-too-far"}),
        (2**63 - 1, [1, 2, 8, 9], {"update.start-too-far"}),
        (-1, [8, 9, 3, 4], {"update.start-negative"}),
        (-(2**63), [8, 9, 3, 4], {"update.start-negative"}),
    ],
)
def test_starts_are_clamped_and_never_wrapped(start, expected, clamped):
    found = update([1, 2, 3, 4], [8, 9], np.array([start], np.int64))
    assert result(found) == expected
    assert features(found, "update.") == clamped


def test_other_shapes():
    assert result(update([[1, 2, 3], [4, 5, 6]], [[8], [9]], [5, 1])) == [[1, 8, 3], [4, 9, 6]]
    assert result(update([1, 2], [], [9])) == [1, 2]
    assert result(update(1, 9, [])) == 9


@pytest.mark.parametrize(
    ("new", "start", "rule"),
    [
        ([7, 8, 9], [0], "update.fits"),
        (9, [0], "update.rank"),
        ([9], [0, 0], "params.shape"),
        (np.array([9], np.int32), [0], "inputs.same-type"),
    ],
)
def test_invalid(new, start, rule):
    assert faults(update([1, 2], new, start)) == ("invalid", rule)


def test_agrees_with_numpy():
    def reference(x, new, starts):
        corner, y = np.clip(starts, 0, np.subtract(x.shape, new.shape)), x.copy()
        y[tuple(map(slice, corner, corner + new.shape))] = new
        return y

    assert_agrees("DYNAMIC_UPDATE_SLICE", reference)
